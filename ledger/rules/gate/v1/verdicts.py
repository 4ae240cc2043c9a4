"""The verdicts of `gate`, and of its findings."""

from ledger.decisions.verdicts import CANNOT_TELL, NO, YES, Verdicts

VERDICTS = Verdicts(
    of_decisions={"pass": YES, "fail": NO, "insufficient": CANNOT_TELL},
    # Most urgent first, which is the order of a decision's findings.
    of_findings={
        "failed": "bad",
        "broken": "bad",
        "missing": "warn",
        "flaky": "warn",
        "drift": "warn",
        "lapsed": "plain",
        "quarantine": "warn",
        "release": "good",
        "insufficient": "warn",
        "healthy": "good",
    },
)
