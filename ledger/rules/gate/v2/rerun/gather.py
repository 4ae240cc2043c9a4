"""Read the judged run round by round, and main's history through its baselines."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby, takewhile
from typing import NamedTuple

import attrs

from ledger.decisions.rule import Question
from ledger.query.for_rules import (
    Evidence,
    Selection,
    Session,
    batchwise,
    glob_matcher,
    listed,
    literal,
    widened,
)
from ledger.records.times import parse_time
from ledger.records.trial import DIRTY
from ledger.rules.gate.v1.entries import hand_entries
from ledger.rules.gate.v1.facts import Attempt, Case
from ledger.rules.gate.v1.gather import as_text
from ledger.rules.gate.v2.baseline.derive import MainHistory, main_selection
from ledger.rules.gate.v2.baseline.encoding import Baseline
from ledger.rules.gate.v2.baseline.summarise import conflicts_in
from ledger.rules.gate.v2.baseline.summary import Summaries
from ledger.rules.gate.v2.policy import GatePolicy
from ledger.rules.gate.v2.rerun.facts import Facts, Leg, Result, Round
from ledger.rules.gate.v2.tallies import SUBJECT_JSON, Try, case_of, tally_of
from ledger.rules.gate.v2.trials import LEG, ROUND, RUN, RUNNER, is_merge_queue, run_selection


class Row(NamedTuple):
    """One case in one round."""

    run: str
    leg: str
    attempt: int
    round: int
    case: Case
    branch: str
    commit: str
    result: Result


class _Notes(NamedTuple):
    """What a trial of the judged run says beside its result."""

    tier: str
    kind: str
    panel_trials: int | None
    panel_passes: int | None
    is_error: bool
    branch: str
    commit: str


def gather(
    session: Session, policy: GatePolicy, question: Question, at: datetime
) -> tuple[Evidence, Facts]:
    main = MainHistory(session, main_selection(policy), question.get("baselines", ()))
    selections = [run_selection(policy, question, at)]
    rows = _tallies(session, policy, selections[0])
    if policy.case or policy.where:
        # A runner that failed is no case of the suite, and no choice of cases may hide it.
        of_runner = attrs.evolve(policy, case=RUNNER, where={})
        selections.append(run_selection(of_runner, question, at))
        rows = [row for row in rows if row.case.id != RUNNER]
        rows += _tallies(session, policy, selections[1])
    runs, branches = {row.run for row in rows}, {row.branch for row in rows}
    is_main = glob_matcher(policy.branches)
    is_on_main = any(is_main(each) and not is_merge_queue(each) for each in branches)
    others = []
    if policy.max_drop and not is_on_main and (change := _same_change(policy, rows, at)):
        selections.append(change)
        others = _tallies(session, policy, change)
    conflicts: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for key, found in conflicts_in(session, selections[0]).items():
        conflicts[key.leg] |= found
    other_rows = [row for row in others if row.run not in runs]
    by_hand = hand_entries(widened(session))
    facts = Facts(
        legs=[
            Leg(
                name=name,
                rounds=_rounds([row for row in rows if row.leg == name]),
                of_other_runs=_runs([row for row in other_rows if row.leg == name]),
                conflicts=conflicts[name],
            )
            for name in sorted({row.leg for row in rows} | conflicts.keys())
        ],
        is_whole_run="leg" not in question,
        is_on_main=is_on_main,
        history=_history(main.baseline, runs, is_on_main, policy.selection(at)),
        by_hand=by_hand,
        main=main,
    )
    records = [*main.evidence.records, *(each.id for each in by_hand.values())]
    return Evidence([*main.evidence.trials, *selections], records), facts


def _history(baseline: Baseline, runs: set[str], is_on_main: bool, within: Selection) -> Summaries:
    """A run is never its own history. On main, the runs after it are none either."""
    keys = list(baseline.summaries)
    if is_on_main:
        keys = list(takewhile(lambda key: key.run not in runs, keys))
    return {
        key: summary
        for key in keys
        if key.run not in runs and key.run not in baseline.blocked
        if (summary := baseline.summaries[key]).cases or summary.conflicts
        if not within.since or parse_time(summary.timing.believed) >= parse_time(within.since)
    }


def _same_change(policy: GatePolicy, rows: list[Row], at: datetime) -> Selection | None:
    """Every run of this commit on this branch, so that asking again adds to the evidence."""
    commits, branches = {row.commit for row in rows}, {row.branch for row in rows}
    if len(commits) != 1 or "" in commits:
        return None
    return policy.selection(at, {"commit_sha": sorted(commits), "branch": sorted(branches)})


def _tallies(session: Session, policy: GatePolicy, selection: Selection) -> list[Row]:
    """How each case did in each round of each attempt of each leg of each run, in that order."""
    is_edited = f"ends_with(series_fingerprint, {literal(DIRTY)})"
    columns = (
        f"batch, {RUN}, {LEG}, attempt, {ROUND}, case_id, {SUBJECT_JSON}, {listed(Try._fields)},"
        f" {as_text(policy.tier_by)}, {as_text(policy.panel_by)},"
        " TRY_CAST(labels['panel_n'] AS INTEGER), TRY_CAST(labels['panel_k'] AS INTEGER),"
        " failure_class IS NOT DISTINCT FROM 'error', coalesce(branch, ''),"
        f" coalesce(if({is_edited}, NULL, commit_sha), '')"
    )
    found = defaultdict(list)
    for row in batchwise(session, selection, lambda trials: f"SELECT {columns} FROM {trials}"):
        found[row[1:7]].append((Try._make(row[7:13]), _Notes._make(row[13:])))
    rows = []
    for place in sorted(found):
        run, leg, attempt, number, case_id, subject = place
        tries, notes = zip(*found[place], strict=True)
        case, noted = case_of(case_id, subject), _joined(notes)
        result = _result(sorted(tries, key=Try.concern), noted)
        rows.append(Row(run, leg, attempt, number, case, noted.branch, noted.commit, result))
    return rows


def _joined(notes: Sequence[_Notes]) -> _Notes:
    """The greatest of each field. It is an error only if every trial was."""
    if len(notes) == 1:
        return notes[0]
    fields = zip(*notes, strict=True)
    greatest = (max((each for each in field if each is not None), default=None) for field in fields)
    return _Notes._make(greatest)._replace(is_error=all(each.is_error for each in notes))


def _runs(rows: list[Row]) -> list[list[Round]]:
    runs = (list(group) for _, group in groupby(rows, key=lambda row: row.run))
    return [_rounds(run) for run in runs if all(row.commit for row in run)]


def _rounds(rows: list[Row]) -> list[Round]:
    rounds: dict[tuple[int, int], Round] = {}
    newest = max((row.attempt for row in rows), default=0)
    for row in rows:
        # A runner that crashed, and then was started again, speaks through the newer attempt.
        if row.case.id == RUNNER and row.attempt < newest:
            continue
        key, case = (row.attempt, row.round), row.case
        results = rounds.setdefault(key, Round(*key, {})).results
        # Of two files that name no run and hold one case, a failure speaks.
        if case not in results or results[case].tally.has_passed:
            results[case] = row.result
    return [rounds[key] for key in sorted(rounds)]


def _result(tries: Sequence[Try], noted: _Notes) -> Result:
    """`tries` has the most telling first."""
    tally = tally_of(tries)
    details = Attempt(
        seats=tally.seats,
        passed=tally.passed,
        failed=tally.failed,
        ungradable=tally.ungradable,
        skipped=len(tries) - tally.passed - tally.failed - tally.ungradable,
        violations=sorted({name for each in tries for name in each.violations}),
        message=tries[0].message,
        ids=[each.id for each in tries[:3]],
        tier=noted.tier,
        kind=noted.kind,
        panel_trials=noted.panel_trials,
        panel_passes=noted.panel_passes,
        series="",
        retries=0,
    )
    return Result(tally, details, noted.is_error)
