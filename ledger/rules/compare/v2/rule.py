"""The `compare` rule."""

from datetime import datetime
from functools import partial
from typing import NamedTuple

from ledger.decisions.rule import Judgement, Question, Rule
from ledger.query.for_rules import Evidence, Session
from ledger.rules.compare.v1 import facts as v1_facts
from ledger.rules.compare.v1 import rule as v1
from ledger.rules.compare.v1.comparison import Comparison, compare_units, swappable_units
from ledger.rules.compare.v1.units import units_of
from ledger.rules.compare.v2 import no_worse
from ledger.rules.compare.v2.effort import effort_in_words, with_effort
from ledger.rules.compare.v2.inference import infer_with_repeats, measure_of
from ledger.rules.compare.v2.policy import ComparePolicy
from ledger.rules.compare.v2.repeats import Match, read_matches


class Facts(NamedTuple):
    paired: v1_facts.Facts
    matches: list[list[Match]]


def gather(
    session: Session, policy: ComparePolicy, question: Question, at: datetime
) -> tuple[Evidence, Facts]:
    evidence, paired = v1_facts.gather(session, policy, question, at)
    trials = v1_facts.arms_of(policy, question, at).fresh()
    cases, metric = paired.pairing.cases, paired.metrics[0]
    matches = read_matches(session, trials, policy.by, cases, metric, policy.ungradable)
    return evidence, Facts(paired, matches)


def judge(policy: ComparePolicy, facts: Facts, at: datetime) -> Judgement:
    paired, alpha = facts.paired, policy.alpha
    cases, metric = paired.pairing.cases, paired.metrics[0]
    if not cases:
        return v1.judgement_of(policy, paired, Comparison(), v1.why_nothing_paired(paired))
    infer = partial(
        infer_with_repeats,
        matches=facts.matches,
        measure=measure_of(metric),
        swappable=swappable_units(cases, metric),
    )
    units = units_of(cases, metric)
    comparison = compare_units(units, metric, alpha, policy.margin, infer)
    if policy.no_worse_than is None:
        comparison = with_effort(comparison, metric, alpha)
        summary = v1.summarise(policy, paired, comparison, None)
        summary += effort_in_words(comparison, len(cases))
    else:
        comparison = no_worse.held_against(policy.no_worse_than, comparison, units, metric, alpha)
        before, after = (arm.title for arm in paired.arms)
        over = v1.extent(policy, paired, comparison)
        summary = f"{after} {no_worse.in_words(comparison, policy.metric, alpha, before, over)}"
        summary += no_worse.effort_if_equal(comparison, len(cases))
    return v1.judgement_of(policy, paired, comparison, summary)


RULE = Rule(
    name="compare",
    version=2,
    policy=ComparePolicy,
    gather=gather,
    judge=judge,
    is_routine=v1.RULE.is_routine,
)
