"""The gate as a rule. The policy's `method` says which of two ways it takes."""

from datetime import datetime

from ledger.decisions.rule import Judgement, Question, Rule
from ledger.query.for_rules import Evidence, Session
from ledger.rules.gate.v1.judge import is_routine
from ledger.rules.gate.v2.policy import GatePolicy
from ledger.rules.gate.v2.rates import facts as rates_facts
from ledger.rules.gate.v2.rates import gather as rates_gather
from ledger.rules.gate.v2.rates import judge as rates_judge
from ledger.rules.gate.v2.rerun import facts as rerun_facts
from ledger.rules.gate.v2.rerun import gather as rerun_gather
from ledger.rules.gate.v2.rerun import judge as rerun_judge

Facts = rerun_facts.Facts | rates_facts.Facts


def gather(
    session: Session, policy: GatePolicy, question: Question, at: datetime
) -> tuple[Evidence, Facts]:
    if policy.method == "rerun":
        return rerun_gather.gather(session, policy, question, at)
    return rates_gather.gather(session, policy, question, at)


def judge(policy: GatePolicy, facts: Facts, at: datetime) -> Judgement:
    if isinstance(facts, rerun_facts.Facts):
        return rerun_judge.judge(policy, facts, at)
    return rates_judge.judge(policy, facts, at)


RULE = Rule(
    name="gate",
    version=2,
    policy=GatePolicy,
    gather=gather,
    judge=judge,
    is_routine=is_routine,
    names_conflicts=lambda policy: True,
    reads_baselines=lambda policy: policy.method == "rerun",
)
