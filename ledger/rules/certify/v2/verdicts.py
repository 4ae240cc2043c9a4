"""The verdicts of `certify`, and of its findings."""

from ledger.rules.certify.v1.verdicts import VERDICTS

__all__ = ["VERDICTS"]
