"""Read the judged run round by round, and main's history through its baselines."""

from collections import defaultdict
from datetime import datetime
from itertools import groupby, takewhile
from typing import Any

from ledger.decisions.rule import Question
from ledger.query.for_rules import Evidence, Selection, Session, glob_matcher, literal
from ledger.records.signature import signature_id
from ledger.records.times import parse_time
from ledger.records.trial import DIRTY
from ledger.rules.gate.v1.entries import hand_entries
from ledger.rules.gate.v1.facts import Attempt
from ledger.rules.gate.v1.gather import as_text
from ledger.rules.gate.v2.baseline.derive import MainHistory, main_selection
from ledger.rules.gate.v2.baseline.encoding import Baseline
from ledger.rules.gate.v2.baseline.summarise import conflicts_in
from ledger.rules.gate.v2.baseline.summary import Summaries
from ledger.rules.gate.v2.policy import GatePolicy
from ledger.rules.gate.v2.rerun.facts import Facts, Leg, Result, Round
from ledger.rules.gate.v2.tallies import Tally, case_of, tallies_sql
from ledger.rules.gate.v2.trials import RUNNER, is_merge_queue, run_selection

Row = dict[str, Any]


def gather(
    session: Session, policy: GatePolicy, question: Question, at: datetime
) -> tuple[Evidence, Facts]:
    main = MainHistory(session, main_selection(policy), question.get("baselines", ()))
    selections = [run_selection(policy, question, at)]
    trials = Evidence(selections).trials_sql(session)
    rows = _tallies(session, policy, trials)
    runs, branches = {row["run"] for row in rows}, {row["branch"] for row in rows}
    is_main = glob_matcher(policy.branches)
    is_on_main = any(is_main(each) and not is_merge_queue(each) for each in branches)
    others = []
    if policy.max_drop and not is_on_main and (change := _same_change(policy, rows, at)):
        selections.append(change)
        others = _tallies(session, policy, Evidence([change]).trials_sql(session))
    conflicts: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for key, found in conflicts_in(session, trials).items():
        conflicts[key.leg] |= found
    other_rows = [row for row in others if row["run"] not in runs]
    by_hand = hand_entries(session)
    facts = Facts(
        legs=[
            Leg(
                name=name,
                rounds=_rounds([row for row in rows if row["leg"] == name]),
                of_other_runs=_runs([row for row in other_rows if row["leg"] == name]),
                conflicts=conflicts[name],
            )
            for name in sorted({row["leg"] for row in rows} | conflicts.keys())
        ],
        is_whole_run="leg" not in question,
        is_on_main=is_on_main,
        history=_history(main.baseline, runs, is_on_main, policy.selection(at)),
        by_hand=by_hand,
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
    commits, branches = ({row[name] for row in rows} for name in ("commit", "branch"))
    if len(commits) != 1 or "" in commits:
        return None
    return policy.selection(at, {"commit_sha": sorted(commits), "branch": sorted(branches)})


def _tallies(session: Session, policy: GatePolicy, trials: str) -> list[Row]:
    is_edited = f"ends_with(series_fingerprint, {literal(DIRTY)})"
    details = (
        ", list_sort(list_distinct(flatten(list(violations)))) AS violations,"
        " arg_min(id, concern, 3) AS ids, count(*) FILTER (outcome = 'skipped') AS skipped,"
        f" max({as_text(policy.tier_by)}) AS tier, max({as_text(policy.panel_by)}) AS kind,"
        " max(TRY_CAST(labels['panel_n'] AS INTEGER)) AS panel_trials,"
        " max(TRY_CAST(labels['panel_k'] AS INTEGER)) AS panel_passes,"
        " bool_and(failure_class IS NOT DISTINCT FROM 'error') AS is_error,"
        " coalesce(max(branch), '') AS branch,"
        f" coalesce(max(if({is_edited}, NULL, commit_sha)), '') AS commit"
    )
    return session.rows(tallies_sql(trials, details))


def _runs(rows: list[Row]) -> list[list[Round]]:
    runs = (list(group) for _, group in groupby(rows, key=lambda row: row["run"]))
    return [_rounds(run) for run in runs if all(row["commit"] for row in run)]


def _rounds(rows: list[Row]) -> list[Round]:
    rounds: dict[tuple[int, int], Round] = {}
    newest = max((row["attempt"] for row in rows), default=0)
    for row in rows:
        # A runner that crashed, and then was started again, speaks through the newer attempt.
        if row["case_id"] == RUNNER and row["attempt"] < newest:
            continue
        key, case = (row["attempt"], row["round"]), case_of(row["case_id"], row["subject"])
        results = rounds.setdefault(key, Round(*key, {})).results
        # Of two files that name no run and hold one case, a failure speaks.
        if case not in results or results[case].tally.has_passed:
            results[case] = _result(row)
    return [rounds[key] for key in sorted(rounds)]


def _result(row: Row) -> Result:
    counts = {name: row[name] for name in ("seats", "passed", "failed", "ungradable")}
    names = (
        "skipped",
        "violations",
        "message",
        "ids",
        "tier",
        "kind",
        "panel_trials",
        "panel_passes",
    )
    return Result(
        Tally(**counts, has_passed=row["has_passed"], signature=signature_id(row["message"])),
        Attempt(**counts, **{name: row[name] for name in names}, series="", retries=0),
        row["is_error"],
    )
