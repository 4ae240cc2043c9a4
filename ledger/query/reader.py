"""Hand out a session that is up to date with the log."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from ledger.errors import ShallowStoreError, counted, warn
from ledger.query.gaps import conflict_count, unexplained_absences, unread_count
from ledger.query.session import Session
from ledger.storage.catalog import Snapshot, list_log
from ledger.storage.shallow import read_mark
from ledger.storage.store import Store

if TYPE_CHECKING:
    from ledger.query.cache import Cache

_ADVICE = "`ledger pull` fetches the rest"


class Reader:
    """DuckDB is not imported until the first session, so that a plain append stays quick."""

    def __init__(self, store: Store, *, distrusting: Callable[[], Snapshot] | None = None) -> None:
        """`distrusting` gives snapshots of its own, and no cached file is used."""
        self.store = store
        self._distrusting = distrusting
        self._session: Session | None = None
        self._warned: set[str] = set()

    def session(self, *, quiet: bool = False) -> Session:
        """Warns if the store is shallow, unless `quiet`: for work that is right there too."""
        with self.store.lock:
            snapshot, tables = self._cache.refresh(self._distrusting or self.store.snapshot)
            if self._session is None or self._session.tables != tables:
                self._session = Session(snapshot, tables)
                if not self._distrusting:
                    self._warn_of_gaps(self._session)
            self._session.snapshot = snapshot
            if snapshot.shallow and not (quiet or self._distrusting):
                self._warn_once(f"this store {snapshot.shallow.extent}; {_ADVICE}")
            return self._session

    def whole_session(self) -> Session:
        """For an answer that only the whole history can give."""
        if read_mark(self.store.layout):
            raise ShallowStoreError
        return self.session()

    def recent_session(self) -> Session:
        """For an answer that holds for the history since any time, and says since when."""
        if (mark := read_mark(self.store.layout)) and not mark.since:
            raise ShallowStoreError
        return self.session()

    def is_empty(self) -> bool:
        """Whether there is surely nothing to find, so that a session can be spared."""
        return not list_log(self.store.layout)

    def close(self) -> None:
        self._session = None
        if "_cache" in vars(self):
            self._cache.close()

    @cached_property
    def _cache(self) -> "Cache":
        from ledger.query.cache import Cache

        layout = self.store.layout
        return Cache(layout.cache if layout.exists() and not self._distrusting else None)

    def _warn_of_gaps(self, session: Session) -> None:
        gaps = []
        if not session.snapshot.shallow and (absent := unexplained_absences(session)):
            gaps.append(
                f"the store lacks {counted(len(absent), 'batch', 'batches')} of its history"
            )
        if conflicts := conflict_count(session):
            gaps.append(f"trials in conflict do not count ({conflicts:,} of them)")
        if newer := unread_count(session):
            gaps.append(f"this release leaves {counted(newer, 'record')} of a newer version unread")
        for gap in gaps:
            self._warn_once(f"{gap}; `ledger verify` says more")

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warn(message)
