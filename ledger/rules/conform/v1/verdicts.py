"""The verdicts of `conform`, and of its findings."""

from ledger.decisions.verdicts import NO, YES, Verdicts

VERDICTS = Verdicts(
    of_decisions={"fulfilled": YES, "not_fulfilled": NO},
    of_findings={"fulfilled": "good", "not_fulfilled": "bad"},
)
