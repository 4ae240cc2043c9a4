"""Which segments and batches a store holds now, read without a lock.

A packer lands a joined segment, rewrites the token, and only then deletes the sources. A
listing that misses both the joined file and a source must span those steps, so it sees the
token change. A file that goes after the listing raises `FileNotFoundError`. In both cases
the reader lists again. A transfer rewrites the token before and after it moves its files in, so
a listing that holds only some of them sees either its folder or the token change.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, TypeVar

from ledger import progress
from ledger.errors import StoreError
from ledger.records.batch import Batch, History
from ledger.storage.files import load_checked, save_checked
from ledger.storage.incoming import finish_transfer, is_transfer_name
from ledger.storage.layout import Layout
from ledger.storage.segment import (
    DamagedSegmentError,
    Segment,
    is_segment_name,
    read_checked,
    scan,
)
from ledger.storage.shallow import Shallow, read_mark

Result = TypeVar("Result")

# Scanning fewer new segments and bytes than this is cheaper than saving the catalog.
_SAVE_AFTER_SEGMENTS, _SAVE_AFTER_BYTES = 64, 4 * 2**20
_WAIT_FOR_TRANSFER_S = 5.0


def list_log(layout: Layout) -> list[str]:
    """The names in `log/`, from a listing that no packer or transfer disturbed."""
    while True:
        token = _read_token(layout)
        try:
            names = os.listdir(layout.log)  # noqa: PTH208 (thousands of Path objects are slow)
        except FileNotFoundError:
            return []
        except OSError as error:
            raise StoreError(f"{layout.log}: cannot be listed: {error.strerror}") from None
        if transfers := list(filter(is_transfer_name, names)):
            for name in transfers:
                _finish(layout, name)
        elif _read_token(layout) == token:
            return names


def _finish(layout: Layout, name: str) -> None:
    """One who may not write to the store can only wait for the transfer to finish itself."""
    import tenacity

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(OSError),
        wait=tenacity.wait_fixed(0.05),
        stop=tenacity.stop_after_delay(_WAIT_FOR_TRANSFER_S),
        reraise=True,
    )
    try:
        retrying(finish_transfer, layout, layout.log / name)
    except OSError as error:
        raise StoreError(
            f"{layout.log / name}: a transfer was cut short, and cannot be finished: "
            f"{error.strerror}; any command that may write to the store finishes it"
        ) from None


def until_settled(look: Callable[[], Result], absent: Callable[[Result], set[str]]) -> Result:
    """Look at the log until no file vanishes and no parent is only just found absent.

    A listing is not atomic: it can hold a batch and miss a parent that landed a moment before.
    """
    suspected: set[str] = set()
    while True:
        with suppress(FileNotFoundError):
            result = look()
            if absent(result) <= suspected:
                return result
            suspected |= absent(result)


class Snapshot:
    """The log at one moment."""

    def __init__(
        self, layout: Layout, segments: list[Segment], damage: list[DamagedSegmentError]
    ) -> None:
        self.layout = layout
        self.segments = segments
        self.damage = damage
        self.history = History(batch for segment in segments for batch in segment.batches)

    @cached_property
    def shallow(self) -> Shallow | None:
        """The store's mark, if it took only part of a remote's history."""
        return read_mark(self.layout)

    def read(self, batch_ids: Iterable[str]) -> Iterator[tuple[Batch, bytes]]:
        """Each batch with its lines, checked again. Raises `FileNotFoundError` after a pack."""
        wanted = set(batch_ids)
        for segment in self._oldest_first:
            if held := [batch for batch in segment.batches if batch.id in wanted]:
                data = read_checked(self.layout.log / segment.name)
                for batch in held:
                    if batch.id in wanted:
                        wanted.remove(batch.id)
                        yield batch, data[batch.start : batch.end]

    @cached_property
    def _oldest_first(self) -> list[Segment]:
        return sorted(self.segments, key=lambda segment: segment.batches[0].received_at)


class _Entry(NamedTuple):
    signature: list[int]
    segment: Segment


class Catalog:
    """Remembers each segment's batches, and hashes a file again when its `stat` changes."""

    def __init__(self, layout: Layout, *, cached: bool = True) -> None:
        self._layout = layout
        self._file = layout.cache / "segments-2" if cached else None
        self._unsaved_segments = self._unsaved_bytes = 0
        self._searched: set[str] = set()
        self._redacted: set[str] = set()

    def snapshot(self) -> Snapshot:
        snapshot = until_settled(self._look, lambda snapshot: snapshot.history.absent)
        if len(self._entries) > len(snapshot.segments):
            self._unsaved_segments += len(self._entries) - len(snapshot.segments)
            self._entries = {each.name: self._entries[each.name] for each in snapshot.segments}
        if self._unsaved_segments > _SAVE_AFTER_SEGMENTS or self._unsaved_bytes > _SAVE_AFTER_BYTES:
            self.save()
        return snapshot

    def redacted(self) -> set[str]:
        """The blobs that are erased. That is for good, so each segment is looked at once."""
        while True:
            with suppress(FileNotFoundError):  # a packer took it
                for name in set(list_log(self._layout)) - self._searched:
                    if is_segment_name(name):
                        self._redacted.update(self._segment(name).redacted)
                    self._searched.add(name)
                return set(self._redacted)

    def learn(self, segment: Segment) -> None:
        """Take a segment that this process has just written, and so need not hash again."""
        with suppress(OSError):
            self._entries[segment.name] = _Entry(self._signature(segment.name), segment)

    def save(self) -> None:
        self._unsaved_segments = self._unsaved_bytes = 0
        if self._file:
            with suppress(OSError):  # a read-only store is only slower
                save_checked(self._file, list(self._entries.values()))

    @cached_property
    def _entries(self) -> dict[str, _Entry]:
        saved = load_checked(self._file) if self._file else None
        return {
            name: _Entry(
                signature, Segment(name, list(map(Batch._make, batches)), redacted, excused)
            )
            for signature, (name, batches, redacted, excused) in saved or ()
        }

    def _look(self) -> Snapshot:
        names = sorted(filter(is_segment_name, list_log(self._layout)))
        segments, damage = [], []
        for done, name in enumerate(names):
            try:
                segments.append(self._segment(name, (done, len(names))))
            except DamagedSegmentError as error:
                damage.append(error)
        return Snapshot(self._layout, segments, damage)

    def _segment(self, name: str, place: tuple[int, int] | None = None) -> Segment:
        """`place` says how many segments are done, and of how many."""
        signature = self._signature(name)
        entry = self._entries.get(name)
        if entry is None or entry.signature != signature:
            if place:
                progress.report("Checking segments", *place)
            entry = self._entries[name] = _Entry(signature, self._scan(name))
        return entry.segment

    def _scan(self, name: str) -> Segment:
        path = self._layout.log / name
        segment = scan(path, read_checked(path))
        self._unsaved_segments += 1
        self._unsaved_bytes += segment.size
        return segment

    def _signature(self, name: str) -> list[int]:
        status = os.lstat(f"{self._layout.log}/{name}")
        return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino % 2**63]


def _read_token(layout: Layout) -> bytes | None:
    try:
        return layout.pack_token.read_bytes()
    except OSError:
        return None
