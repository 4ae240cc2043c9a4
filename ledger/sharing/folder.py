"""A store's folder as an endpoint of a transfer: this store, or a remote that is a store too."""

import os
from collections.abc import Iterator, Sequence, Set

from ledger.records.values import is_whole_id
from ledger.sharing.endpoint import Inventory, path_of, refusal, warn_of_strays
from ledger.storage.catalog import list_log
from ledger.storage.files import file_chunks, writing
from ledger.storage.incoming import IncomingFiles
from ledger.storage.pack import retire, sweep_temporaries
from ledger.storage.segment import Segment, is_segment_name
from ledger.storage.store import Store


class Folder:
    def __init__(self, store: Store, address: str | None = None) -> None:
        self._store, self._layout = store, store.layout
        self.address = address or str(store.layout.root)

    def inventory(self) -> Inventory:
        snapshot = self._store.survey()
        return Inventory(snapshot.segments, {e.path.name: e.cause for e in snapshot.damage})

    def blob_ids(self) -> set[str]:
        found = set()
        strays = [f"log/{name}" for name in list_log(self._layout) if not is_segment_name(name)]
        for path in self._layout.objects.glob("*/*"):
            if is_whole_id(path.name) and path.parent.name == path.name[:2] and path.is_file():
                found.add(path.name)
            elif os.path.lexists(path):
                strays.append(f"objects/{path.parent.name}/{path.name}")
        warn_of_strays(self.address, strays)
        return found

    def blobs_among(self, blob_ids: Set[str]) -> set[str]:
        return {each for each in blob_ids if self._store.blobs.path(each).is_file()}

    def read(self, name: str) -> Iterator[bytes]:
        try:
            yield from file_chunks(self._layout.root / path_of(name))
        except FileNotFoundError:
            raise
        except OSError as error:
            raise refusal(self, name, f"cannot be read: {error.strerror}") from None

    def delivery(self) -> "_Delivery":
        sweep_temporaries(self._layout)
        return _Delivery(self._store)

    def retire(self, names: Set[str]) -> None:
        with writing(self._layout.root):
            retire(self._layout, names)


class _Delivery(IncomingFiles):
    def __init__(self, store: Store) -> None:
        super().__init__(store.layout)
        self._store = store

    def commit(self, segments: Sequence[Segment], erase: Set[str]) -> None:
        self._store.ensure()
        self.land(erase)
