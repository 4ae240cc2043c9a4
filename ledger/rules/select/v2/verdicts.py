"""The verdicts of `select`, and of its findings."""

from ledger.rules.select.v1.verdicts import VERDICTS

__all__ = ["VERDICTS"]
