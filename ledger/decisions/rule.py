"""What a rule is, and what it answers."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, Generic, TypeVar

import attrs

from ledger.config import Document, Source, load, read_settings, unstructure
from ledger.decisions.policy import Policy
from ledger.errors import InputError
from ledger.query.evidence import Evidence
from ledger.query.session import Session
from ledger.records.canonical import Record, new_record

PolicyT = TypeVar("PolicyT", bound=Policy)
FactsT = TypeVar("FactsT")
Question = Mapping[str, Any]


@attrs.frozen
class Finding:
    subject: str
    verdict: str
    reason: str
    """In plain words."""
    figures: Mapping[str, Any] = attrs.field(factory=dict)
    cites: Sequence[str] = attrs.field(factory=list)
    """The records that decided it, weightiest first. Only the first ten are kept."""


@attrs.frozen
class Judgement:
    verdict: str
    summary: str
    """The answer in a sentence or two."""
    figures: Mapping[str, Any] = attrs.field(factory=dict)
    findings: Sequence[Finding] = ()
    """What needs attention comes first."""


@attrs.frozen(kw_only=True)
class Rule(Generic[PolicyT, FactsT]):
    name: str
    version: int
    policy: type[PolicyT]
    gather: Callable[[Session, PolicyT, Question, datetime], tuple[Evidence, FactsT]]
    judge: Callable[[PolicyT, FactsT, datetime], Judgement]
    is_routine: Callable[[Finding], bool] = lambda finding: False
    """The record keeps only the first routine findings of each verdict, and counts the rest."""
    names_conflicts: Callable[[PolicyT], bool] = lambda policy: False
    """Whether it reports the conflicts in its evidence itself, so that they need no refusal."""
    reads_baselines: Callable[[PolicyT], bool] = lambda policy: False
    """Whether baselines stand for old batches, so that it can decide in a shallow store."""


def read_policy(
    rule: Rule[PolicyT, Any],
    source: Source | Document,
    **overrides: object,
) -> PolicyT:
    """From a TOML file, its settings, or nothing. Overrides that are not `None` win."""
    document = source if isinstance(source, Document) else load(source)
    if document.origin and not document.values:
        hint = f'the defaults need rule = "{rule.name}"'
        raise InputError(f"{document.origin}the file is empty; {hint}")
    return read_settings(rule.policy, document, rule=rule.name, overrides=overrides)


def policy_record(rule: Rule[PolicyT, Any], policy: PolicyT) -> Record:
    """Defaults are left out, so comments, order and spelling never change the id."""
    return new_record("policy", rule=rule.name, settings=unstructure(policy))
