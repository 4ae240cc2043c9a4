"""Looking after the store."""

from ledger.api.base import Base
from ledger.storage.store import Packed


class Keeping(Base):
    def pack(self, *, compress: bool = False) -> Packed:
        """Join small segments. No id changes, and others may read and write meanwhile."""
        return self._store.pack(compress=compress)
