"""Check a stored decision by making it again."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import zip_longest
from typing import Any

from ledger.config import structure
from ledger.decisions.derive import derive, substance
from ledger.decisions.rule import Rule
from ledger.errors import LedgerError, NotFoundError, shown
from ledger.query import lookup
from ledger.query.engine import literal
from ledger.query.session import Session
from ledger.records.batch import Batch, ancestry
from ledger.records.canonical import Record
from ledger.records.decision import malformation
from ledger.records.times import parse_time
from ledger.rules.registry import find_rule
from ledger.verify.problems import IntegrityProblem

# Between reading the store and landing in it. Generous, since a laptop can sleep meanwhile.
_MOST_DELAY = timedelta(days=1)
_LEADING = ("verdict", "evidence", "figures", "findings")
_NOTHING = object()


def replay(session: Session, decision: Record, batch: Batch) -> IntegrityProblem | None:
    """What is wrong with a decision that first landed in `batch`, if anything."""
    if decision.get("v") != 1:
        return _unreplayable(f"this release cannot read version {shown(decision.get('v'))} of it")
    if fault := malformation(decision):
        return IntegrityProblem("malformed_record", f"the decision cannot be read: {fault}")
    try:
        rule = find_rule(decision["rule"], decision["rule_version"])
    except NotFoundError as error:
        return _unreplayable(str(error))
    heads, absent = decision.get("heads", []), decision.get("absent", [])
    held = session.snapshot.history.batches
    read = ancestry(held, heads)
    if lacking := {*heads}.union(*(held[each].parents for each in read)) - read - {*absent}:
        return _unreplayable(f"the store lacks the batch {min(lacking)}", "fetch that batch")
    try:
        cause = _falsehood(session, rule, decision, batch)
    except LedgerError as error:
        cause = f"it cannot be made again: {error}"
    except Exception as error:
        # A forged question or policy can hold anything, and must not stop the other checks.
        cause = f"its rule cannot use its question or policy: {shown(error, 200)}"
    return IntegrityProblem("false_decision", f"the decision is false: {cause}") if cause else None


def _falsehood(
    session: Session, rule: Rule[Any, Any], decision: Record, batch: Batch
) -> str | None:
    heads, absent = decision.get("heads", []), decision.get("absent", [])
    at, question = parse_time(decision["decided_at"]), decision.get("question", {})
    policy = structure(rule.policy, _settings(session, decision["policy"]))
    derived = derive(session.as_of(heads, absent), rule, policy, question, at).record
    if difference := next(_differences(decision, derived, ""), None):
        return difference
    if abs(parse_time(batch.received_at) - at) > _MOST_DELAY:
        return f"it is dated {decision['decided_at']}, but was written at {batch.received_at}"
    held = session.snapshot.history.batches
    parents = sorted(held.keys() & batch.parents)
    if parents == heads:
        return None
    if not ancestry(held, parents).issuperset(heads):
        return "it names heads that its own batch does not follow"
    # Its batch follows more than it read, which is harmless only if the answer is the same.
    fuller = derive(session.as_of(parents, absent), rule, policy, question, at).record
    if substance(fuller) != substance(decision):
        return "it leaves out evidence that was in the store when it was written"
    return None


def _settings(session: Session, policy_id: str) -> Any:
    found = lookup.of_kind(session, "policy", where=f"id = {literal(policy_id)}", retracted=True)
    if not found:
        raise NotFoundError(f"its policy {shown(policy_id, 70)} is not in the store")
    return found[0].record.get("settings", {})


def _differences(stated: Any, derived: Any, place: str) -> Iterator[str]:
    if isinstance(stated, dict) and isinstance(derived, dict):
        keys = stated.keys() | derived.keys()
        for key in [*(each for each in _LEADING if each in keys), *sorted(keys - {*_LEADING})]:
            one, other = stated.get(key, _NOTHING), derived.get(key, _NOTHING)
            yield from _differences(one, other, f"{place}.{key}")
    elif isinstance(stated, list) and isinstance(derived, list):
        for index, (one, other) in enumerate(zip_longest(stated, derived, fillvalue=_NOTHING)):
            yield from _differences(one, other, f"{place}[{index}]")
    # In Python, `True == 1`.
    elif stated != derived or type(stated) is not type(derived):
        said, due = ("absent" if x is _NOTHING else shown(x, 120) for x in (stated, derived))
        yield f"{place[1:]} is {said}, but the store gives {due}"


def _unreplayable(cause: str, remedy: str = "upgrade evidence-ledger") -> IntegrityProblem:
    message = f"the decision cannot be replayed: {cause}; {remedy}, or retract the decision"
    return IntegrityProblem("unreplayable_decision", message)
