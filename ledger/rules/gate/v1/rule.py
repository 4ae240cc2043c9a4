"""The gate as a rule."""

from ledger.decisions.rule import Rule
from ledger.rules.gate.v1.gather import gather
from ledger.rules.gate.v1.judge import is_routine, judge
from ledger.rules.gate.v1.policy import GatePolicy

RULE = Rule(
    name="gate", version=1, policy=GatePolicy, gather=gather, judge=judge, is_routine=is_routine
)
