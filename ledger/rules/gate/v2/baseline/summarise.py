"""Summarise runs from their trials."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import attrs

from ledger.query.for_rules import (
    IN_CONFLICT,
    Selection,
    Session,
    batchwise,
    listed,
    statement,
)
from ledger.records.trial import SUBJECT
from ledger.rules.gate.v1.facts import Case
from ledger.rules.gate.v2.baseline.summary import RunLeg, Summaries, Summary
from ledger.rules.gate.v2.order import timing
from ledger.rules.gate.v2.tallies import SUBJECT_JSON, Tally, Try, case_of, tally_of
from ledger.rules.gate.v2.trials import LEG, ROUND, RUN

# This bounds the memory that a first baseline takes.
_RUNS_AT_ONCE = 20
_FIRST_ROUND = (1, 1)


class _Alike(NamedTuple):
    """Trials of one leg of one run that differ only in their case."""

    round: tuple[int, int]
    """The attempt, and the round within it."""
    tried: Try
    cases: list[Case]


def outlines(
    session: Session, main: Selection, latest: Mapping[str, str]
) -> Iterator[tuple[RunLeg, Summary]]:
    """What each batch of `latest` holds of each run: a summary without its cases.

    Trials that do not count are here too, since a conflict changes what its run had shown.
    """
    selection, query = _within(main, latest), partial(_sql, "pieces")
    for uncounted in (False, True):
        pieces = batchwise(session, selection, query, uncounted=uncounted)
        for batch, run, leg, system, stated, line, branch, commit in sorted(pieces):
            when = timing(run, system, stated, line, latest[batch])
            outline = Summary(batches=frozenset([batch]), timing=when, branch=branch, commit=commit)
            yield RunLeg(run, leg), outline


def filled(session: Session, main: Selection, outlined: Mapping[RunLeg, Summary]) -> Summaries:
    """The same summaries, with their cases read from their batches."""
    summaries, runs = dict(outlined), list(dict.fromkeys(key.run for key in outlined))
    # Runs differ little, so each case and each set of them is held once.
    case_named, sets = cache(case_of), dict[frozenset[Case], frozenset[Case]]()
    for start in range(0, len(runs), _RUNS_AT_ONCE):
        some = set(runs[start : start + _RUNS_AT_ONCE])
        keys = [key for key in outlined if key.run in some]
        selection = _within(main, {batch for key in keys for batch in outlined[key].batches})
        conflicts = conflicts_in(session, selection)
        groups: dict[tuple[str, str], list[_Alike]] = {key: [] for key in keys}
        for row in batchwise(session, selection, partial(_sql, "alike")):
            _, run, leg, attempt, number, subject, case_ids, *tried = row
            if (run, leg) in groups:
                cases = list(map(case_named, case_ids, repeat(subject)))
                groups[run, leg].append(_Alike((attempt, number), Try(*tried), cases))
        for key in keys:
            ran, (troubles, cleared) = _first_cases(groups[key]), _troubles(groups[key])
            summaries[key] = attrs.evolve(
                outlined[key],
                cases=sets.setdefault(ran, ran),
                troubles=troubles,
                cleared=cleared,
                conflicts=conflicts.get(key, {}),
            )
    return summaries


def conflicts_in(session: Session, selection: Selection) -> dict[RunLeg, dict[str, list[str]]]:
    """The ids of the trials in conflict, by run, leg and case."""

    def query(trials: str) -> str:
        return f"SELECT batch, {RUN}, {LEG}, case_id, id FROM {trials} WHERE {IN_CONFLICT}"

    rows = batchwise(session, selection, query, uncounted=True)
    found: dict[RunLeg, dict[str, list[str]]] = defaultdict(dict)
    for run, leg, case_id, trial_id in sorted(row[1:] for row in rows):
        found[RunLeg(run, leg)].setdefault(case_id, []).append(trial_id)
    return dict(found)


def _first_cases(groups: Sequence[_Alike]) -> frozenset[Case]:
    first = (each for each in groups if each.round == _FIRST_ROUND)
    return frozenset[Case]().union(
        *(each.cases for each in first if each.tried.outcome != "skipped")
    )


def _troubles(groups: Sequence[_Alike]) -> tuple[dict[Case, Tally], set[Case]]:
    """The cases that did not pass every try of the first round, and those cleared since."""
    troubled = {
        case
        for each in groups
        if each.round == _FIRST_ROUND and each.tried.outcome in ("failed", "ungradable")
        for case in each.cases
    }
    tries = defaultdict(list)
    for each in groups:
        for case in filter(troubled.__contains__, each.cases):
            tries[each.round, case].append(each.tried)
    troubles, cleared = {}, set()
    for its_round, case in sorted(tries):
        tally = tally_of(tries[its_round, case])
        if its_round == _FIRST_ROUND:
            troubles[case] = tally
        elif tally.has_passed:
            cleared.add(case)
        elif tally.failed:
            cleared.discard(case)
    return troubles, cleared


def _within(main: Selection, batches: Collection[str]) -> Selection:
    return attrs.evolve(main, batches=sorted(batches))


def _sql(name: str, trials: str) -> str:
    return statement(
        name,
        Path(__file__).parent,
        trials=trials,
        run=RUN,
        leg=LEG,
        round=ROUND,
        subject=SUBJECT_JSON,
        subject_fields=listed(SUBJECT),
    )
