"""Write a damaged segment or blob again, byte for byte, from a good copy.

The copy may be packed differently. A batch has the same bytes wherever it lies, and a segment is
batches in order of time, so its name proves any guess at which ones it held.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from blake3 import blake3

from ledger.errors import StoreError
from ledger.records.batch import Batch
from ledger.records.values import is_whole_id
from ledger.sharing.endpoint import Endpoint, Folder, Inventory, UnsoundTransferError, open_segment
from ledger.storage.segment import (
    COMPRESSED,
    MAX_SEGMENT_BYTES,
    DamagedSegmentError,
    compress,
    plain_bytes,
    scan,
)
from ledger.storage.store import Store

_LINE_ID = re.compile(rb'\{"id":"([0-9a-f]{64})"')
_BATCH_LINE = re.compile(rb'"kind":"batch".*\n')


def restore_store(remote: Endpoint, store: Store) -> int:
    """Restore a store's damaged files, as a cache that was cut short leaves them; count them."""
    here = Folder(store)
    held = here.inventory()
    blobs = (path.name for path in store.layout.objects.glob("*/*") if is_whole_id(path.name))
    damaged = {each for each in blobs if not store.blobs.is_sound(each)} - held.redacted
    restored = restore_blobs(remote, here, damaged) if damaged else set()
    if held.faults:
        restored |= restore_segments(remote, here, held)
    return len(restored)


def restore_segments(good: Endpoint, target: Endpoint, held: Inventory) -> set[str]:
    """Restore those of `held.faults` that can be, and give their names."""
    copy = _GoodCopy(good, held)
    restored: set[str] = set()
    while True:
        before = len(restored)
        for name in sorted(held.faults.keys() - restored):
            if plain := copy.rebuild(name, _remains(target, name)):
                replace_segment(target, name, plain)
                restored.add(name)
        # Each one that is found narrows the guesses at the others.
        if len(restored) == before:
            return restored


def restore_blobs(good: Endpoint, target: Endpoint, blob_ids: Iterable[str]) -> set[str]:
    """Restore those of the blobs that the good copy has, and give their ids."""
    restored = {each for each in good.blobs_among(set(blob_ids)) if is_sound_blob(good, each)}
    for blob_id in restored:
        delivery = target.delivery()
        delivery.add(blob_id, good.read(blob_id))
        delivery.commit([], set())
    return restored


def is_sound_blob(endpoint: Endpoint, blob_id: str) -> bool:
    hasher = blake3()
    with suppress(FileNotFoundError, UnsoundTransferError):
        for chunk in endpoint.read(blob_id):
            hasher.update(chunk)
    return hasher.hexdigest() == blob_id


def replace_segment(target: Endpoint, name: str, plain: bytes) -> None:
    delivery = target.delivery()
    delivery.drop(name)  # a bucket would take a file of the right size for the right one
    delivery.add(name, [compress(plain) if name.endswith(COMPRESSED) else plain])
    delivery.commit([scan(Path(name), plain)], set())


def intact_batches(endpoint: Endpoint, name: str) -> list[bytes]:
    """The bytes of each batch that is still whole in a damaged segment."""
    return [lines for _, lines in _intact(_remains(endpoint, name))]


def _remains(endpoint: Endpoint, name: str) -> bytes:
    try:
        return plain_bytes(Path(name), b"".join(endpoint.read(name)))
    except (FileNotFoundError, DamagedSegmentError, UnsoundTransferError):
        return b""


def _intact(remains: bytes) -> Iterator[tuple[Batch, bytes]]:
    start = 0
    for found in _BATCH_LINE.finditer(remains):
        lines = remains[start : found.end()]
        with suppress(DamagedSegmentError):
            yield scan(Path(), lines).batches[0], lines
        start = found.end()


class _GoodCopy:
    def __init__(self, good: Endpoint, held: Inventory) -> None:
        self._good, self._segments = good, good.inventory().segments
        self._places = {
            batch.id: (place, batch)
            for place, segment in enumerate(self._segments)
            for batch in segment.batches
        }
        self._lacking = self._places.keys() - held.history.batches.keys()
        self._listed = held.lost
        self._plain = lru_cache(maxsize=4)(self._read)

    def rebuild(self, name: str, remains: bytes) -> bytes | None:
        """The plain bytes that have this name."""
        intact = list(_intact(remains))
        batches = {each: batch for each, (_, batch) in self._places.items()}
        batches |= {batch.id: batch for batch, _ in intact}
        salvaged = {batch.id: lines for batch, lines in intact}
        named = {each.decode() for each in _LINE_ID.findall(remains)} & batches.keys()
        for guess in self._guesses(name, named, batches):
            with suppress(StoreError):  # the copy is damaged too
                lines = (salvaged.get(each) or self._lines(each) for each in guess)
                if plain := _start_named(name, lines):
                    self._lacking -= scan(Path(name), plain).batch_ids
                    return plain
        return None

    def _guesses(
        self, name: str, named: set[str], batches: Mapping[str, Batch]
    ) -> Iterator[Sequence[str]]:
        """Lists of batches with which the segment may begin, the likeliest first."""

        def by_time(ids: Iterable[str]) -> list[str]:
            return sorted(ids, key=lambda each: (batches[each].received_at, each))

        for segment in (*self._listed, *self._segments):
            if segment.name[:64] == name[:64] and segment.batch_ids <= batches.keys():
                yield [batch.id for batch in segment.batches]
        yield by_time(named)
        likely = by_time(named | self._lacking)
        yield likely
        if named:
            yield likely[likely.index(by_time(named)[0]) :]
        yield from ([each] for each in likely)

    def _lines(self, batch_id: str) -> bytes:
        place, batch = self._places[batch_id]
        return self._plain(place)[batch.start : batch.end]

    def _read(self, place: int) -> bytes:
        segment = self._segments[place]
        return open_segment(self._good, segment, b"".join(self._good.read(segment.name)))


def _start_named(name: str, batches: Iterable[bytes]) -> bytes | None:
    """As many of the first batches as have this name, if any do."""
    hasher, plain = blake3(), bytearray()
    for lines in batches:
        plain += lines
        if hasher.update(lines).hexdigest() == name[:64]:
            return bytes(plain)
        if len(plain) >= MAX_SEGMENT_BYTES:
            break
    return None
