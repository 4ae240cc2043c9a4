"""The gate's verdict, as a pure function of its policy, the facts and the time."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime
from typing import Any

from ledger.decisions.rule import Finding, Judgement
from ledger.errors import counted
from ledger.rules.gate.v1 import drift, quarantine
from ledger.rules.gate.v1.facts import Case, Facts, Series
from ledger.rules.gate.v1.findings import JudgedCase
from ledger.rules.gate.v1.health import Health, assess
from ledger.rules.gate.v1.panel import Result, grade
from ledger.rules.gate.v1.policy import GatePolicy
from ledger.rules.gate.v1.verdicts import VERDICTS

_BY_URGENCY = list(VERDICTS.of_findings)
_ABSENT = Result(
    "incomplete",
    "Recent runs on main had it, but this run has no fresh trial of it. If it was removed on "
    "purpose, name it in `retired`.",
)


def judge(policy: GatePolicy, facts: Facts, at: datetime) -> Judgement:
    return judgement(policy, facts, judge_cases(policy, facts, at))


def judgement(policy: GatePolicy, facts: Facts, judged: list[JudgedCase]) -> Judgement:
    findings = sorted((each.finding() for each in judged), key=urgency)
    due = [each for each in judged if each.result]
    verdicts = Counter(each.verdict for each in findings)
    figures = {
        "name": policy.name,
        "cases": len(due),
        "qualified": sum(not each.trials_needed for each in due),
        "blocking": sum(each.figures["blocks"] for each in findings),
        "verdicts": dict(verdicts),
        "tiers": tier_figures(due),
    }
    return Judgement(*run_verdict(policy, facts, due), figures, findings)


def is_routine(finding: Finding) -> bool:
    """The next decision needs every entry of the quarantine list; the rest can be derived."""
    return "quarantine" not in finding.figures


def judge_cases(
    policy: GatePolicy,
    facts: Facts,
    at: datetime,
    health_of: Callable[[GatePolicy, Series], Health] = assess,
) -> list[JudgedCase]:
    run, history = facts.run, facts.history
    results = {case: grade(policy, attempts) for case, attempts in run.items()}
    results |= dict.fromkeys(facts.missing, _ABSENT)
    for case in facts.newly_skipped:
        seats = run[case][-1].skipped
        words = f"{results[case].words} Recent runs on main ran it."
        results[case] = results[case]._replace(words=words, seats=seats, ungraded=seats)
    tiers = {case: attempts[-1].tier for case, attempts in run.items()}
    tiers |= {case: expected.tier for case, expected in facts.missing.items()}
    health = {
        case: health_of(policy, history[case][-1]) if case in history else Health()
        for case in sorted(results.keys() | facts.carried.keys())
    }
    entries = quarantine.draw_up(policy, facts, health, tiers, at)
    alarms = drift.alarms(policy.drift, {case: history[case] for case in history.keys() & run})
    return [
        JudgedCase(
            policy=policy,
            case=case,
            tier=tiers.get(case, ""),
            result=results.get(case),
            run_trials=run_trials_of(facts, case),
            history=history.get(case, []),
            series=series_of(facts, case),
            health=health[case],
            entry=entries.get(case),
            alarm=alarms.get(case),
        )
        for case in health
        if case in results or case in entries
    ]


def run_trials_of(facts: Facts, case: Case) -> list[str]:
    if case in facts.missing:
        return [facts.missing[case].last_trial]
    newest_first = facts.run.get(case, [])[::-1]
    attempts = sorted(newest_first, key=lambda each: not each.violations)
    return [trial for attempt in attempts for trial in attempt.ids]


def series_of(facts: Facts, case: Case) -> Series | None:
    series = facts.history.get(case, [])
    if case in facts.run:
        series = [each for each in series if each.id == facts.run[case][-1].series]
    return series[-1] if series else None


def run_verdict(policy: GatePolicy, facts: Facts, due: list[JudgedCase]) -> tuple[str, str]:
    blocking = Counter(each.verdict for each in due if each.blocks)
    listed = ", ".join(f"{blocking[each]:,} {each}" for each in _BY_URGENCY if blocking[each])
    cases = counted(len(due), "case")
    if blocking.keys() - {"missing"}:
        return "fail", f"Of {cases}: {listed}."
    if blocking:
        return "insufficient", f"The run is incomplete. Of {cases}: {listed}."
    results = [each.result for each in due if each.result and policy.blocks(each.tier)]
    seats, ungraded = sum(each.seats for each in results), sum(each.ungraded for each in results)
    if seats and ungraded / seats > policy.max_ungradable:
        share = f"{ungraded:,} of {counted(seats, 'trial')}"
        skipped = ", or are newly skipped" if facts.newly_skipped else ""
        return "insufficient", f"{share} could not be graded{skipped}."
    if not any(each.outcome in ("passed", "failed") for each in results):
        return "insufficient", "The run has no fresh, graded trial of a case that can block it."
    if policy.require_history and (needed := policy.min_trials - longest_history(facts)) > 0:
        return "insufficient", (
            f"Nothing blocks the run, but none of its cases has qualified on main yet: that takes "
            f"{counted(needed, 'more trial')}. `require_history = false` lets such a run pass."
        )
    return "pass", f"Nothing in {cases} blocks the run."


def longest_history(facts: Facts) -> int:
    """Any series of the run's cases will do, or no change of model could ever be merged."""
    ids = {case.id for case in facts.run}
    histories = (series for case, series in facts.history.items() if case.id in ids)
    return max((each.trials for series in histories for each in series), default=0)


def tier_figures(due: list[JudgedCase]) -> list[dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = {}
    for each in due:
        empty = {"tier": each.tier, "cases": 0, "qualified": 0, "trials_needed": 0}
        row = rows.setdefault(each.tier, empty | {"blocks": each.policy.blocks(each.tier)})
        row["cases"] += 1
        row["qualified"] += not each.trials_needed
        row["trials_needed"] += each.trials_needed
    return [rows[tier] for tier in sorted(rows)]


def urgency(finding: Finding) -> tuple[bool, int]:
    return not finding.figures["blocks"], _BY_URGENCY.index(finding.verdict)
