"""The `certify` rule."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import attrs

from ledger.decisions.policy import Policy
from ledger.decisions.rule import Finding, Question, Rule
from ledger.errors import counted
from ledger.experiments.for_rules import (
    ExperimentHistory,
    RegisteredTrial,
    budget_of,
    find_registration,
    registered_trials,
    repeated_trials,
)
from ledger.query.for_rules import Evidence, Session
from ledger.rules.certify.v1.facts import Facts, evidence_of, read_facts
from ledger.rules.certify.v1.independence import NOTE
from ledger.rules.certify.v1.rule import judge
from ledger.rules.certify.v2.descent import descent
from ledger.rules.certify.v2.readout import TestedReader


def gather(
    session: Session, policy: Policy, question: Question, at: datetime
) -> tuple[Evidence, Facts]:
    """The policy is not read: only the registration has a say."""
    registration = find_registration(session, question["registration"])
    trials = registered_trials(session, registration)
    repeated = repeated_trials(session, registration)
    history, budget = ExperimentHistory(session), budget_of(registration, trials + repeated)
    facts = read_facts(history, registration, trials, budget, TestedReader(session, registration))
    findings = [*descent(history, registration), *facts.findings, *_second_tries(repeated)]
    return evidence_of(registration), attrs.evolve(facts, findings=findings)


def _second_tries(repeated: Sequence[RegisteredTrial]) -> Iterator[Finding]:
    """They gained nothing. Had a result changed, version 1's objection would stand."""
    if repeated:
        reason = f"Retracted, and run again to the same result: {counted(len(repeated), 'trial')}."
        cites = [each.id for each in repeated]
        yield Finding("run_again", NOTE, reason, {"trials": len(repeated)}, cites)


RULE = Rule(name="certify", version=2, policy=Policy, gather=gather, judge=judge)
