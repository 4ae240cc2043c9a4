"""The `select` rule."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from ledger.decisions.rule import Judgement, Rule
from ledger.query.for_rules import Metric
from ledger.rules.compare.v1.comparison import Comparison, compare_units
from ledger.rules.compare.v1.wording import difference, more_cases, what_it_takes
from ledger.rules.select.v1.eligibility import uneven, unproven_budget, why_ineligible
from ledger.rules.select.v1.facts import Candidate, gather
from ledger.rules.select.v1.findings import Scored, finding, out_of, spell_score
from ledger.rules.select.v1.policy import SelectPolicy
from ledger.rules.select.v1.scoring import score
from ledger.stats.paired import Unit

_ORDER = (None, "disqualified", "excluded")


class Win(NamedTuple):
    """The winner's leads, and what is said of them."""

    leads: dict[str, Comparison]
    placings: dict[str, str]
    summary: str


def judge(policy: SelectPolicy, candidates: list[Candidate], at: datetime) -> Judgement:
    entries = [
        Scored(each, score(each, policy), why_ineligible(each, policy)) for each in candidates
    ]
    return judgement_of(policy, entries, unlike_tests, partial(win_over, policy))


def judgement_of(
    policy: SelectPolicy,
    entries: list[Scored],
    why_unfair: Callable[[list[Candidate]], str | None],
    win_over: Callable[[Scored, list[Scored]], Win],
) -> Judgement:
    measure = measure_of(policy)
    tried = [entry.candidate.name for entry in entries if entry.candidate.cases]
    entries = sorted(entries, key=lambda entry: rank(entry, measure))
    eligible = [entry for entry in entries if not entry.barred]
    figures: dict[str, Any] = {
        "selected": None,
        "metric": None if policy.scorecard else measure.name,
        "out_of": out_of(policy),
        "memory": policy.memory,
        "conditions": policy.conditions,
    }
    placings: dict[str, str] = {}
    if entries and not eligible:
        verdict, summary = "none", "Every candidate is disqualified or excluded."
    elif gap := why_undecided(policy, entries, eligible, why_unfair):
        verdict, summary = "insufficient", gap
    else:
        verdict, (winner, *rivals) = "selected", eligible
        leads, placings, summary = win_over(winner, rivals)
        figures |= lead_figures(winner, leads)
    findings = []
    for entry in entries:
        name = entry.candidate.name
        status = "selected" if name == figures["selected"] else "eligible"
        status = entry.barred.verdict if entry.barred else status
        findings.append(finding(policy, entry, status, placings.get(name, ""), tried))
    return Judgement(verdict, summary, figures, findings)


def measure_of(policy: SelectPolicy) -> Metric:
    return Metric("score") if policy.scorecard else policy.metrics()[0]


def rank(entry: Scored, measure: Metric) -> tuple[Any, ...]:
    """Equal scores go to more passes, then less time, then fewer stages, then the first name."""
    candidate, value = entry.candidate, entry.score.value
    return (
        _ORDER.index(entry.barred.verdict if entry.barred else None),
        value is None,
        round(value or 0, 10) * (1 if measure.lower_is_better else -1),
        -candidate.passed,
        candidate.median_duration_s is None,
        candidate.median_duration_s or 0,
        len(candidate.stages),
        candidate.name,
    )


def why_undecided(
    policy: SelectPolicy,
    entries: list[Scored],
    eligible: list[Scored],
    why_unfair: Callable[[list[Candidate]], str | None],
) -> str | None:
    """Why no candidate can be selected yet."""
    if not entries:
        return f"No chosen trial has a {policy.by}."
    singles = [
        entry.candidate
        for entry in entries
        if not entry.candidate.stages and (not entry.barred or entry.barred.verdict != "excluded")
    ]
    if idle := [each.name for each in singles if not each.cases]:
        return f"{idle[0]} has no trials."
    if why := why_unfair(sorted(singles, key=lambda each: each.name)):
        return why
    if lacking := [entry for entry in eligible if entry.score.lacking]:
        return f"{lacking[0].candidate.name} has {lacking[0].score.lacking}."
    if why := unproven_budget(eligible[0].candidate, policy):
        return f"{eligible[0].candidate.name} leads, but {why}."
    return None


def unlike_tests(candidates: list[Candidate]) -> str | None:
    how = uneven(candidates)
    return how and f"All candidates must have the same cases and repetitions, but {how}."


def win_over(policy: SelectPolicy, winner: Scored, rivals: list[Scored]) -> Win:
    leads = {
        rival.candidate.name: compare_units(
            units_between(rival, winner), measure_of(policy), policy.alpha
        )
        for rival in rivals
    }
    placings = {name: lead_in_words(policy, winner, lead) for name, lead in leads.items()}
    return Win(leads, placings, summarise(policy, winner, leads, cases_to_tell))


def units_between(rival: Scored, winner: Scored) -> list[Unit]:
    return list(map(Unit, rival.score.shares, winner.score.shares))


def cases_to_tell(lead: Comparison, cases: int) -> str:
    return what_it_takes(more_cases(lead, cases)) if lead.delta else ""


def lead_in_words(policy: SelectPolicy, winner: Scored, lead: Comparison) -> str:
    noise = "beyond" if lead.verdict == "better" else "within"
    gap = difference(lead, policy.alpha)
    return f"The lead of {winner.candidate.name}, {gap}, is {noise} noise."


def lead_figures(winner: Scored, leads: dict[str, Comparison]) -> dict[str, Any]:
    cases = len(winner.score.shares)
    figures = {
        "selected": winner.candidate.name,
        "score": winner.score.value,
        "cases": cases,
        "within_noise": any(lead.verdict != "better" for lead in leads.values()),
    }
    if leads:
        (name, lead), *_ = leads.items()
        figures |= {
            "runner_up": name,
            "lead": lead.delta,
            "low": lead.low,
            "high": lead.high,
            "p_value": lead.p_value,
            "more_cases": more_cases(lead, cases),
        }
    return figures


def summarise(
    policy: SelectPolicy,
    winner: Scored,
    leads: dict[str, Comparison],
    effort: Callable[[Comparison, int], str],
) -> str:
    summary = f"{winner.candidate.name} scores {spell_score(policy, winner.score.value)}."
    if close := [name for name, lead in leads.items() if lead.verdict != "better"]:
        summary += f" Its lead over {' and over '.join(close)} is within noise."
        summary += effort(leads[close[0]], len(winner.score.shares))
    else:
        summary += " Its lead is beyond noise." if leads else " No other candidate is eligible."
    return summary + "".join(f" Condition: {each.rstrip('.')}." for each in policy.conditions)


RULE = Rule(name="select", version=1, policy=SelectPolicy, gather=gather, judge=judge)
