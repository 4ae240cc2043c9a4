"""The `Ledger` object. It only delegates; each module here holds the methods of one job."""

from typing import Self

from ledger.api.base import PathLike
from ledger.api.certify import Certifying
from ledger.api.choose import Choosing
from ledger.api.conform import Conforming
from ledger.api.execute import Executing
from ledger.api.export import Exporting
from ledger.api.gate import Gating
from ledger.api.keep import Keeping
from ledger.api.look import Looking
from ledger.api.pins import Pinning
from ledger.api.record import Recording
from ledger.api.report import Reporting
from ledger.api.review import Reviewing
from ledger.api.run import Running
from ledger.api.series import Keying
from ledger.api.share import Sharing
from ledger.storage.layout import find_store
from ledger.storage.store import Store


class Ledger(
    Recording,
    Executing,
    Running,
    Looking,
    Reporting,
    Keying,
    Gating,
    Choosing,
    Certifying,
    Conforming,
    Reviewing,
    Pinning,
    Sharing,
    Keeping,
    Exporting,
):
    """One store. Any number of processes may have it open, and threads may share one object."""

    @classmethod
    def open(cls, path: PathLike | None = None, *, create: bool = False) -> Self:
        """Open the store at `path`, else at `LEDGER_STORE`, else in the nearest `store/`."""
        store = Store(find_store(path), create=create)
        store.ensure()
        return cls(store)

    def close(self) -> None:
        """Join the small segments that this object wrote. Appends are durable without it."""
        self._reader.close()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Ledger.open({str(self.path)!r})"
