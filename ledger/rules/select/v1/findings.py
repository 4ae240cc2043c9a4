"""A candidate's placing, in figures and in words."""

from collections.abc import Iterator
from math import fsum
from typing import Any, NamedTuple

from ledger.decisions.rule import Finding
from ledger.errors import counted, suggestion
from ledger.records.amounts import spell_amount
from ledger.rules.select.v1.eligibility import Ineligibility
from ledger.rules.select.v1.facts import Candidate
from ledger.rules.select.v1.policy import SelectPolicy
from ledger.rules.select.v1.scoring import Score
from ledger.stats.wording import figure


class Scored(NamedTuple):
    candidate: Candidate
    score: Score
    barred: Ineligibility | None


def out_of(policy: SelectPolicy) -> float | None:
    return fsum(criterion.weight for criterion in policy.scorecard) or None


def spell_score(policy: SelectPolicy, value: float | None) -> str:
    if whole := out_of(policy):
        return f"{figure(value)} of {whole:g}"
    return f"{figure(value)} on {policy.metrics()[0].name}"


def finding(
    policy: SelectPolicy, entry: Scored, verdict: str, placing: str, tried: list[str]
) -> Finding:
    """`placing` places it among the others, and `tried` names the candidates that have trials."""
    candidate, score, barred = entry
    peak = candidate.peaks.get(policy.memory)
    figures: dict[str, Any] = {
        "score": score.value,
        "passed": candidate.passed,
        "graded": candidate.graded,
        "ungradable": candidate.ungradable,
        "median_duration_s": candidate.median_duration_s,
        "peak_memory": peak and peak[0],
    }
    if score.points:
        figures["points"] = score.points
    if candidate.stages:
        figures["stages"] = [stage.name for stage in candidate.stages]
        figures["escalated"] = candidate.escalated
    sentences = [barred.reason if barred else placing, *_record(policy, entry, tried)]
    cites = barred.cites if barred and barred.cites else candidate.cites
    return Finding(candidate.name, verdict, " ".join(filter(None, sentences)), figures, cites)


def _record(policy: SelectPolicy, entry: Scored, tried: list[str]) -> Iterator[str]:
    candidate, score, barred = entry
    if not candidate.cases:
        yield f"It has no trials{'' if candidate.stages else suggestion(candidate.name, tried)}."
        return
    scored = (
        f"has {score.lacking}" if score.lacking else f"scores {spell_score(policy, score.value)}"
    )
    measures = [f"{candidate.passed:,} of {counted(candidate.graded, 'trial')} passed"]
    if candidate.median_duration_s is not None:
        measures.append(f"median time {figure(candidate.median_duration_s)} s")
    if peak := candidate.peaks.get(policy.memory):
        measures.append(f"peak memory {spell_amount(policy.memory, peak[0])}")
    yield f"It {scored}; {', '.join(measures)}."
    if candidate.stages:
        yield f"It escalated {counted(candidate.escalated, 'trial')}."
    elif mixed := sum(len(cells) > 1 for cells in candidate.cases.values()):
        yield f"It pools several series on {counted(mixed, 'case')}."
    if candidate.ungradable:
        way = "left out" if policy.ungradable == "exclude" else "counted as failed"
        yield f"It has {counted(candidate.ungradable, 'ungradable trial')}, {way}."
    if candidate.violations and not barred:
        yield f"It hit {', '.join(candidate.violations)}, which the policy does not disqualify."
