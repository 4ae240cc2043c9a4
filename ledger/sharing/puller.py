"""Take in one store after another, whole or for its trials alone, and keep count."""

from collections import Counter

from ledger.query.reader import Reader
from ledger.sharing.endpoint import Endpoint
from ledger.sharing.folder import Folder
from ledger.sharing.transfer import Inspect, transfer


class Puller:
    def __init__(self, reader: Reader, inspect: Inspect) -> None:
        self._reader, self._inspect = reader, inspect
        self.tally: Counter[str] = Counter()
        """Under the names of the fields of `Pulled`."""

    def take(self, source: Endpoint, origin: str | None) -> None:
        """With an `origin`, the source is not trusted."""
        if origin is None:
            moved = transfer(source, Folder(self._reader.store), self._inspect)
            self.tally.update(
                files=moved.segments + moved.blobs, batches=moved.batches, erased=moved.erased
            )
        else:
            from ledger.sharing.forks import take_trials

            taken = take_trials(self._reader, source, origin)
            self.tally.update(
                files=taken.segments, appended=taken.trials, duplicates=taken.duplicates
            )
