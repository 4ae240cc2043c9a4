"""Add to the quarantine list by hand, release from it, and list it."""

from datetime import datetime, timedelta
from typing import Any

from ledger.config import check_value
from ledger.errors import InputError, NotFoundError, shown, suggestion, warn
from ledger.formats.common.pytest_names import case_id_of
from ledger.query.decisions import newest_decisions
from ledger.query.engine import literal
from ledger.query.evidence import as_recorded
from ledger.query.reader import Reader
from ledger.query.session import Row, Session
from ledger.records.canonical import Record, new_record
from ledger.records.times import now, parse_time, spell_time
from ledger.records.values import clean_message, clean_name
from ledger.rules.gate.v1.entries import carried, hand_entries, listed_entries
from ledger.rules.gate.v1.policy import EXPIRE_DAYS, Days


def add(
    reader: Reader,
    case: str,
    *,
    owner: str,
    reason: str,
    days: int | None,
    tracking: str | None,
    cause: str | None,
) -> str:
    at, length = now(), check_value("days", EXPIRE_DAYS if days is None else days, Days)
    session = reader.session()
    record = _record(
        _case_id(session, case),
        reason,
        at,
        owner=_required(clean_name(owner), "an owner"),
        expires_at=spell_time(at + timedelta(days=length)),
        tracking=clean_name(tracking or ""),
        cause=clean_name(cause or ""),
    )
    case_id = record["case_id"]
    if not _has_trials(session, case_id):
        known = session.column(f"SELECT DISTINCT case_id FROM {as_recorded()} ORDER BY 1")
        warn(f"no trial has the case_id {shown(case_id, 200)} yet{suggestion(case_id, known)}")
    return reader.store.append([record])[0]


def release(reader: Reader, case: str, *, reason: str) -> str:
    session = reader.session()
    record = _record(_case_id(session, case), reason, now())
    listed = {each.case_id for each in hand_entries(session).values() if each.expires_at}
    for _, decision in newest_decisions(session, "gate"):
        listed |= {case.id for case in carried(session, decision)}
    if (case_id := record["case_id"]) not in listed:
        hint = suggestion(case_id, sorted(listed))
        raise NotFoundError(f"{shown(case_id, 200)} is not in quarantine{hint}")
    return reader.store.append([record])[0]


def in_force(session: Session) -> list[Row]:
    """The entries that hold now: those of each policy's newest decision, and those by hand."""
    at, by_hand = now(), hand_entries(session)
    rows: dict[str, Row] = {}
    refused = set()
    for decision_id, decision in newest_decisions(session, "gate"):
        for finding, entry in listed_entries(session, decision):
            if entry.get("state") != "holding":
                refused.add(entry.get("entry"))
            elif "entry" not in entry:
                since, until = parse_time(entry.get("since")), parse_time(entry.get("until"))
                hand = by_hand.get(finding["subject"])
                is_released = hand and not hand.expires_at and hand.at > since
                if at < until and not is_released:
                    row = _row(finding["subject"], finding["reason"], since, until, decision_id)
                    rows.setdefault(finding["subject"], row)
    for hand in by_hand.values():
        if hand.expires_at and at < hand.expires_at and hand.id not in refused:
            row = _row(hand.case_id, hand.reason, hand.at, hand.expires_at, hand.id)
            rows[hand.case_id] = row | {"owner": hand.owner, "tracking": hand.tracking or None}
    return [rows[case_id] for case_id in sorted(rows)]


def _case_id(session: Session, case: str) -> str:
    """pytest's node id stands for its test, unless trials are stored under that very text."""
    as_test = case_id_of(case)
    return case if as_test == case or _has_trials(session, case) else as_test


def _has_trials(session: Session, case_id: str) -> bool:
    query = f"SELECT 1 FROM {as_recorded()} WHERE case_id = {literal(case_id)} LIMIT 1"
    return bool(session.tuples(query))


def _record(case: str, reason: str, at: datetime, **fields: Any) -> Record:
    return new_record(
        "quarantine",
        case_id=_required(clean_name(case), "a case"),
        reason=_required(clean_message(reason), "a reason"),
        at=spell_time(at),
        **fields,
    )


def _required(text: str | None, what: str) -> str:
    if not text or text.isspace():
        raise InputError(f"a change to the quarantine list needs {what}")
    return text


def _row(case_id: str, reason: str, since: datetime, until: datetime, source: str) -> Row:
    return {
        "case_id": case_id,
        "reason": reason,
        "owner": None,
        "tracking": None,
        "since": spell_time(since),
        "until": spell_time(until),
        "id": source,
    }
