"""Work out a decision's record. Deciding and replaying both come through here."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from numbers import Integral
from typing import Any, NamedTuple

import attrs
import orjson
from blake3 import blake3

from ledger.decisions.rule import Finding, PolicyT, Question, Rule, policy_record
from ledger.errors import ConflictError, ShallowStoreError, StoreError, counted, shown
from ledger.query.batchwise import batchwise, is_narrow
from ledger.query.evidence import Evidence
from ledger.query.gaps import conflicts_within, unexplained_absences
from ledger.query.retractions import retractions_within
from ledger.query.session import Session
from ledger.records.canonical import Record, canonical_bytes, new_record, record_id
from ledger.records.times import spell_time

# These are part of every stored decision's bytes.
_MOST_CITES, _MOST_ROUTINE_FINDINGS, _MOST_RETRACTIONS, _DIGITS = 10, 50, 100, 9


class Derived(NamedTuple):
    record: Record
    findings: list[Record]
    """Every finding, also those that the record only counts."""
    facts: Any
    """What the rule gathered."""


def derive(
    session: Session, rule: Rule[PolicyT, Any], policy: PolicyT, question: Question, at: datetime
) -> Derived:
    if not rule.reads_baselines(policy):
        refuse_gaps(session)
    evidence, facts = rule.gather(session, policy, question, at)
    if not rule.names_conflicts(policy):
        _refuse_conflicts(session, evidence)
    retractions = retractions_within(session, evidence)
    judgement = rule.judge(policy, facts, at)
    count, digest, has_ungradable = _measure(session, evidence)
    otherwise = None
    if has_ungradable:
        other_way: Any = "fail" if policy.ungradable == "exclude" else "exclude"
        other = attrs.evolve(policy, ungradable=other_way)
        verdict = rule.judge(other, rule.gather(session, other, question, at)[1], at).verdict
        if verdict != judgement.verdict:
            otherwise = {"ungradable": other_way, "verdict": verdict}
    findings = [_stored_finding(each) for each in judgement.findings]
    kept, omitted = _without_routine(judgement.findings, rule.is_routine)
    record = new_record(
        "decision",
        rule=rule.name,
        rule_version=rule.version,
        policy=record_id(policy_record(rule, policy)),
        question=dict(question),
        decided_at=spell_time(at),
        heads=session.heads,
        absent=session.absent,
        evidence={"count": count, "digest": digest, **evidence.stored()},
        verdict=judgement.verdict,
        summary=judgement.summary,
        figures=_rounded(judgement.figures),
        findings=[findings[place] for place in kept],
        omitted=omitted,
        retractions=retractions[:_MOST_RETRACTIONS],
        more_retractions=len(retractions[_MOST_RETRACTIONS:]) or None,
        otherwise=otherwise,
    )
    return Derived(as_stored(record), findings, facts)


def refuse_gaps(session: Session) -> None:
    if session.snapshot.shallow:
        raise ShallowStoreError
    if absent := unexplained_absences(session):
        raise StoreError(
            f"no decision is made while the store lacks the batch {min(absent)}; fetch it, or say "
            "why it is absent with `ledger retract --absent ID --reason TEXT`"
        )


def as_stored(value: Any) -> Any:
    """A value as it reads back from the store."""
    return orjson.loads(canonical_bytes(value))


def substance(record: Record) -> Record:
    """What a decision says, without when it was said and what else the store then held."""
    said = {key: record[key] for key in record.keys() - {"decided_at", "heads", "absent"}}
    return said | {"evidence": [record["evidence"]["count"], record["evidence"]["digest"]]}


def _measure(session: Session, evidence: Evidence) -> tuple[int, str, bool]:
    """The digest is the BLAKE3 of the sorted ids, one to a line: trials, then other records."""
    hasher, count, has_ungradable = blake3(), 0, False
    for lines, trials, ungradable in _sorted_ids(session, evidence):
        hasher.update(f"{lines}\n".encode())
        count, has_ungradable = count + trials, has_ungradable or ungradable
    others = sorted(set(evidence.records))
    hasher.update("".join(f"{each}\n" for each in others).encode())
    return count + len(others), hasher.hexdigest(), has_ungradable


def _sorted_ids(session: Session, evidence: Evidence) -> list[tuple[Any, ...]]:
    """Stretches of the trials' ids, each with its size and whether one was ungradable."""
    if not all(map(is_narrow, evidence.trials)):
        return session.tuples(
            "SELECT array_to_string(list_sort(list(id)), chr(10)), count(*),"
            f" bool_or(outcome = 'ungradable') FROM {evidence.trials_sql(session)}"
            " GROUP BY id[:2] ORDER BY id[:2]"
        )
    query = "SELECT batch, list(id), bool_or(outcome = 'ungradable') FROM {} GROUP BY batch".format
    rows = [row for each in evidence.trials for row in batchwise(session, each, query)]
    ids = sorted(set[str]().union(*(ids for _, ids, _ in rows)))
    return [("\n".join(ids), len(ids), any(ungradable for *_, ungradable in rows))] if ids else []


def _refuse_conflicts(session: Session, evidence: Evidence) -> None:
    if conflicts := conflicts_within(session, evidence):
        trial_id, case_id = conflicts[0]
        raise ConflictError(
            f"no decision is made over {counted(len(conflicts), 'trial')} in conflict, such as "
            f"{trial_id[:12]} of {shown(case_id)}; `ledger verify` lists them: retract one side"
        )


def _without_routine(
    findings: Sequence[Finding], is_routine: Callable[[Finding], bool]
) -> tuple[list[int], dict[str, int]]:
    """The places of the findings that the record keeps, and how many of each verdict it omits."""
    kept, routine, omitted = [], Counter[str](), Counter[str]()
    for place, finding in enumerate(findings):
        if is_routine(finding):
            routine[finding.verdict] += 1
            if routine[finding.verdict] > _MOST_ROUTINE_FINDINGS:
                omitted[finding.verdict] += 1
                continue
        kept.append(place)
    return kept, dict(omitted)


def _stored_finding(finding: Finding) -> Record:
    stored: Record = {
        "subject": finding.subject,
        "verdict": finding.verdict,
        "reason": finding.reason,
    }
    if finding.figures:
        stored["figures"] = _rounded(finding.figures)
    if finding.cites:
        stored["cites"] = list(dict.fromkeys(finding.cites))[:_MOST_CITES]
    return stored


def _rounded(value: Any) -> Any:
    """To nine decimals, or nine significant digits below one. What is not finite is null."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(item) for item in value]
    if isinstance(value, Integral):
        return int(value)
    number = float(value)
    if not math.isfinite(number):
        return None
    return round(number, _DIGITS) if abs(number) >= 1 else float(f"{number:.{_DIGITS}g}")
