"""The verdicts of `select`, and of its findings."""

from ledger.decisions.verdicts import CANNOT_TELL, NO, YES, Verdicts

VERDICTS = Verdicts(
    of_decisions={"selected": YES, "none": NO, "insufficient": CANNOT_TELL},
    of_findings={
        "selected": "good",
        "eligible": "plain",
        "disqualified": "bad",
        "excluded": "warn",
    },
)
