"""An append in the making: its lines wait in temporary files, which become its segments."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from blake3 import blake3

from ledger.records.batch import batch_record
from ledger.records.canonical import line_id, record_line
from ledger.storage.files import PendingFile, remove, writing
from ledger.storage.layout import Layout
from ledger.storage.segment import PLAIN, Segment, batch_at

# The rest of a segment's 48 MiB is room for the batch record and its parents.
PIECE_BYTES = 40 * 2**20
MOST_PARENTS = 100_000


class _Piece:
    def __init__(self, folder: Path) -> None:
        self.pending = PendingFile(folder)
        self.hasher = blake3()
        self.count = self.size = 0

    def write(self, lines: bytes) -> None:
        self.pending.file.write(lines)
        self.hasher.update(lines)
        self.count += lines.count(b"\n")
        self.size += len(lines)

    def seal(self, parents: Sequence[str], received_at: str, *, more: bool) -> Segment:
        record = batch_record(self.count, self.hasher.hexdigest(), parents, received_at, more=more)
        line = record_line(record)
        self.write(line)
        self.pending.sync()
        batch = batch_at(line_id(line), record, 0, self.size)
        return Segment(self.hasher.hexdigest() + PLAIN, [batch])


class Draft(AbstractContextManager["Draft"]):
    """Nothing is in the store until `land`; closing before that leaves no trace."""

    def __init__(self, layout: Layout, folder: Path | None = None) -> None:
        """A draft that waits in another `folder` than the store's own must not land."""
        self._layout = layout
        self._folder = folder or layout.temporary
        self._pieces: list[_Piece] = []

    def __bool__(self) -> bool:
        return bool(self._pieces)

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
                    self._pieces.append(_Piece(self._folder))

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
            paths = [self._layout.log / segment.name for segment in segments]
            try:
                for piece, path in zip(self._pieces, paths, strict=True):
                    piece.pending.land(path)
            except OSError:
                if self._pieces[-1].pending.path.exists():
                    for path in paths:
                        remove(path)
                raise
        return segments

    def close(self) -> None:
        for piece in self._pieces:
            piece.pending.close()

    def __exit__(self, *_: object) -> None:
        self.close()
