"""The `compare` rule."""

from datetime import datetime
from typing import Any

import attrs

from ledger.decisions.rule import Judgement, Rule
from ledger.errors import counted
from ledger.rules.compare.v1 import findings
from ledger.rules.compare.v1.comparison import Comparison, compare, fewest_units
from ledger.rules.compare.v1.facts import Facts, gather
from ledger.rules.compare.v1.policy import ComparePolicy
from ledger.rules.compare.v1.units import units_of
from ledger.rules.compare.v1.wording import difference, more_cases, what_it_takes
from ledger.stats.paired import values
from ledger.stats.wording import figure


def judge(policy: ComparePolicy, facts: Facts, at: datetime) -> Judgement:
    cases, metric = facts.pairing.cases, facts.metrics[0]
    comparison = compare(cases, metric, alpha=policy.alpha, margin=policy.margin)
    more = more_cases(comparison, len(cases))
    summary = summarise(policy, facts, comparison, more) if cases else why_nothing_paired(facts)
    return judgement_of(policy, facts, comparison, summary)


def judgement_of(
    policy: ComparePolicy, facts: Facts, comparison: Comparison, summary: str
) -> Judgement:
    cases, metric = facts.pairing.cases, facts.metrics[0]
    figures = attrs.asdict(comparison, filter=attrs.filters.exclude("verdict", "units_needed")) | {
        "metric": metric.name,
        "lower_is_better": metric.lower_is_better,
        "cases": len(cases),
        "more_cases": more_cases(comparison, len(cases)),
        "improved": len(facts.improved),
        "regressed": len(facts.regressed),
        "beside": other_metrics(facts),
        "left_out": findings.left_out(policy, facts),
        "arms": [arm.figures() for arm in facts.arms],
    }
    said = [*findings.notes(policy, facts), *findings.moves(facts), *findings.dropped_cases(facts)]
    return Judgement(comparison.verdict, summary, figures, said)


def other_metrics(facts: Facts) -> list[dict[str, Any]]:
    rows = []
    for place, metric in enumerate(facts.metrics[1:], 1):
        before = after = delta = None
        if units := units_of(facts.pairing.cases, metric, place):
            before, after = values(units)
            delta = round(after - before, 11)
        row = {"metric": metric.name, "baseline": before, "challenger": after, "delta": delta}
        rows.append(row)
    return rows


def summarise(policy: ComparePolicy, facts: Facts, comparison: Comparison, more: int | None) -> str:
    before, after = (arm.title for arm in facts.arms)
    over = extent(policy, facts, comparison)
    measured = f"{policy.metric} differs by {difference(comparison, policy.alpha)} over {over}."
    if comparison.verdict in ("better", "worse"):
        return f"{after} is {comparison.verdict} than {before}: {measured}"
    if comparison.verdict == "no_difference":
        return f"{after} is within ±{figure(comparison.margin)} of {before}: {measured}"
    if comparison.units < (fewest := fewest_units(policy.alpha)):
        measured += f" No verdict is possible with fewer than {fewest}."
    return f"{after} cannot yet be told from {before}: {measured}{what_it_takes(more)}"


def extent(policy: ComparePolicy, facts: Facts, comparison: Comparison) -> str:
    cases = counted(len(facts.pairing.cases), "case")
    return f"{cases} in {counted(comparison.units, 'cluster')}" if policy.cluster else cases


def why_nothing_paired(facts: Facts) -> str:
    pairing, metric = facts.pairing, facts.metrics[0]
    if idle := [arm.title for arm in facts.arms if not arm.trials]:
        return f"All trials of {idle[0]} are cached, retries or skipped, so none is evidence."
    if pairing.changed_identity:
        return (
            "No case has the same identity in both arms. If that change is what you are"
            " comparing, pass --any-identity."
        )
    if pairing.without_value:
        needs = f"{counted(metric.k, 'graded trial')}" if metric.k else f"a value of {metric.name}"
        return f"No case has {needs} in both arms."
    return "The arms have no case in common."


RULE = Rule(
    name="compare",
    version=1,
    policy=ComparePolicy,
    gather=gather,
    judge=judge,
    is_routine=lambda finding: finding.verdict != findings.NOTE,
)
