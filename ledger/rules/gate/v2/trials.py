"""Which trials are the judged run's, and which run, leg and round a trial is of."""

from datetime import datetime

from ledger.decisions.rule import Question
from ledger.query.for_rules import Selection
from ledger.rules.gate.v1 import gather as v1
from ledger.rules.gate.v2.policy import GatePolicy

RUN = (
    f"CASE WHEN run_id IS NULL OR ({v1.IS_FILE_RUN} AND commit_sha IS NOT NULL)"
    " THEN batch ELSE run_id END"
)
"""Trials that name no run, and files of one commit, are one run if they arrived together."""
LEG = "coalesce(labels['leg'], labels['ci_job'], '')"
ROUND = "greatest(coalesce(TRY_CAST(labels['round'] AS INTEGER), 1), 1)"

RUNNER = "(the runner)"
"""The case under which `ledger ci` stores a failure that no case explains. It never passes."""

_MERGE_QUEUE = "gh-readonly-queue/"


def run_selection(policy: GatePolicy, question: Question, at: datetime) -> Selection:
    selection = v1.run_selection(policy, question, at)
    if "leg" not in question:
        return selection
    return selection.narrowed({"labels.leg": [question["leg"]]})


def is_merge_queue(branch: str) -> bool:
    """A merge queue's run is a change on its way to main, even where it counts as history."""
    return branch.startswith(_MERGE_QUEUE)
