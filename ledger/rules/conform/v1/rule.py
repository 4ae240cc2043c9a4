"""The `conform` rule. Its question is the `run_id` and `part` of one pass through the suite."""

from datetime import datetime
from typing import Any, NamedTuple, get_args

import attrs

from ledger.decisions.policy import Policy
from ledger.decisions.rule import Finding, Judgement, Question, Rule
from ledger.errors import counted
from ledger.query.for_rules import Evidence, Session
from ledger.rules.conform.v1.suite import CASE_PREFIX, SCENARIOS, Tier


@attrs.frozen(kw_only=True)
class ConformPolicy(Policy):
    gate_tier: Tier = "P0"
    """Scenarios of a higher tier are reported, and do not decide."""


class Played(NamedTuple):
    id: str
    case_id: str
    outcome: str
    scores: dict[str, float]
    message: str | None
    harness: str
    isolation: str | None


def gather(
    session: Session, policy: ConformPolicy, question: Question, at: datetime
) -> tuple[Evidence, list[Played]]:
    chosen = {field: [question[field]] for field in ("run_id", "part")}
    evidence = Evidence([policy.selection(at, chosen)])
    rows = session.tuples(
        "SELECT id, case_id, outcome::VARCHAR, scores, message,"
        " concat_ws(' ', params['agent'], cli_version), labels['isolation']"
        f" FROM {evidence.trials_sql(session)} ORDER BY id"
    )
    return evidence, [Played(*row) for row in rows]


def judge(policy: ConformPolicy, played: list[Played], at: datetime) -> Judgement:
    findings = [
        _finding(name, [each for each in played if each.case_id == CASE_PREFIX + name])
        for name in SCENARIOS
    ]
    unmet = [each for each in findings if each.verdict != "fulfilled"]
    harness = ", ".join(sorted({each.harness for each in played}))
    tiers: dict[str, Any] = {}
    for tier in get_args(Tier):
        within = [each.verdict for each in findings if each.figures["tier"] == tier]
        fulfilled = within.count("fulfilled")
        tiers[tier] = {
            "verdict": _verdict(fulfilled == len(within)),
            "fulfilled": fulfilled,
            "scenarios": len(within),
            "gates": tier <= policy.gate_tier,
        }
    figures = {
        "harness": harness,
        "isolation": sorted({each.isolation for each in played if each.isolation}),
        "gate_tier": policy.gate_tier,
        "tiers": tiers,
    }
    return Judgement(
        _verdict(not any(tiers[each.figures["tier"]]["gates"] for each in unmet)),
        _summary(harness or "The harness", tiers),
        figures,
        sorted(findings, key=lambda each: each not in unmet),
    )


def _finding(name: str, trials: list[Played]) -> Finding:
    """Fulfilled only if it was played, and every trial of it shows every check as passed."""
    tier, checks = SCENARIOS[name]
    failed = [c for c in checks if not trials or any(t.scores.get(c) != 1 for t in trials)]
    unmet = [
        each
        for each in trials
        if each.outcome != "passed" or any(each.scores.get(check) != 1 for check in checks)
    ]
    if not trials:
        reason = "Not played."
    elif not unmet:
        reason = f"All {len(checks)} checks passed."
    elif unmet[0].outcome in ("ungradable", "skipped"):
        reason = f"Could not be played: {unmet[0].message or unmet[0].outcome}"
    else:
        reason = unmet[0].message or f"No pass is recorded for {', '.join(failed) or 'it'}."
    figures = {"tier": tier, "checks": len(checks), "failed_checks": failed}
    cites = [each.id for each in unmet + trials]
    return Finding(name, _verdict(bool(trials) and not unmet), reason, figures, cites)


def _verdict(is_met: bool) -> str:
    return "fulfilled" if is_met else "not_fulfilled"


def _summary(harness: str, tiers: dict[str, Any]) -> str:
    def tallies(gates: bool) -> str:
        return " and ".join(
            f"{each['fulfilled']} of {counted(each['scenarios'], f'{tier} scenario')}"
            for tier, each in tiers.items()
            if each["gates"] == gates
        )

    apart = f" Outside the gate: {tallies(False)}." if tallies(False) else ""
    return f"{harness} fulfils {tallies(True)}.{apart}"


RULE = Rule(name="conform", version=1, policy=ConformPolicy, gather=gather, judge=judge)
