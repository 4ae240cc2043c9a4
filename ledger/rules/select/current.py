"""What a runner shares with the newest version, so that `select` can judge what it ran."""

from ledger.rules.select.v1.cascade import parse_condition
from ledger.rules.select.v1.policy import Cascade, Text

__all__ = ["Cascade", "Text", "parse_condition"]
