"""Keep Parquet copies of the log's batches, so that a query need not parse JSON.

The cache is keyed by batch, so packing costs it nothing. No answer depends on it: a file that
is absent or fails its hash is built again, elsewhere if the store is read-only or its disk is
full. Processes that race may each build the same rows, and the last manifest wins.
"""

import math
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import duckdb

from ledger import progress
from ledger.errors import StoreError
from ledger.query.engine import Database
from ledger.query.parts import Part, PartWriter
from ledger.query.tables import Tables
from ledger.storage.catalog import Snapshot
from ledger.storage.files import file_hash, load_checked, remove, save_checked

# Key hashes are DuckDB's own, and may change with its version.
_VERSION = f"rows-3-duckdb-{duckdb.__version__}"
_MERGE_FAN_IN, _SMALLEST_TIER_ROWS, _NEVER_MERGE_ROWS = 8, 4096, 2**18
# A file that has left the manifest may still be in another process's query.
_GRACE_S = 3600
_RETRACTION = ("retraction", 1)


class _Manifest(NamedTuple):
    parts: list[Part]
    disputed: str | None

    @property
    def names(self) -> list[str]:
        return [part.name for part in self.parts] + ([self.disputed] if self.disputed else [])


class Cache:
    def __init__(self, home: Path | None) -> None:
        """With no `home`, everything is built afresh and thrown away on closing."""
        self._folders = [home / _VERSION] if home else []
        self._database = Database(self._folders)
        self._spare: tempfile.TemporaryDirectory[str] | None = None
        self._sound: dict[Path, tuple[int, ...]] = {}

    def close(self) -> None:
        if self._spare:
            self._spare.cleanup()
            self._folders.pop()
            self._spare = None
        self._database = Database(self._folders)

    def refresh(self, take_snapshot: Callable[[], Snapshot]) -> tuple[Snapshot, Tables]:
        if not self._folders:
            self._add_spare_folder()
        while True:
            # In this order, the manifest holds no batch that is newer than the snapshot.
            manifest, snapshot = self._load(), take_snapshot()
            try:
                manifest = self._update(manifest, snapshot)
                disputed = self._path(manifest.disputed) if manifest.disputed else None
                parts, kinds = self._paths(manifest.parts), _kinds(manifest.parts)
                size = sum(path.stat().st_size for path in parts)
                used_maps = {name for part in manifest.parts for name in part.used_maps}
                return snapshot, Tables(parts, disputed, kinds, used_maps, size, self._database)
            except FileNotFoundError:
                continue  # a packer took a segment, or someone deleted the cache
            except OSError as error:
                if self._spare:
                    raise StoreError(
                        f"there is nowhere to write the query cache: {error}"
                    ) from None
                self._add_spare_folder()

    def _add_spare_folder(self) -> None:
        try:
            self._spare = tempfile.TemporaryDirectory(prefix="ledger-", ignore_cleanup_errors=True)
        except OSError as error:
            raise StoreError(f"there is nowhere to write the query cache: {error}") from None
        self._folders.append(Path(self._spare.name))
        self._database = Database(self._folders)

    def _load(self) -> _Manifest:
        for folder in reversed(self._folders):
            if saved := load_checked(folder / "manifest"):
                return _Manifest(list(map(Part._make, saved[0])), saved[1])
        return _Manifest([], None)

    def _update(self, old: _Manifest, snapshot: Snapshot) -> _Manifest:
        batches = snapshot.history.batches.keys()
        kept = [p for p in old.parts if batches >= set(p.batches) and self._find(p.name)]
        intact = kept == old.parts and (not old.disputed or self._find(old.disputed))
        wanted = batches - {batch for part in kept for batch in part.batches}
        if intact and not wanted:
            return old
        with closing(PartWriter(self._database, self._folders[-1])) as writer:
            built = self._build(writer, snapshot, wanted)
            if intact:
                disputed = self._disputed(writer, old, built)
            else:
                disputed = self._disputed(writer, _Manifest([], None), kept + built)
            new = _Manifest(self._merge(writer, kept + built), disputed)
        save_checked(self._folders[-1] / "manifest", new)
        self._sweep(retired=set(old.names) - set(new.names), keep=set(new.names))
        return new

    def _build(self, writer: PartWriter, snapshot: Snapshot, wanted: set[str]) -> list[Part]:
        parts: list[Part] = []
        batches = snapshot.read(wanted)
        progress.report("Indexing", 0, len(wanted))
        while part := writer.from_batches(batches):
            parts.append(part)
            progress.report("Indexing", sum(len(each.batches) for each in parts), len(wanted))
        return parts

    def _disputed(self, writer: PartWriter, old: _Manifest, added: list[Part]) -> str | None:
        """The file of the trials that might not count, once these parts join the old ones."""
        if _kinds(added).isdisjoint([("trial", 1), _RETRACTION]):
            return old.disputed
        every, new = self._paths(old.parts + added), self._paths(added)
        if _RETRACTION in _kinds(added):
            retractable = every
        else:
            retractable = new if _RETRACTION in _kinds(old.parts) else []
        earlier = self._path(old.disputed) if old.disputed else None
        return writer.disputed(every, new, earlier, retractable) or old.disputed

    def _merge(self, writer: PartWriter, parts: list[Part]) -> list[Part]:
        """Join parts of like size, so that there are few and no row is rewritten often."""
        merged: list[Part] = []
        for _, members in groupby(sorted(parts, key=_tier), _tier):
            tier = list(members)
            if len(tier) >= _MERGE_FAN_IN and tier[0].rows < _NEVER_MERGE_ROWS:
                tier = [writer.merged(tier, self._paths(tier))]
            merged += tier
        return merged

    def _sweep(self, retired: set[str], keep: set[str]) -> None:
        for path in self._folders[-1].iterdir():
            with suppress(OSError):
                if path.name in retired:
                    os.utime(path)
                elif path.name not in keep and path.stat().st_mtime < time.time() - _GRACE_S:
                    remove(path)

    def _paths(self, parts: list[Part]) -> list[Path]:
        return [self._path(part.name) for part in parts]

    def _path(self, name: str) -> Path:
        if path := self._find(name):
            return path
        raise FileNotFoundError(name)

    def _find(self, name: str) -> Path | None:
        """The file of that name whose bytes match it. A flipped bit in Parquet is silent."""
        for folder in self._folders:
            path = folder / name
            with suppress(OSError):
                status = path.stat()
                signature = (status.st_size, status.st_ctime_ns, status.st_ino)
                if self._sound.get(path) == signature or file_hash(path) == name[:64]:
                    self._sound[path] = signature
                    return path
        return None


def _kinds(parts: list[Part]) -> set[tuple[str, int]]:
    return {(kind, v) for part in parts for kind, versions in part.kinds.items() for v in versions}


def _tier(part: Part) -> int:
    return int(math.log(max(part.rows / _SMALLEST_TIER_ROWS, 1), _MERGE_FAN_IN))
