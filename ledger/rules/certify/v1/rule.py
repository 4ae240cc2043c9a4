"""The `certify` rule."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import attrs

from ledger.decisions.policy import Policy
from ledger.decisions.rule import Finding, Judgement, Rule
from ledger.errors import counted
from ledger.query.for_rules import Metric
from ledger.rules.certify.v1.deviations import MISSING
from ledger.rules.certify.v1.facts import Facts, gather
from ledger.rules.certify.v1.independence import INVALID, NOTE
from ledger.rules.certify.v1.readout import Reading
from ledger.rules.certify.v1.requirements import verdict_of, weigh
from ledger.stats.wording import figure

_FEW_UNITS = 20


def judge(policy: Policy, facts: Facts, at: datetime) -> Judgement:
    objections, missing, notes = (
        [each for each in facts.findings if each.verdict == verdict]
        for verdict in (INVALID, MISSING, NOTE)
    )
    weighed: list[Finding] = []
    if objections:
        verdict, summary = INVALID, objections[0].reason
    elif missing:
        lacking = counted(sum(each.figures["trials"] for each in missing), "trial")
        summary = f"The registration lacks {lacking} of the {facts.registration.planned:,} planned."
        verdict = "insufficient"
    else:
        weighed = weigh(facts.registration.protocol, facts.readout)
        verdict = verdict_of(weighed)
        summary = weighed[0].reason if verdict == "insufficient" else summarise(facts, verdict)
        notes += notes_on(facts, verdict)
    figures = figures_of(facts, verdict)
    figures["reasons"] = sorted({each.subject for each in objections})
    return Judgement(verdict, summary, figures, objections + missing + weighed + notes)


def summarise(facts: Facts, verdict: str) -> str:
    pooled = facts.readout[0]
    said = (
        f"The challenger {'meets' if verdict == 'promote' else 'does not meet'} the registered"
        f" rules. Its {pooled.metric} is {figure(pooled.challenger)} against the stock arm's"
        f" {figure(pooled.stock)} over {counted(pooled.cases, 'sealed case')}."
    )
    if is_reversal(facts):
        said += f" Its edge of {figure(facts.selection[0].delta, '+')} in selection has reversed."
    return said


def figures_of(facts: Facts, verdict: str) -> dict[str, Any]:
    protocol = facts.registration.protocol
    pooled = facts.readout[0] if facts.readout else Reading(None, protocol.metric)
    return {name: value for name, value in pooled._asdict().items() if name != "group"} | {
        "lineage": protocol.lineage,
        "selection_delta": facts.selection[0].delta if facts.selection else None,
        "reversal": verdict in ("promote", "reject") and is_reversal(facts),
        "readout": [each._asdict() for each in facts.readout],
        "selection": [each._asdict() for each in facts.selection],
        "calibrations": facts.calibrations,
        "arms": facts.arms,
        "budget": [attrs.asdict(each) for each in facts.budget.allowances],
    }


def is_reversal(facts: Facts) -> bool:
    """By the primary metric, the challenger led in selection and trails on the sealed cases."""
    if not facts.selection:
        return False
    return gain(facts, facts.selection[0].delta) > 0 > gain(facts, facts.readout[0].delta)


def gain(facts: Facts, delta: float | None) -> float:
    metric, change = Metric.parse(facts.registration.protocol.metric), delta or 0
    return -change if metric.lower_is_better else change


def notes_on(facts: Facts, verdict: str) -> Iterator[Finding]:
    protocol, pooled = facts.registration.protocol, facts.readout[0]
    if facts.otherwise and (other := verdict_of(weigh(protocol, facts.otherwise))) != verdict:
        way = "were left out" if protocol.ungradable == "fail" else "counted as failures"
        reason = f"The verdict would be {other} if ungradable trials {way}."
        yield Finding("otherwise", NOTE, reason, {"verdict": other})
    if dropped := len(facts.registration.counted(facts.registration.cases)) - pooled.cases:
        reason = f"An arm has no {pooled.metric} on {counted(dropped, 'case')}, left out of both."
        yield Finding("no_value", NOTE, reason, {"cases": dropped})
    overs = {each.over for each in protocol.require if each.figure in ("low", "high")}
    units = [r.units for r in facts.readout if ("each_group" if r.group else "pooled") in overs]
    if min(units, default=_FEW_UNITS) < _FEW_UNITS:
        reason = (
            f"An interval rests on {counted(min(units), 'unit')}; under {_FEW_UNITS}, a bootstrap"
            " interval is too narrow."
        )
        yield Finding("few_units", NOTE, reason)
    for each in facts.calibrations:
        if None not in (each["value"], pooled.challenger) and (
            gain(facts, each["value"] - pooled.challenger) >= 0
        ):
            reason = (
                f"The constant rule {each['baseline']} scores {figure(each['value'])} on"
                f" {each['split']}, and the challenger does no better."
            )
            yield Finding("calibration", NOTE, reason)


RULE = Rule(name="certify", version=1, policy=Policy, gather=gather, judge=judge)
