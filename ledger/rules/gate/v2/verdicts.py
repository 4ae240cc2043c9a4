"""The verdicts of `gate`, and of its findings."""

from ledger.decisions.verdicts import Verdicts
from ledger.rules.gate.v1 import verdicts as v1

VERDICTS = Verdicts(
    of_decisions=v1.VERDICTS.of_decisions,
    # Most urgent first, which is the order of a decision's findings.
    of_findings={
        "failed": "bad",
        "broken": "bad",
        "undecided": "warn",
        "missing": "warn",
        "conflict": "warn",
        "inherited": "warn",
        **v1.VERDICTS.of_findings,
        "unmatched": "plain",
    },
)
