"""The verdict of the method `rerun`, as a pure function of its policy, the facts and the time."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import attrs

from ledger.decisions.rule import Finding, Judgement
from ledger.errors import counted
from ledger.query.for_rules import glob_matcher
from ledger.rules.gate.v2 import by_hand
from ledger.rules.gate.v2.baseline.summary import all_cases
from ledger.rules.gate.v2.conflicts import conflict_finding
from ledger.rules.gate.v2.policy import GatePolicy
from ledger.rules.gate.v2.rerun.absences import lost_legs
from ledger.rules.gate.v2.rerun.facts import Facts
from ledger.rules.gate.v2.rerun.leg import JudgedLeg
from ledger.rules.gate.v2.verdicts import VERDICTS

_URGENCY = list(VERDICTS.of_findings)
_NO_VERDICT_YET = ("undecided", "missing", "conflict", "insufficient")


def judge(policy: GatePolicy, facts: Facts, at: datetime) -> Judgement:
    legs = [JudgedLeg(policy, facts, leg, at) for leg in facts.legs]
    ids = {each.case.id for leg in legs for each in leg.cases}
    findings = [_in_leg(each, leg.name, len(legs)) for leg in legs for each in leg.findings]
    findings += [*_absent_legs(policy, facts, ids), *_conflicts_on_main(facts)]
    findings += _unmatched(policy, facts, ids, at)
    findings.sort(key=lambda each: (not each.figures["blocks"], _URGENCY.index(each.verdict)))
    blocking = Counter(each.verdict for each in findings if each.figures["blocks"])
    figures: dict[str, Any] = {
        "name": policy.name,
        "method": "rerun",
        "cases": sum(len(leg.cases) for leg in legs),
        "blocking": blocking.total(),
        "verdicts": dict(Counter(each.verdict for each in findings)),
        "rounds": max((leg.rounds_used for leg in legs), default=0),
        "on_main": facts.is_on_main,
        "main_runs": len({key.run for key in facts.history}),
    }
    cases = counted(figures["cases"], "case")
    listed = ", ".join(f"{count:,} {verdict}" for verdict, count in blocking.items())
    if blocking.keys() - set(_NO_VERDICT_YET):
        return Judgement("fail", f"Of {cases}: {listed}.", figures, findings)
    if wanting := [leg for leg in legs if leg.wanted.is_anything and leg.has_rounds_left]:
        figures["rerun"] = _rerun(wanting)
        wanted = figures["rerun"]
        what = "the whole suite" if wanted["whole"] else counted(len(wanted["cases"]), "case")
        summary = f"Run {what} again, as round {wanted['round']}, and ask once more."
    elif any(leg.wanted.is_anything for leg in legs):
        summary = f"The rounds that `max_rounds` allows are spent. Of {cases}: {listed}."
    elif blocking:
        summary = f"The run cannot be judged. Of {cases}: {listed}."
    elif not any(_is_graded(leg) for leg in legs):
        summary = "The run has no fresh, graded trial of a case that can block it."
    else:
        return Judgement("pass", f"Nothing in {cases} blocks the run.", figures, findings)
    return Judgement("insufficient", summary, figures, findings)


def _rerun(legs: list[JudgedLeg]) -> dict[str, Any]:
    wanted = {
        "cases": sorted({case_id for leg in legs for case_id in leg.wanted.cases}),
        "whole": any(leg.wanted.whole for leg in legs),
        "round": max(leg.rounds_used for leg in legs) + 1,
    }
    names = [leg.name for leg in legs if leg.name]
    return wanted | {"legs": names} if names else wanted


def _is_graded(leg: JudgedLeg) -> bool:
    return any(each.can_block and each.first.outcome in ("passed", "failed") for each in leg.cases)


def _in_leg(finding: Finding, leg: str, legs: int) -> Finding:
    if not leg:
        return finding
    reason = f"In {leg}: {finding.reason}" if legs > 1 else finding.reason
    return attrs.evolve(finding, reason=reason, figures={**finding.figures, "leg": leg})


def _absent_legs(policy: GatePolicy, facts: Facts, ids: set[str]) -> Iterator[Finding]:
    if facts.is_whole_run:
        for leg in lost_legs(policy, facts.history, {each.name for each in facts.legs}, ids):
            reason = (
                "Main's last runs had this leg, but this run has no trial of it. Run its job "
                "again. If it was removed on purpose, name it in `retired`."
            )
            yield Finding(f"(the leg {leg})", "missing", reason, {"blocks": True, "leg": leg})


def _conflicts_on_main(facts: Facts) -> Iterator[Finding]:
    conflicts = {
        case_id: trials
        for summary in facts.history.values()
        for case_id, trials in summary.conflicts.items()
    }
    for case_id in sorted(conflicts):
        yield conflict_finding(case_id, conflicts[case_id], is_in_run=False)


def _unmatched(policy: GatePolicy, facts: Facts, ids: set[str], at: datetime) -> list[Finding]:
    """An entry may be for a case outside the policy's selection, or in a leg yet to be seen."""
    is_selected = glob_matcher([policy.case or "*"])
    entries = [
        each
        for each in facts.by_hand.values()
        if each.expires_at and at < each.expires_at and is_selected(each.case_id)
    ]
    if not entries or policy.where or not facts.history:
        return []
    return by_hand.unmatched(entries, ids | {case.id for case in all_cases(facts.history.values())})
