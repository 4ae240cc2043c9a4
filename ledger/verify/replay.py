"""Check a stored decision or baseline by making it again."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from itertools import zip_longest
from typing import Any

from ledger.config import structure
from ledger.decisions.derive import as_stored, derive, substance
from ledger.decisions.rule import Rule
from ledger.errors import LedgerError, NotFoundError, shown
from ledger.query import lookup
from ledger.query.baselines import named_baselines
from ledger.query.evidence import Evidence
from ledger.query.selection import Selection
from ledger.query.session import Session
from ledger.records.batch import Batch
from ledger.records.canonical import Record, record_id
from ledger.records.decision import baseline_malformation, malformation
from ledger.records.times import parse_time
from ledger.rules.gate import baselines
from ledger.rules.registry import find_rule
from ledger.storage.blobs import Blobs
from ledger.verify.omissions import omission
from ledger.verify.problems import IntegrityProblem, Lack

# Between reading the store and landing in it. Generous, since a laptop can sleep meanwhile.
_MOST_DELAY = timedelta(days=1)
_LEADING = ("verdict", "evidence", "figures", "findings")
_NOTHING = object()
_NOT_FOLLOWED = "it names heads that its own batch does not follow"
_UNFORESEEN = {
    "decision": "its rule cannot use its question or policy",
    "baseline": "it cannot be made again",
}


def replay(session: Session, record: Record, batch: Batch) -> IntegrityProblem | None:
    """What is wrong with a decision or a baseline that first landed in `batch`, if anything."""
    kind = record["kind"]
    if record.get("v") != 1:
        cause = f"this release cannot read version {shown(record.get('v'))} of it"
        return IntegrityProblem(*_unreplayable(kind, cause))
    if fault := baseline_malformation(record) if kind == "baseline" else malformation(record):
        return IntegrityProblem("malformed_record", f"the {kind} cannot be read: {fault}")
    if kind == "baseline":
        remedy = (
            f"; take it back with `ledger retract {record_id(record)[:12]} --reason TEXT`, and "
            "the next gate on main in a whole store writes a true one"
        )
        return _tried(session, record, lambda then: _false_baseline(then, record, batch), remedy)
    try:
        rule = find_rule(record["rule"], record["rule_version"])
    except NotFoundError as error:
        return IntegrityProblem(*_unreplayable(kind, str(error)))
    if session.snapshot.shallow and record["policy"] not in session.shared(_policies):
        return Lack(*_unreplayable(kind, "the store lacks its policy", "fetch it"))
    return _tried(session, record, lambda then: _false_decision(then, rule, record, batch))


def _tried(
    session: Session, record: Record, falsehood: Callable[[Session], str | None], remedy: str = ""
) -> IntegrityProblem | None:
    """`falsehood` is given the store as the record's writer saw it."""
    kind, heads, absent = record["kind"], record.get("heads", []), record.get("absent", [])
    if lacking := [each for each in heads if each not in session.snapshot.history.batches]:
        return _lacks_batch(kind, min(lacking))
    then = session.as_of(heads, absent)
    if lacking := [each for each in then.absent if each not in absent]:
        return _lacks_batch(kind, min(lacking))
    named = named_baselines(session, Evidence(records=record["evidence"].get("records", ())))
    for blob in (str(each.get("blob")) for each in named.values()):
        if not Blobs(session.snapshot.layout).path(blob).is_file():
            cause = f"the store lacks {shown(blob, 70)}, the blob of a baseline that it names"
            return Lack(*_unreplayable(kind, cause, "fetch that blob"))
    try:
        found = falsehood(then)
    except LedgerError as error:
        found = f"it cannot be made again: {error}"
    except Exception as error:
        # A forged record can hold anything, and must not stop the other checks.
        found = f"{_UNFORESEEN[kind]}: {shown(error, 200)}"
    if not found:
        return None
    return IntegrityProblem(f"false_{kind}", f"the {kind} is false: {found}{remedy}")


def _false_baseline(then: Session, baseline: Record, batch: Batch) -> str | None:
    if difference := next(
        _differences(baseline, as_stored(baselines.replayed(then, baseline)), ""), None
    ):
        return difference
    if not _follows(then, batch):
        return _NOT_FOLLOWED
    return omission(then, baseline, Selection(**baseline["selection"]))


def _false_decision(
    then: Session, rule: Rule[Any, Any], decision: Record, batch: Batch
) -> str | None:
    heads, absent = decision.get("heads", []), decision.get("absent", [])
    at, question = parse_time(decision["decided_at"]), decision.get("question", {})
    policy = structure(rule.policy, _settings(then, decision["policy"]))
    derived = derive(then, rule, policy, question, at).record
    if difference := next(_differences(decision, derived, ""), None):
        return difference
    if abs(parse_time(batch.received_at) - at) > _MOST_DELAY:
        return f"it is dated {decision['decided_at']}, but was written at {batch.received_at}"
    if rule.reads_baselines(policy) and (
        left_out := omission(then, decision, *baselines.due_trials(policy, question, at))
    ):
        return f"{left_out}; retract it, and ask again in a whole store"
    parents = sorted(then.snapshot.history.batches.keys() & batch.parents)
    if parents == heads:
        return None
    if not _follows(then, batch):
        return _NOT_FOLLOWED
    # Its batch follows more than it read, which is harmless only if the answer is the same.
    fuller = derive(then.as_of(parents, absent), rule, policy, question, at).record
    if substance(fuller) != substance(decision):
        return "it leaves out evidence that was in the store when it was written"
    return None


def _follows(then: Session, batch: Batch) -> bool:
    """Whether the batch was written after the session's heads."""
    return then.as_of([batch.id]).batches.issuperset(then.heads)


def _settings(session: Session, policy_id: str) -> Any:
    """A policy lands with its first decision, and so may be newer than that decision's heads."""
    policies = session.shared(_policies)
    if policy_id not in policies:
        raise NotFoundError(f"its policy {shown(policy_id, 70)} is not in the store")
    return policies[policy_id].get("settings", {})


def _policies(session: Session) -> dict[str, Record]:
    return dict(lookup.of_kind(session, "policy", retracted=True))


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


def _lacks_batch(kind: str, batch: str) -> Lack:
    return Lack(*_unreplayable(kind, f"the store lacks the batch {batch}", "fetch that batch"))


def _unreplayable(
    kind: str, cause: str, remedy: str = "upgrade evidence-ledger"
) -> tuple[str, str]:
    message = f"the {kind} cannot be replayed: {cause}; {remedy}, or retract the {kind}"
    return f"unreplayable_{kind}", message
