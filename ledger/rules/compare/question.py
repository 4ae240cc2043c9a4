"""Name the two arms to compare."""

from contextlib import suppress

from ledger.decisions.rule import Question
from ledger.errors import NotFoundError
from ledger.experiments.splits.split import find_named
from ledger.query.session import Session
from ledger.records.values import clean_name
from ledger.rules.compare.v1.policy import ComparePolicy


def ask(session: Session, policy: ComparePolicy, baseline: str, challenger: str) -> Question:
    """A record that is given by name is asked about by id, since a name can come to mean two."""
    called = {}

    def arm(given: str) -> str:
        name = clean_name(given) or ""
        if policy.by in ("prompt", "fixture", "harness"):
            with suppress(NotFoundError):
                found = find_named(session, policy.by, name)
                if found.record.get("name"):
                    called[found.id] = found.record["name"]
                return found.id
        return name

    question = {"baseline": arm(baseline), "challenger": arm(challenger)}
    return {**question, "called": called} if called else question
