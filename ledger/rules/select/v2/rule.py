"""The `select` rule."""

from datetime import datetime
from functools import partial

import attrs

from ledger.decisions.rule import Finding, Judgement, Rule
from ledger.errors import counted
from ledger.rules.select.v1 import rule as v1
from ledger.rules.select.v1.eligibility import Ineligibility, why_ineligible
from ledger.rules.select.v1.facts import Candidate
from ledger.rules.select.v1.findings import Scored
from ledger.rules.select.v1.scoring import score
from ledger.rules.select.v2.facts import Facts, gather
from ledger.rules.select.v2.leads import win_over
from ledger.rules.select.v2.policy import SelectPolicy


def judge(policy: SelectPolicy, facts: Facts, at: datetime) -> Judgement:
    entries = [
        Scored(each, score(each, policy), _why_out(policy, facts, each))
        for each in facts.candidates
    ]
    judgement = v1.judgement_of(
        policy, entries, partial(_why_unfair, policy, facts), partial(win_over, policy, facts)
    )
    unshared = len(set().union(*facts.lacking.values()))
    summary = judgement.summary
    if unshared:
        way = "failed by those that lack them" if policy.missing == "fail" else "left out for all"
        summary += f" Cases that not every candidate has ({unshared:,}) are {way}."
    return attrs.evolve(
        judgement,
        summary=summary,
        figures={**judgement.figures, "missing": unshared},
        findings=[_with_missing(facts, each) for each in judgement.findings],
    )


def _why_out(policy: SelectPolicy, facts: Facts, candidate: Candidate) -> Ineligibility | None:
    if recorded := facts.exclusions.get(candidate.name):
        reason = f"The run {recorded.record.get('run_id')} excluded it: {candidate.excluded}."
        return Ineligibility("excluded", reason, [recorded.id])
    return why_ineligible(candidate, policy)


def _why_unfair(policy: SelectPolicy, facts: Facts, candidates: list[Candidate]) -> str | None:
    if facts.incomparable or policy.missing:
        return facts.incomparable
    why = v1.unlike_tests(candidates)
    return why and f"{why} To rank them even so, pass --missing fail or --missing exclude."


def _with_missing(facts: Facts, finding: Finding) -> Finding:
    lacking = len(facts.lacking.get(finding.subject, ()))
    said = f" It lacks {counted(lacking, 'case')}." if lacking else ""
    return attrs.evolve(
        finding, reason=finding.reason + said, figures={**finding.figures, "missing": lacking}
    )


RULE = Rule(name="select", version=2, policy=SelectPolicy, gather=gather, judge=judge)
