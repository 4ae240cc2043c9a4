"""What a rule is, and what it answers."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import attrs

from ledger.query.evidence import Evidence

if TYPE_CHECKING:
    from ledger.decisions.policy import Policy
    from ledger.query.session import Session

PolicyT = TypeVar("PolicyT", bound="Policy")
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
    gather: Callable[["Session", PolicyT, Question, datetime], tuple[Evidence, FactsT]]
    judge: Callable[[PolicyT, FactsT, datetime], Judgement]
    is_routine: Callable[[Finding], bool] = lambda finding: False
    """The record keeps only the first routine findings of each verdict, and counts the rest."""
    earlier: Sequence["Rule[Any, Any]"] = ()
    """The released versions before this one, which stored decisions may name."""
