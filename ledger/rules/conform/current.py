"""What the newest version demands, and so what `agents.conform` plays."""

from ledger.rules.conform.v1.rule import RULE, ConformPolicy
from ledger.rules.conform.v1.suite import CASE_PREFIX, SCENARIOS

__all__ = ["CASE_PREFIX", "RULE", "SCENARIOS", "ConformPolicy"]
