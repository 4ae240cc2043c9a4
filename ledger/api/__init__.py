"""The `Ledger` object. It only delegates; each module here holds the methods of one job."""

from typing import Self

from ledger.api.agents import AgentMethods
from ledger.api.base import PathLike
from ledger.api.decisions import DecisionMethods
from ledger.api.experiments import ExperimentMethods
from ledger.api.jobs import JobMethods
from ledger.api.pins import PinMethods
from ledger.api.queries import QueryMethods
from ledger.api.recording import RecordingMethods
from ledger.api.reports import ReportMethods
from ledger.api.series import SeriesMethods
from ledger.api.sharing import SharingMethods
from ledger.api.verification import VerificationMethods
from ledger.storage.layout import find_store
from ledger.storage.store import Store


class Ledger(
    RecordingMethods,
    QueryMethods,
    ReportMethods,
    SeriesMethods,
    DecisionMethods,
    JobMethods,
    ExperimentMethods,
    AgentMethods,
    VerificationMethods,
    PinMethods,
    SharingMethods,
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
