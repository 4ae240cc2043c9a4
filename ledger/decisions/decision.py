"""A decision as the library hands it out."""

from collections.abc import Sequence
from typing import Any

import attrs

from ledger.decisions.rule import Finding
from ledger.errors import InputError, counted
from ledger.records.canonical import Record
from ledger.records.decision import malformation


@attrs.frozen(kw_only=True)
class Decision:
    id: str
    rule: str
    verdict: str
    summary: str
    figures: dict[str, Any]
    findings: list[Finding]
    omitted: dict[str, int]
    """How many findings of each verdict are not in `findings`. A fresh decision has them all."""
    caveats: list[str]
    """Retractions in the evidence, and a verdict that rests on how ungradable trials count."""
    question: dict[str, Any]
    policy: str
    rule_version: int
    decided_at: str
    heads: list[str]
    evidence: dict[str, Any]
    """Its `count` and `digest`, and what it takes to derive it."""
    stored: bool
    """False after a dry run, unless a stored decision says the same."""
    stale: list[str] = attrs.field(factory=list)
    """Why it no longer speaks for the store as it is now."""


def from_record(
    record_id: str,
    record: Record,
    *,
    stored: bool = True,
    findings: Sequence[Record] | None = None,
) -> Decision:
    """`findings` are all of them, where the record keeps only some."""
    if fault := malformation(record):
        raise InputError(f"the decision {record_id} cannot be read: {fault}")
    return Decision(
        id=record_id,
        rule=record["rule"],
        verdict=record["verdict"],
        summary=record["summary"],
        figures=record.get("figures", {}),
        findings=[
            Finding(**{name: each[name] for name in attrs.fields_dict(Finding) if name in each})
            for each in findings or record.get("findings", ())
        ],
        omitted={} if findings else record.get("omitted", {}),
        caveats=_caveats(record),
        question=record.get("question", {}),
        policy=record["policy"],
        rule_version=record["rule_version"],
        decided_at=record["decided_at"],
        heads=record.get("heads", []),
        evidence=record["evidence"],
        stored=stored,
    )


def _caveats(record: Record) -> list[str]:
    caveats = [
        f"retraction {each['id'][:12]} took {counted(each['trials'], 'trial')} out of the "
        f"evidence: {each['reason']}"
        for each in record.get("retractions", ())
    ]
    if more := record.get("more_retractions"):
        caveats.append(f"{counted(more, 'smaller retraction')} took out more")
    if other := record.get("otherwise"):
        way = "counted as failures" if other["ungradable"] == "fail" else "were left out"
        caveats.append(f"the verdict would be {other['verdict']} if ungradable trials {way}")
    return caveats
