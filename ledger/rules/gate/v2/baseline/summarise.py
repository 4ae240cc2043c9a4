"""Summarise runs from their trials."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import attrs

from ledger.query.for_rules import IN_CONFLICT, Evidence, Selection, Session, listed, statement
from ledger.records.signature import signature_id
from ledger.records.trial import SUBJECT
from ledger.rules.gate.v1.facts import Case
from ledger.rules.gate.v2.baseline.summary import RunLeg, Summaries, Summary
from ledger.rules.gate.v2.order import timing
from ledger.rules.gate.v2.tallies import SUBJECT_JSON, Tally, case_of, tallies_sql
from ledger.rules.gate.v2.trials import LEG, ROUND, RUN


def outlines(
    session: Session, main: Selection, latest: Mapping[str, str]
) -> Iterator[tuple[RunLeg, Summary]]:
    """What each batch of `latest` holds of each run: a summary without its cases.

    Trials that do not count are here too, since a conflict changes what its run had shown.
    """
    query = _sql("pieces", _trials(session, main, latest))
    for reader in filter(None, [session, session.uncounted]):
        for run, leg, batch, system, stated, line, branch, commit in reader.tuples(query):
            when = timing(run, system, stated, line, latest[batch])
            outline = Summary(batches=frozenset([batch]), timing=when, branch=branch, commit=commit)
            yield RunLeg(run, leg), outline


def filled(session: Session, main: Selection, outlined: Mapping[RunLeg, Summary]) -> Summaries:
    """The same summaries, with their cases read from their batches."""
    trials = _trials(session, main, {batch for each in outlined.values() for batch in each.batches})
    cases, (troubles, cleared) = _case_sets(session, trials), _troubles(session, trials)
    conflicts = conflicts_in(session, trials)
    return {
        key: attrs.evolve(
            outline,
            cases=cases.get(key, frozenset()),
            troubles=troubles[key],
            cleared=cleared[key],
            conflicts=conflicts.get(key, {}),
        )
        for key, outline in outlined.items()
    }


def conflicts_in(session: Session, trials: str) -> dict[RunLeg, dict[str, list[str]]]:
    """The ids of the trials in conflict, by run, leg and case."""
    found: dict[RunLeg, dict[str, list[str]]] = defaultdict(dict)
    if session.uncounted:
        for run, leg, case_id, ids in session.uncounted.tuples(
            f"SELECT {RUN}, {LEG}, case_id, list(id ORDER BY id) FROM {trials}"
            f" WHERE {IN_CONFLICT} GROUP BY ALL ORDER BY ALL"
        ):
            found[RunLeg(run, leg)][case_id] = ids
    return dict(found)


def _case_sets(session: Session, trials: str) -> dict[RunLeg, frozenset[Case]]:
    found, known = dict[RunLeg, frozenset[Case]](), dict[Case, Case]()
    for legs, ids, subjects in session.stream(_sql("case_sets", trials), size=1):
        # Sets differ little from run to run, so each case is held once.
        cases = frozenset(known.setdefault(each, each) for each in map(case_of, ids, subjects))
        found |= dict.fromkeys(map(RunLeg._make, legs), cases)
    return found


def _troubles(
    session: Session, trials: str
) -> tuple[dict[RunLeg, dict[Case, Tally]], dict[RunLeg, set[Case]]]:
    key = f"({RUN}, case_id)"
    troubled = f"SELECT {key} FROM {trials} WHERE outcome IN ('failed', 'ungradable')"
    query = tallies_sql(f"(FROM {trials} WHERE {key} IN ({troubled}))")
    troubles: dict[RunLeg, dict[Case, Tally]] = defaultdict(dict)
    cleared = defaultdict(set)
    for run, leg, attempt, number, case_id, subject, *counts, message in session.tuples(query):
        tally = Tally._make([*counts, signature_id(message)])
        place, case = RunLeg(run, leg), case_of(case_id, subject)
        if (attempt, number) == (1, 1):
            if tally.failed or tally.ungradable:
                troubles[place][case] = tally
        elif tally.has_passed and case in troubles[place]:
            cleared[place].add(case)
        elif tally.failed:
            cleared[place].discard(case)
    return troubles, cleared


def _trials(session: Session, main: Selection, batches: Collection[str]) -> str:
    return Evidence([attrs.evolve(main, batches=sorted(batches))]).trials_sql(session)


def _sql(name: str, trials: str) -> str:
    return statement(
        name,
        Path(__file__).parent,
        trials=trials,
        run=RUN,
        leg=LEG,
        round=ROUND,
        subject=SUBJECT_JSON,
        any_subject=listed(SUBJECT, "any_value({0}) AS {0}"),
    )
