"""Tell without a query that a run or an imported file is new to the store.

Nearly all are, and loading DuckDB to learn that would take longer than the rest of an import.
The filter keeps a short hash of each `run_id` and `digest` in the log. As with a Bloom filter,
"no" is certain, and "maybe" leaves the answer to a query.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Literal, NamedTuple
from zlib import crc32

from ledger import progress
from ledger.records.canonical import encode_prepared
from ledger.storage.catalog import Snapshot
from ledger.storage.files import load_checked, save_checked
from ledger.storage.layout import Layout
from ledger.storage.segment import read_checked

Field = Literal["run_id", "digest"]

# A value is cut at an escaped quote, alike in the log and in a question.
_VALUES = (re.compile(rb'run_id":"[^"]*'), re.compile(rb'digest":"[^"]*'))


class _Seen(NamedTuple):
    segments: set[str]
    hashes: set[int]


class PresenceFilter:
    def __init__(self, layout: Layout, *, cached: bool = True) -> None:
        self._layout = layout
        self._file = layout.cache / "presence-1" if cached else None

    def may_hold(self, snapshot: Snapshot, field: Field, values: Iterable[str]) -> bool:
        """Raises `FileNotFoundError` if a packer took one of the snapshot's segments."""
        self._catch_up({segment.name for segment in snapshot.segments})
        asked = _hashes(encode_prepared([{field: value} for value in values]))
        return not self._seen.hashes.isdisjoint(asked)

    def _catch_up(self, segments: set[str]) -> None:
        """A segment's name fixes its bytes, so each is read once."""
        if not (unread := segments - self._seen.segments):
            return
        for done, name in enumerate(unread):
            progress.report("Listing runs", done, len(unread))
            self._seen.hashes.update(_hashes(read_checked(self._layout.log / name)))
            self._seen.segments.add(name)
        self._seen.segments.intersection_update(segments)
        if self._file:
            with suppress(OSError):  # a read-only store is only slower
                save_checked(self._file, self._seen)

    @cached_property
    def _seen(self) -> _Seen:
        segments, hashes = (self._file and load_checked(self._file)) or ((), ())
        return _Seen(set(segments), set(hashes))


def _hashes(data: bytes) -> set[int]:
    return {crc32(value) for pattern in _VALUES for value in set(pattern.findall(data))}
