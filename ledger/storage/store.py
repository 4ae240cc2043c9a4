"""One process's handle on a store: what it holds, and how to add to it."""

import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import timedelta
from pathlib import Path

import attrs
from blake3 import blake3

from ledger.errors import StoreError, warn
from ledger.records.batch import batch_record
from ledger.records.canonical import (
    Record,
    count_lines,
    encode_prepared,
    frame,
    line_id,
    record_line,
)
from ledger.records.environment import reread_environment
from ledger.records.times import now
from ledger.storage.blobs import Blobs
from ledger.storage.catalog import Catalog, Snapshot
from ledger.storage.files import PendingFile, remove, writing
from ledger.storage.layout import Layout
from ledger.storage.pack import LARGE_BYTES, pack_segments, sweep_temporaries
from ledger.storage.presence import Field, PresenceFilter
from ledger.storage.segment import PLAIN, Segment, batch_at

# The rest of a segment's 48 MiB is room for the batch record and its parents.
PIECE_BYTES = 40 * 2**20
MOST_PARENTS = 100_000
# How many small segments of its own a writer joins when it closes, and while it runs.
_JOIN_ON_CLOSE, _JOIN_WHILE_OPEN = 4, 1000


class _Piece:
    def __init__(self, pending: PendingFile) -> None:
        self.pending = pending
        self.hasher = blake3()
        self.count = self.size = 0

    def write(self, lines: bytes) -> None:
        self.pending.file.write(lines)
        self.hasher.update(lines)
        self.count += count_lines(lines)
        self.size += len(lines)

    def seal(self, parents: Sequence[str], received_at: str, *, more: bool) -> Segment:
        record = batch_record(self.count, self.hasher.hexdigest(), parents, received_at, more=more)
        line = frame(encode_prepared(record))
        self.write(line)
        self.pending.sync()
        batch = batch_at(line_id(line), record, 0, self.size)
        return Segment(self.hasher.hexdigest() + PLAIN, [batch])


class Draft(AbstractContextManager["Draft"]):
    """An append in the making: its lines wait in temporary files, which become its segments.

    Nothing is in the store until `land`; closing before that leaves no trace.
    """

    def __init__(self, layout: Layout, folder: Path | None = None) -> None:
        """A draft that waits in another `folder` than the store's own must not land."""
        self._layout = layout
        self._folder = folder or layout.temporary
        self._pieces: list[_Piece] = []

    def __bool__(self) -> bool:
        return bool(self._pieces)

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for piece in self._pieces:
            piece.pending.close()

    def add(self, lines: bytes) -> None:
        """Add whole stored lines."""
        with writing(self._layout.root):
            while lines:
                room = PIECE_BYTES - self._pieces[-1].size if self._pieces else 0
                if fits := lines.rfind(b"\n", 0, max(room, 0)) + 1:
                    self._pieces[-1].write(lines[:fits])
                    lines = lines[fits:]
                else:
                    if self._pieces:
                        self._pieces[-1].pending.flush()  # now, while workers are still busy
                    self._pieces.append(_Piece(PendingFile(self._folder)))

    def lines(self) -> Iterator[bytes]:
        for piece in self._pieces:
            with writing(self._layout.root):
                piece.pending.file.flush()
            with piece.pending.path.open("rb") as file:
                yield from file

    def land(self, heads: Sequence[str], clock: Callable[[], str]) -> list[Segment]:
        """Write the batches, each piece following the one before. Only the last one counts."""
        segments, parents = [], heads[:MOST_PARENTS]
        with writing(self._layout.root):
            # All bytes are durable before the first rename, so a full disk strands nothing.
            for piece in self._pieces:
                segments.append(piece.seal(parents, clock(), more=piece is not self._pieces[-1]))
                parents = [segments[-1].batches[0].id]
            paths = [f"{self._layout.log}/{segment.name}" for segment in segments]
            try:
                for piece, path in zip(self._pieces, paths, strict=True):
                    piece.pending.land(path)
            except OSError:
                if self._pieces[-1].pending.path.exists():
                    for path in paths:
                        remove(Path(path))
                raise
        return segments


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
        reread_environment()
        self.layout = Layout(root)
        self.blobs = Blobs(self.layout)
        self.lock = threading.RLock()
        """Orders this process's threads. Other processes need no lock."""
        self._catalog = Catalog(self.layout, cached=cached)
        self._presence = PresenceFilter(self.layout, cached=cached)
        self._heads: list[str] | None = None
        self._own_segments: list[Segment] = []
        self._last_time = now()
        self._absent = create and not self.layout.exists()
        if create and self.layout.has_cut_settings():
            warn(
                f"{self.layout.settings_file} was empty or cut short, and has default settings now"
            )
            self.layout.create()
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

    def redacted(self) -> set[str]:
        """The blobs that were erased, and may not be stored again."""
        with self.lock:
            return self._catalog.redacted()

    def may_hold(self, field: Field, values: Collection[str]) -> bool:
        """False only if no record has one of these values in that field."""
        with self.lock:
            while True:
                with suppress(FileNotFoundError):  # a packer took a segment
                    return self._presence.may_hold(self.snapshot(), field, values)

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
        self.append_lines(b"".join(lines))
        return [line_id(line) for line in lines]

    def append_lines(self, lines: bytes) -> None:
        with Draft(self.layout) as draft:
            draft.add(lines)
            self.commit(draft)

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
