"""Read a file into chunks of stored lines, on several cores if it is large."""

from collections.abc import Callable, Iterator
from itertools import chain, count, islice

import attrs

from ledger.formats.base import Row
from ledger.formats.registry import format_named, read_rows
from ledger.ingest.rows import FileChunk, Reading, encode_rows
from ledger.process.workers import is_worth_spreading, map_in_order
from ledger.records.canonical import Record

_PIECE_BYTES = 2 * 2**20
# Few enough to stay in the processor's cache.
_ROWS_AT_ONCE = 1000

_Job = tuple[Reading, list[Row], int]


def read_chunks(
    reading: Reading, amend: Callable[[Record], None] | None = None
) -> Iterator[FileChunk]:
    """`amend` may change each row before it is checked."""
    size = reading.source.path.stat().st_size
    if not is_worth_spreading(size):
        return map(_encode, _jobs(reading, reading, amend))
    # What goes to a worker holds no connection, and nothing that a reader has cached.
    sent = attrs.evolve(
        reading, source=attrs.evolve(reading.source), citations=reading.citations.detached()
    )
    if amend or not format_named(reading.format).line_by_line:
        return map_in_order(_encode, _jobs(reading, sent, amend), size)
    pieces = (attrs.evolve(sent, source=piece) for piece in sent.source.pieces(_PIECE_BYTES))
    return chain.from_iterable(map_in_order(_read_piece, pieces, size))


def _jobs(
    reading: Reading, sent: Reading, amend: Callable[[Record], None] | None = None
) -> Iterator[_Job]:
    rows = read_rows(format_named(reading.format), reading.source, reading.options)
    for rows_before in count(0, _ROWS_AT_ONCE):
        if not (some := list(islice(rows, _ROWS_AT_ONCE))):
            return
        if amend:
            for _, row in some:
                amend(row)
        yield sent, some, rows_before


def _encode(job: _Job) -> FileChunk:
    return encode_rows(*job)


def _read_piece(piece: Reading) -> list[FileChunk]:
    return list(map(_encode, _jobs(piece, piece)))
