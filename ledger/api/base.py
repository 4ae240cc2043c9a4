"""What every part of the `Ledger` object shares."""

import os
from pathlib import Path

from ledger.query.reader import Reader
from ledger.storage.store import Store

PathLike = str | os.PathLike[str]


class Base:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._reader = Reader(store)

    @property
    def path(self) -> Path:
        """The store's folder."""
        return self._store.layout.root
