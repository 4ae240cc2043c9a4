"""The verdicts of `certify`, and of its findings."""

from ledger.decisions.verdicts import CANNOT_TELL, NO, YES, Verdicts

VERDICTS = Verdicts(
    of_decisions={"promote": YES, "reject": NO, "invalid": NO, "insufficient": CANNOT_TELL},
    of_findings={
        "invalid": "bad",
        "missing": "warn",
        "not_met": "bad",
        "unknown": "warn",
        "met": "good",
        "note": "plain",
    },
)
