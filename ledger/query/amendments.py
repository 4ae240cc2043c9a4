"""Let past sessions that hold the same amendments share their queries.

An amendment changes how other records read: a rename, a retraction, a quarantine entry, or a trial
that repeats another's key. They are few, so most replays hold just the same ones as the last.
"""

from collections.abc import Callable
from functools import cached_property, lru_cache

from ledger.query.engine import statement
from ledger.query.session import Session

_MOST_SESSIONS_KEPT = 16


def widened(session: Session) -> Session:
    """The whole store, less the `amended_batches` that the session lacks.

    It has the same amendments and retracted records, and each trial of the session stands the same
    in it. Ask it only about those: it also has trials and decisions that the session does not.
    """
    if not session.is_past:
        return session
    return session.shared(_widener)(amended_batches(session) - session.batches)


def amended_batches(session: Session) -> frozenset[str]:
    """The batches of the whole store that hold an amendment, or a record that one bears on."""
    return session.shared(_amended_batches)


def _amended_batches(whole: Session) -> frozenset[str]:
    return frozenset(whole.column(statement("amended_batches")))


def _widener(whole: Session) -> Callable[[frozenset[str]], Session]:
    @lru_cache(_MOST_SESSIONS_KEPT)
    def without(unseen: frozenset[str]) -> Session:
        return _Widened(whole.snapshot, whole.tables, whole.heads, unseen=unseen)

    return without


class _Widened(Session):
    @cached_property
    def batches(self) -> set[str]:
        """It lacks the unseen batches alone, and not what lies below them."""
        return self.snapshot.history.batches.keys() - self._unseen
