"""Name the two arms to compare."""

from contextlib import suppress

from ledger.decisions.rule import Question
from ledger.errors import NotFoundError
from ledger.experiments.splits.split import find_named
from ledger.query.session import Session
from ledger.records.values import clean_name
from ledger.rules.compare.v2.policy import ComparePolicy


def ask(session: Session, policy: ComparePolicy, baseline: str, challenger: str) -> Question:
    """A record that is given by name is asked about by id, since a name can come to mean two."""
    before, after = (arm_name(session, policy.by, given) for given in (baseline, challenger))
    question = {"baseline": before[0], "challenger": after[0]}
    called = {value: name for value, name in (before, after) if name}
    return {**question, "called": called} if called else question


def arm_name(session: Session, by: str, given: str) -> tuple[str, str | None]:
    """The value that the arm's trials have, and what it is called if that is a record's id."""
    name = clean_name(given) or ""
    if by in ("prompt", "fixture", "harness"):
        with suppress(NotFoundError):
            found = find_named(session, by, name)
            return found.id, found.record.get("name")
    return name, None
