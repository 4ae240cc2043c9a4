"""Ask the gate about a run, and keep its baselines up to date."""

from ledger.config import Document, Source
from ledger.decisions.decide import decide_with_facts
from ledger.decisions.decision import Decision
from ledger.decisions.naming import with_ids
from ledger.decisions.rule import read_policy
from ledger.errors import NotFoundError, ShallowStoreError, shown
from ledger.query.reader import Reader
from ledger.records.times import now
from ledger.records.values import clean_name
from ledger.rules.gate import baselines
from ledger.rules.gate.question import ask
from ledger.rules.gate.v2.policy import GatePolicy
from ledger.rules.gate.v2.rerun.facts import Facts as RerunFacts
from ledger.rules.gate.v2.rule import RULE
from ledger.rules.gate.v2.trials import RUNNER, run_selection

__all__ = ["RUNNER", "GatePolicy", "gate", "gate_policy"]


def gate_policy(source: Source | Document, **overrides: object) -> GatePolicy:
    return read_policy(RULE, source, **overrides)


def gate(
    reader: Reader, policy: GatePolicy, run: str | None, leg: str | None, *, dry_run: bool = False
) -> Decision:
    policy = with_ids(reader, policy)
    session, at = reader.session(quiet=True), now()
    try:
        question = dict(ask(session, policy, run, at))
    except NotFoundError as error:
        if session.snapshot.shallow:
            raise ShallowStoreError(store=f"{error}, but this store") from None
        raise
    if leg := clean_name(leg or ""):
        question["leg"] = leg
        if not session.tuples(f"FROM {run_selection(policy, question, at).sql(session)} LIMIT 1"):
            raise NotFoundError(f"no trial of the run has the leg {shown(leg, 200)}")
    if policy.method == "rerun" and (newest := baselines.to_read(session, policy)):
        question["baselines"] = newest
    decision, facts = decide_with_facts(reader, RULE, policy, question, dry_run=dry_run)
    is_final = not dry_run and "rerun" not in decision.figures
    if is_final and isinstance(facts, RerunFacts) and facts.is_on_main:
        baselines.write_if_due(reader.store, facts.main)
    return decision
