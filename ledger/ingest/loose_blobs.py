"""Store the blobs that a program hands over, at about the cost of an append."""

from collections.abc import Iterator
from contextlib import contextmanager

from ledger.ingest.additions import Additions
from ledger.query.lookup import blob_ids
from ledger.query.reader import Reader
from ledger.records.canonical import Record


class LooseBlobs:
    """A query after each write would refresh the cache each time, so it asks as seldom as it can.

    A blob with no file is new. One with a file may still lack its record, if its writer was killed.
    """

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._recorded: set[str] = set()

    @contextmanager
    def landing(self, additions: Additions, wanted: set[str]) -> Iterator[list[Record]]:
        """Store the wanted blobs, and give the records that the block must append."""
        store = self._reader.store
        store.ensure()
        is_in_doubt = any(store.blobs.path(each).exists() for each in wanted - self._recorded)
        if is_in_doubt and not self._reader.is_empty():
            self._recorded.update(blob_ids(self._reader.session(quiet=True)))
        additions.put(store, wanted)
        lacking = wanted - self._recorded
        yield [each for each in additions.records.values() if each["blob"] in lacking]
        self._recorded |= lacking
