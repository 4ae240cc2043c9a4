"""Queries that answer for each batch on its own, and so can be shared between replays.

Planning a query costs more than reading a run. Decisions are replayed in order, and each reads much
the same batches as the last, so one query serves many if it reads ahead.
"""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Set
from datetime import datetime
from typing import Any

import attrs

from ledger.query.amendments import amended_batches, widened
from ledger.query.rekeying import name_changes
from ledger.query.selection import Selection, parse_since
from ledger.query.session import Session
from ledger.records.values import clean_name

Rows = list[tuple[Any, ...]]
Query = Callable[[str], str]
"""Given SQL for some trials, a query whose every row is about one batch, which it names first."""

_AHEAD_BYTES = 2**23
# More than it takes one gate to summarise every run again, so that the next need not ask.
_REQUESTS_REMEMBERED = 16
_MOST_QUERIES_KEPT = 64
# Under a rename, these follow from a case's trials in every batch.
_IDENTITY_COLUMNS = ("series_identity", "series_id")


def is_narrow(selection: Selection) -> bool:
    """Whether it names its batches or its runs."""
    return bool(selection.batches) or "run_id" in (selection.where or {})


def batchwise(
    session: Session, selection: Selection, query: Query, *, uncounted: bool = False
) -> Rows:
    """The query's rows for the selection's fresh trials, in any order.

    With `uncounted`, the trials are those that are retracted or in conflict.
    """
    wide = widened(session)
    if uncounted and not _may_have_uncounted(wide, selection):
        return []
    if not session.is_past or not is_narrow(selection) or _reads_other_batches(selection, query):
        reader = session.uncounted if uncounted else session
        return reader.tuples(_sql(session, selection, query)) if reader else []
    shared = session.shared(_ReadAhead)
    batches = shared.batches_of(selection) & session.batches
    amended, rows = batches & amended_batches(session), Rows()
    if amended and (reader := wide.uncounted if uncounted else wide):
        rows += reader.remembered(_sql(wide, _within(selection, amended), query))
    if not uncounted and (plain := batches - amended):
        rows += shared.rows(wide, selection, query, plain)
    return rows


def _may_have_uncounted(session: Session, selection: Selection) -> bool:
    """Most of a store has none, and then no query need be planned."""
    places = session.uncounted_places
    if selection.batches:
        return not set(selection.batches).isdisjoint(batch for batch, _ in places)
    if is_narrow(selection):
        return not _runs(selection).isdisjoint(run for _, run in places)
    return bool(places)


def _reads_other_batches(selection: Selection, query: Query) -> bool:
    asked = " ".join([query(""), *(selection.where or ())])
    names_identities = any(column in asked for column in _IDENTITY_COLUMNS)
    return names_identities or selection.scheme is not None or selection.grader is not None


def _sql(session: Session, selection: Selection, query: Query) -> str:
    trials = selection.sql(session, joins_series=_reads_other_batches(selection, query))
    return query(f"(FROM {trials} WHERE NOT cached)")


def _within(selection: Selection, batches: Set[str]) -> Selection:
    return attrs.evolve(selection, batches=sorted(batches))


def _runs(selection: Selection) -> set[str | None]:
    named = (selection.where or {})["run_id"]
    return {clean_name(str(each)) for each in ([named] if isinstance(named, str) else named)}


@attrs.define
class _Answers:
    """What one query gave."""

    rows: dict[str, Rows] = attrs.field(factory=dict)
    """By batch."""
    oldest_asked: deque[int] = attrs.field(factory=lambda: deque(maxlen=_REQUESTS_REMEMBERED))
    """For each recent request, the place of its oldest batch. What lies before all is dropped."""


class _ReadAhead:
    """Keeps the answers for batches that are not amended, and so read alike but for renames."""

    def __init__(self, whole: Session) -> None:
        self._lock = threading.Lock()
        self._runs_in: dict[str, set[str | None]] = {}
        self._began: dict[str, datetime] = {}
        self._batches_of: dict[str | None, set[str]] = defaultdict(set)
        for batch, runs, began in whole.tuples(
            "SELECT batch, list(DISTINCT run_id), min(coalesce(started_at, received_at))"
            " FROM internal.lines WHERE is_trial GROUP BY batch"
        ):
            self._runs_in[batch], self._began[batch] = set(runs), began
            for run in runs:
                self._batches_of[run].add(batch)
        held = whole.snapshot.history.batches
        plain = (held[each] for each in self._runs_in.keys() - amended_batches(whole))
        self._in_order = sorted(plain, key=lambda each: each.received_at)
        self._places = {batch.id: place for place, batch in enumerate(self._in_order)}
        self._kept: dict[object, _Answers] = {}

    def batches_of(self, selection: Selection) -> set[str]:
        """The batches of the whole store that may hold a trial of a narrow selection."""
        if selection.batches:
            return self._runs_in.keys() & selection.batches
        return {batch for run in _runs(selection) for batch in self._batches_of.get(run, ())}

    def rows(self, wide: Session, selection: Selection, query: Query, batches: set[str]) -> Rows:
        selection = self._loosened(selection, batches)
        key = query("?"), repr(selection), name_changes(wide)
        with self._lock:
            answers = self._kept.pop(key, _Answers())
            answers.oldest_asked.append(min(self._places[each] for each in batches))
            if wanted := batches - answers.rows.keys():
                self._fetch(wide, selection, query, wanted, answers)
            self._kept[key] = answers
            if len(self._kept) > _MOST_QUERIES_KEPT:
                del self._kept[next(iter(self._kept))]
            return [row for batch in batches for row in answers.rows[batch]]

    def _fetch(
        self, wide: Session, selection: Selection, query: Query, wanted: set[str], answers: _Answers
    ) -> None:
        kept, oldest = answers.rows, min(answers.oldest_asked)
        # Many a query is asked only once, such as one about a commit.
        if kept:
            wanted = wanted | (self._following(wanted) - kept.keys())
        answers.rows = {each: kept[each] for each in kept if self._places[each] >= oldest}
        answers.rows |= {each: [] for each in wanted}
        for row in wide.tuples(_sql(wide, _within(selection, wanted), query)):
            answers.rows[row[0]].append(row)

    def _loosened(self, selection: Selection, batches: set[str]) -> Selection:
        """Without the runs and the time, which differ for each decision, if all trials fit them."""
        where, since = dict(selection.where or {}), selection.since
        if "run_id" in where and all(self._runs_in[each] <= _runs(selection) for each in batches):
            del where["run_id"]
        began = min(self._began[each] for each in batches)
        if since and parse_since(since).replace(tzinfo=None) <= began:
            since = None
        return attrs.evolve(selection, where=where, since=since, batches=())

    def _following(self, batches: set[str]) -> set[str]:
        following, room = set(), _AHEAD_BYTES
        for batch in self._in_order[max(self._places[each] for each in batches) + 1 :]:
            room -= batch.end - batch.start
            if room < 0:
                break
            following.add(batch.id)
        return following
