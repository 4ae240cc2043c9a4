"""One process's handle on a store: what it holds, and how to add to it."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import attrs

from ledger.errors import StoreError, warn
from ledger.records.canonical import Record, line_id, record_line
from ledger.records.times import now
from ledger.storage.blobs import Blobs
from ledger.storage.catalog import Catalog, Snapshot
from ledger.storage.draft import Draft
from ledger.storage.layout import Layout
from ledger.storage.pack import LARGE_BYTES, pack_segments, sweep_temporaries
from ledger.storage.segment import Segment

# How many small segments of its own a writer joins when it closes, and while it runs.
_JOIN_ON_CLOSE, _JOIN_WHILE_OPEN = 4, 1000


@attrs.frozen
class Packed:
    """What `pack` did to `log/`."""

    files_before: int
    files_after: int
    bytes_before: int
    bytes_after: int


class Store:
    def __init__(self, root: Path, *, create: bool = False, cached: bool = True) -> None:
        """With `create`, a store that is absent is made by the first write or by `ensure`.

        Without `cached`, its `.cache/` is neither trusted nor written.
        """
        self.layout = Layout(root)
        self.blobs = Blobs(self.layout)
        self.lock = threading.RLock()
        """Orders this process's threads. Other processes need no lock."""
        self._catalog = Catalog(self.layout, cached=cached)
        self._heads: list[str] | None = None
        self._own_segments: list[Segment] = []
        self._last_time = now()
        self._absent = create and not self.layout.exists()
        self._made_folder = self._absent and not root.exists()
        if self._absent:
            self.layout.check_vacant()
        else:
            self.layout.settings()

    def ensure(self) -> None:
        if self._absent:
            self.layout.create()
            self._absent = False

    def snapshot(self) -> Snapshot:
        """The log as it is now. The next append follows its heads."""
        snapshot = self.survey()
        if snapshot.damage:
            raise snapshot.damage[0]
        return snapshot

    def survey(self) -> Snapshot:
        """A snapshot in which damaged segments are listed, not raised."""
        with self.lock:
            snapshot = self._catalog.snapshot()
            self._heads = snapshot.history.heads
            return snapshot

    def commit(self, draft: Draft) -> list[Segment]:
        """Land a draft as one append: durable on return, and all or nothing."""
        self.ensure()
        if not draft:
            return []
        with self.lock:
            if self._heads is None:
                # Damage elsewhere is no reason to lose new results.
                for error in self.survey().damage:
                    warn(str(error))
            landed = draft.land(self._heads or [], self._tick)
            self._heads = [landed[-1].batches[0].id]
            self._remember(landed)
            return landed

    def append(self, records: Iterable[Record]) -> list[str]:
        """Append records as one batch, and give their ids."""
        lines = [record_line(record) for record in records]
        with Draft(self.layout) as draft:
            draft.add(b"".join(lines))
            self.commit(draft)
        return [line_id(line) for line in lines]

    def pack(self, *, compress: bool) -> Packed:
        before = self.snapshot()
        bytes_before = self._bytes_on_disk(before)
        unfinished = before.history.unfinished
        # An unfinished append's writer may yet take its segments back.
        sources = (
            segment
            for segment in before.segments
            if not any(batch.id in unfinished for batch in segment.batches)
        )
        pack_segments(self.layout, sources, compress=compress)
        sweep_temporaries(self.layout)
        after = self.snapshot()
        return Packed(
            len(before.segments), len(after.segments), bytes_before, self._bytes_on_disk(after)
        )

    def close(self) -> None:
        with self.lock:
            if len(self._own_segments) >= _JOIN_ON_CLOSE:
                self._join_own_segments()
            if self._absent:
                # Nothing was written. `rmdir` spares a folder that another process has filled.
                with suppress(OSError):
                    self.layout.temporary.rmdir()
                if self._made_folder:
                    with suppress(OSError):
                        self.layout.root.rmdir()

    def _tick(self) -> str:
        """The time, strictly later than this writer's last, so that its batches keep order."""
        self._last_time = max(now(), self._last_time + timedelta(microseconds=1))
        return self._last_time.isoformat(timespec="microseconds").replace("+00:00", "Z")

    def _remember(self, landed: list[Segment]) -> None:
        if landed[0].size >= LARGE_BYTES:
            for segment in landed:
                self._catalog.learn(segment)
            self._catalog.save()
        else:
            self._own_segments += landed
            if len(self._own_segments) >= _JOIN_WHILE_OPEN:
                self._join_own_segments()

    def _join_own_segments(self) -> None:
        sources, self._own_segments = self._own_segments, []
        try:
            pack_segments(self.layout, sources)
        except StoreError as error:
            warn(f"the trials are stored, but their segments were not joined: {error}")

    def _bytes_on_disk(self, snapshot: Snapshot) -> int:
        total = 0
        for segment in snapshot.segments:
            with suppress(FileNotFoundError):
                total += (self.layout.log / segment.name).stat().st_size
        return total
