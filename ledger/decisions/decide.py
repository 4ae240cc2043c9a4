"""Make a decision, and write it back."""

from typing import Any

from ledger.config import structure
from ledger.decisions.decision import Decision, from_record
from ledger.decisions.derive import as_stored, derive, substance
from ledger.decisions.naming import with_ids
from ledger.decisions.rule import FactsT, PolicyT, Question, Rule, policy_record
from ledger.query import lookup
from ledger.query.engine import literal
from ledger.query.reader import Reader
from ledger.query.session import Session
from ledger.records.canonical import Record, record_id
from ledger.records.decision import malformation
from ledger.records.times import now


def decide(
    reader: Reader,
    rule: Rule[PolicyT, Any],
    policy: PolicyT,
    question: Question | None = None,
    *,
    dry_run: bool = False,
) -> Decision:
    """The rule's answer on the store as it is now; appended, unless it has been said before."""
    return decide_with_facts(reader, rule, policy, question or {}, dry_run=dry_run)[0]


def decide_with_facts(
    reader: Reader,
    rule: Rule[PolicyT, FactsT],
    policy: PolicyT,
    question: Question,
    *,
    dry_run: bool,
) -> tuple[Decision, FactsT]:
    """As `decide`, for a caller that has more use for what the rule gathered."""
    policy = with_ids(reader, policy)
    # A rule is given just what a replay will read back.
    stated = as_stored(policy_record(rule, policy))
    policy = structure(rule.policy, stated.get("settings", {}))
    # With no other thread appending, the decision's batch follows exactly the heads that it read.
    with reader.store.lock:
        session = reader.session(quiet=True)
        record, findings, facts = derive(session, rule, policy, as_stored(dict(question)), now())
        if said := _said_before(session, record):
            return from_record(said.id, said.record, findings=findings), facts
        if not dry_run:
            is_stated = lookup.of_kind(
                session, "policy", where=f"id = {literal(record['policy'])}", retracted=True
            )
            reader.store.append([record] if is_stated else [stated, record])
    return from_record(record_id(record), record, stored=not dry_run, findings=findings), facts


def _said_before(session: Session, record: Record) -> lookup.Stored | None:
    same_evidence = f"contains(record, {literal(record['evidence']['digest'])})"
    for earlier in lookup.of_kind(session, "decision", where=same_evidence):
        if not malformation(earlier.record) and substance(earlier.record) == substance(record):
            return earlier
    return None
