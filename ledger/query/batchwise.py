"""Queries that answer for each batch on its own, and so can be shared between replays.

Planning a query costs more than reading a run. Decisions are replayed in order, and each reads much
the same batches as the last, so one query serves many if it reads ahead.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Set
from typing import Any

import attrs

from ledger.query.evidence import Evidence
from ledger.query.rekeying import has_renames
from ledger.query.selection import Selection
from ledger.query.session import Session
from ledger.records.values import clean_name

Rows = list[tuple[Any, ...]]
Query = Callable[[str], str]
"""Given SQL for some trials, a query whose every row is about one batch, which it names first."""

_AHEAD_BYTES = 2**22
_BATCHES_BEHIND = 4
_MOST_QUERIES_KEPT = 64


def is_narrow(selection: Selection) -> bool:
    """Whether it names its batches or its runs."""
    return bool(selection.batches) or "run_id" in (selection.where or {})


def batchwise(session: Session, selection: Selection, query: Query) -> Rows:
    """The query's rows for the selection's fresh trials, in any order."""
    if not session.is_past or session.is_inverted or not is_narrow(selection) or selection.scheme:
        return _ask(session, selection, query)
    return session.shared(_ReadAhead).rows(session, selection, query)


def _ask(session: Session, selection: Selection, query: Query) -> Rows:
    return session.tuples(query(Evidence([selection]).trials_sql(session)))


def _within(selection: Selection, batches: Set[str]) -> Selection:
    return attrs.evolve(selection, batches=sorted(batches))


class _ReadAhead:
    """Keeps the answers for batches that read the same at every moment: none is disputed."""

    def __init__(self, whole: Session) -> None:
        self._whole, self._lock = whole, threading.Lock()
        held = whole.snapshot.history.batches
        self._runs_of: dict[str, set[str | None]] = defaultdict(set)
        self._batches_of: dict[str | None, set[str]] = defaultdict(set)
        for batch, run in whole.tuples(
            "SELECT DISTINCT batch, run_id FROM internal.lines WHERE is_trial"
        ):
            self._runs_of[batch].add(run)
            self._batches_of[run].add(batch)
        disputed = whole.column("SELECT DISTINCT batch FROM internal.disputed")
        steady = [] if has_renames(whole) else self._runs_of.keys() - disputed
        self._steady = sorted((held[each] for each in steady), key=lambda each: each.received_at)
        self._places = {batch.id: place for place, batch in enumerate(self._steady)}
        self._kept: dict[tuple[str, str], dict[str, Rows]] = {}

    def rows(self, session: Session, selection: Selection, query: Query) -> Rows:
        where = dict(selection.where or {})
        if selection.batches:
            batches = session.batches.intersection(selection.batches) & self._runs_of.keys()
            sharable = batches
        else:
            named = where.pop("run_id")
            runs = {
                clean_name(str(each)) for each in ([named] if isinstance(named, str) else named)
            }
            batches = {each for run in runs for each in self._batches_of.get(run, ())}
            batches &= session.batches
            # In a batch with no other run, the run need not be part of the query.
            sharable = {each for each in batches if self._runs_of[each] <= runs}
        sharable = {each for each in sharable if each in self._places}
        rows = self._shared_rows(attrs.evolve(selection, where=where, batches=()), query, sharable)
        if rest := batches - sharable:
            rows += _ask(session, _within(selection, rest), query)
        return rows

    def _shared_rows(self, selection: Selection, query: Query, batches: set[str]) -> Rows:
        key = query("?"), repr(selection)
        with self._lock:
            kept = self._kept.pop(key, {})
            if wanted := batches - kept.keys():
                # Many a query is asked only once, such as one about a commit.
                wanted |= self._following(wanted) - kept.keys() if kept else set()
                # Another thread may be a few decisions behind.
                oldest = min(map(self._places.__getitem__, batches)) - _BATCHES_BEHIND
                kept = {each: rows for each, rows in kept.items() if self._places[each] >= oldest}
                kept |= {each: [] for each in wanted}
                for row in _ask(self._whole, _within(selection, wanted), query):
                    kept[row[0]].append(row)
            self._kept[key] = kept
            if len(self._kept) > _MOST_QUERIES_KEPT:
                del self._kept[next(iter(self._kept))]
        return [row for batch in batches for row in kept[batch]]

    def _following(self, batches: set[str]) -> set[str]:
        following, room = set(), _AHEAD_BYTES
        for batch in self._steady[max(map(self._places.__getitem__, batches)) + 1 :]:
            room -= batch.end - batch.start
            if room < 0:
                break
            following.add(batch.id)
        return following
