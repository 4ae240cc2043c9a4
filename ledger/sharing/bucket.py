"""An S3-compatible bucket as an endpoint of a transfer: a store's files, and an index of them."""

import os
from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import Any

import orjson

from ledger.errors import StoreError, shown
from ledger.records.batch import Batch
from ledger.records.canonical import digest
from ledger.records.values import is_whole_id
from ledger.sharing.cloud import Objects
from ledger.sharing.endpoint import AbsentRemoteError, Inventory, path_of, warn_of_strays
from ledger.storage.catalog import until_settled
from ledger.storage.layout import NEW_SETTINGS, are_settings_cut, parse_settings
from ledger.storage.segment import MAX_SEGMENT_BYTES, Segment, is_segment_name

_SETTINGS = "ledger.toml"
# Index files are merged with those of like size, and the largest never, so no merge is large.
_MOST_INDEX_FILES, _TIER_BYTES = 16, (2**12, 2**15, 2**18)
# For more blobs than this, one listing is quicker than a request for each.
_MOST_ASKED = 256
_THREADS = 16
_IN_MEMORY_BYTES = 8 * 2**20
_INDEX, _HINTS, _TOKEN = ".index", ".hints", ".pack-token"
_INDEX_VERSION = 1
_BATCH_TYPES = [str, list, str, bool, int, int]


class Bucket:
    def __init__(self, address: str, *, create: bool = False) -> None:
        self._objects = Objects(address)
        self._index = _Index(self._objects)
        self.address = self._objects.address
        settings = self._objects.get(_SETTINGS)
        if create and (settings is None or are_settings_cut(settings)):
            settings = self._create()
        if settings is None:
            # If there is no such bucket, listing it fails in the server's own words.
            next(self._objects.listing(), None)
            raise AbsentRemoteError(f"no store at {self.address}; `ledger push` makes one")
        parse_settings(settings, f"{self.address}/{_SETTINGS}")

    def inventory(self) -> Inventory:
        return until_settled(self._look, lambda seen: seen.history.absent | seen.faults.keys())

    def blob_ids(self) -> set[str]:
        names = {key: key.rpartition("/")[2] for key in self._objects.listing("objects")}
        found = {key: name for key, name in names.items() if path_of(name) == key}
        warn_of_strays(self.address, names.keys() - found.keys())
        return set(found.values())

    def blobs_among(self, blob_ids: Set[str]) -> set[str]:
        if len(blob_ids) > _MOST_ASKED:
            return self.blob_ids() & blob_ids
        with ThreadPoolExecutor(_THREADS) as pool:
            sizes = pool.map(self._objects.size, map(path_of, blob_ids))
            return {each for each, size in zip(blob_ids, sizes, strict=True) if size is not None}

    known_blobs_among = blobs_among

    def prefetch(self, names: Iterable[str]) -> None:
        pass

    def read(self, name: str) -> Iterator[bytes]:
        return self._objects.read(path_of(name))

    def delivery(self) -> "Bucket":
        """Files go straight to their places, as none counts until the index lists it."""
        return self

    def hints(self, topics: Collection[str]) -> dict[str, bytes]:
        while True:
            keys = [key for topic in topics for key in self._objects.listing(f"{_HINTS}/{topic}")]
            with suppress(FileNotFoundError), ThreadPoolExecutor(_THREADS) as pool:
                bodies = pool.map(b"".join, map(self._objects.read, keys))
                return dict(zip(map(_hint_name, keys), bodies, strict=True))

    def hint_names(self) -> list[str]:
        return list(map(_hint_name, self._objects.listing(_HINTS)))

    def write_hint(self, name: str, body: bytes, files: Set[str]) -> None:
        self._objects.put(f"{_HINTS}/{name}", body)

    def delete_hints(self, names: Collection[str]) -> None:
        self._objects.delete(f"{_HINTS}/{name}" for name in names)

    def recover(self, name: str) -> None:
        return None

    def add(self, name: str, chunks: Iterable[bytes]) -> None:
        # Read to the end first: that is where a file that fails its check says so.
        with SpooledTemporaryFile(_IN_MEMORY_BYTES) as copy:
            for chunk in chunks:
                copy.write(chunk)
            size = copy.tell()
            # A push that was killed may have sent this segment already.
            if is_whole_id(name) or self._objects.size(path_of(name)) != size:
                copy.seek(0)
                self._objects.put(path_of(name), copy if size > MAX_SEGMENT_BYTES else copy.read())

    def drop(self, name: str) -> None:
        self._objects.delete([path_of(name)])

    def commit(self, segments: Sequence[Segment], erase: Set[str]) -> None:
        if segments:
            self._index.add(segments)
        # After the commit, so that no puller meets a gap without the record that explains it.
        self._objects.delete(map(path_of, erase))
        if segments:
            with suppress(StoreError):  # the push has landed; merging only saves others time
                self._index.merge_crowded()

    def retire(self, names: Set[str]) -> None:
        self._objects.delete(map(path_of, names))
        self._index.merge(without=names)

    def survey_index(self) -> tuple[list[str], list[Segment], set[str]]:
        """The damaged index files, the segments that the others list, and the names of the rest."""
        names = {key.removeprefix("log/") for key in self._objects.listing("log")}
        damaged, listed = self._index.survey()
        unlisted = set(filter(is_segment_name, names)) - {each.name for each in listed}
        return damaged, listed, unlisted

    def reindex(self, segments: Sequence[Segment], damaged: Iterable[str]) -> None:
        """List these segments, in the place of damaged index files."""
        self._index.add(segments)
        self._objects.put(_TOKEN, os.urandom(16).hex().encode())
        self._objects.delete(f"{_INDEX}/{name}" for name in damaged)

    def _look(self) -> Inventory:
        # In this order, a listed segment that is not found was deleted, and is not on its way.
        listed = self._index.read()
        keys = set(self._objects.listing("log"))
        if keys and not self._index.file_count:
            raise StoreError(
                f"{self.address} has no index: it was lost, or `ledger push` did not fill the "
                "bucket. `ledger push --mend` writes one"
            )
        present = [segment for segment in listed if path_of(segment.name) in keys]
        held = {batch.id for segment in present for batch in segment.batches}
        lost = [segment for segment in listed if not segment.batch_ids <= held]
        return Inventory(present, {segment.name: "is missing" for segment in lost}, lost)

    def _create(self) -> bytes:
        """Safe to race: every maker writes the same settings."""
        for key in self._objects.listing():
            if key == _SETTINGS or key.startswith(("log/", "objects/")):
                break  # another push is ahead, or the settings alone were lost
            if not key.startswith("."):
                raise StoreError(
                    f"cannot make a store at {self.address}: it holds other files, such as "
                    f"{shown(key, 100)}; choose another prefix"
                )
        self._index.add([])
        self._objects.put(_SETTINGS, NEW_SETTINGS.encode())
        return NEW_SETTINGS.encode()


class DamagedIndexError(StoreError):
    """An index file is not what its name says."""


class _Index:
    """Which segments count in a bucket, and which batches each of them holds.

    A bucket cannot rename, so a push commits by writing one index file that lists its segments.
    Index files are merged as segments are packed: write the union, rewrite the token, delete.
    """

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._files: dict[str, list[Segment]] = {}

    @property
    def file_count(self) -> int:
        return len(self._files)

    def read(self) -> list[Segment]:
        """Every listed segment, from a listing that no merge disturbed."""
        while True:
            token = self._objects.get(_TOKEN)
            names = {key.removeprefix(f"{_INDEX}/") for key in self._objects.listing(_INDEX)}
            if self._objects.get(_TOKEN) != token:
                continue
            names = set(filter(is_whole_id, names))
            unread = list(names - self._files.keys())
            with suppress(FileNotFoundError), ThreadPoolExecutor(_THREADS) as pool:
                self._files.update(zip(unread, pool.map(self._load, unread), strict=True))
                self._files = {name: self._files[name] for name in names}
                return self._segments()

    def survey(self) -> tuple[list[str], list[Segment]]:
        """The names of the damaged files, and what the others list."""
        damaged, listed = [], []
        names = (key.removeprefix(f"{_INDEX}/") for key in self._objects.listing(_INDEX))
        for name in filter(is_whole_id, names):
            try:
                listed += self._load(name)
            except DamagedIndexError:
                damaged.append(name)
        return damaged, listed

    def add(self, segments: Iterable[Segment]) -> None:
        # The nonce makes every file new, so that no merge can delete what another has just made.
        document = {"v": _INDEX_VERSION, "nonce": os.urandom(16).hex(), "segments": list(segments)}
        body = orjson.dumps(document, default=list)
        self._objects.put(f"{_INDEX}/{digest(body)}", body)

    def merge(self, without: Iterable[str] = ()) -> None:
        """Put one file in the place of those that were last read."""
        left_out = set(without)
        self._replace(self._files, [each for each in self._segments() if each.name not in left_out])

    def merge_crowded(self) -> None:
        """Merge the files of one size, if they are too many. No other file is read."""
        tiers = defaultdict(list)
        for key, size in self._objects.sizes(_INDEX):
            if is_whole_id(name := key.removeprefix(f"{_INDEX}/")) and size < _TIER_BYTES[-1]:
                tiers[bisect(_TIER_BYTES, size)].append(name)
        names = max(tiers.values(), key=len, default=[])[: 4 * _MOST_INDEX_FILES]
        if len(names) > _MOST_INDEX_FILES:
            # If a file is gone, another pusher is merging them.
            with suppress(FileNotFoundError), ThreadPoolExecutor(_THREADS) as pool:
                listed = chain.from_iterable(pool.map(self._load, names))
                self._replace(names, {each.name: each for each in listed}.values())

    def _replace(self, names: Iterable[str], segments: Iterable[Segment]) -> None:
        # Credentials that may not delete must fail here, before they add a copy of everything.
        self._objects.delete([f"{_INDEX}/none"])
        self.add(segments)
        self._objects.put(_TOKEN, os.urandom(16).hex().encode())
        self._objects.delete(f"{_INDEX}/{name}" for name in names)

    def _segments(self) -> list[Segment]:
        by_name = {each.name: each for listed in self._files.values() for each in listed}
        return [by_name[name] for name in sorted(by_name)]

    def _load(self, name: str) -> list[Segment]:
        key = f"{_INDEX}/{name}"
        body, file = b"".join(self._objects.read(key)), f"{self._objects.address}/{key}"
        with suppress(ValueError, TypeError, LookupError):
            if digest(body) == name:
                document = orjson.loads(body)
                if document["v"] > _INDEX_VERSION:
                    raise StoreError(f"{file} is of a newer format; upgrade evidence-ledger")
                return [listed_segment(*fields) for fields in document["segments"]]
        raise DamagedIndexError(
            f"{file} is damaged; `ledger push {self._objects.address} --mend` writes it again"
        )


def _hint_name(key: str) -> str:
    return key.removeprefix(f"{_HINTS}/")


def listed_segment(
    name: str, batches: list[Any], redacted: list[str], excused: list[str]
) -> Segment:
    """Raises `ValueError` or `TypeError` unless every field is what a push would write."""
    is_sound = (
        is_segment_name(name)
        and batches
        and all(list(map(type, batch)) == _BATCH_TYPES for batch in batches)
        and all(type(parent) is str for batch in batches for parent in batch[1])
        and all(map(is_whole_id, [*redacted, *excused]))
    )
    if not is_sound:
        raise ValueError(name)
    return Segment(name, list(map(Batch._make, batches)), redacted, excused)
