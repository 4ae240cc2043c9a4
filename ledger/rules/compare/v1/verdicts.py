"""The verdicts of `compare`, and of its findings."""

from ledger.decisions.verdicts import CANNOT_TELL, NO, YES, Verdicts

VERDICTS = Verdicts(
    of_decisions={"better": YES, "no_difference": YES, "worse": NO, "insufficient": CANNOT_TELL},
    of_findings={
        "note": "plain",
        "regressed": "bad",
        "improved": "good",
        "changed_identity": "plain",
        "no_value": "plain",
        "unpaired": "plain",
    },
)
