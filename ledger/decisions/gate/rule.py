"""The gate as a rule."""

from ledger.decisions.gate.gather import gather
from ledger.decisions.gate.judge import is_routine, judge
from ledger.decisions.gate.policy import GatePolicy
from ledger.decisions.rule import Rule

RULE = Rule(
    name="gate", version=1, policy=GatePolicy, gather=gather, judge=judge, is_routine=is_routine
)
