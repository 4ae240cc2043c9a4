"""The quarantine list as it is stored: entries made by hand, and those in a decision."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import orjson

from ledger.config import check_value
from ledger.errors import InputError, NotFoundError, shown, suggestion, warn
from ledger.formats.common.pytest_names import case_id_of
from ledger.query import lookup
from ledger.query.engine import literal
from ledger.query.reader import Reader
from ledger.query.rekeying import present_names
from ledger.query.session import Row, Session
from ledger.records.canonical import Record, new_record
from ledger.records.decision import malformation
from ledger.records.times import now, parse_time, spell_time
from ledger.records.values import clean_message, clean_name
from ledger.rules.gate.v1.facts import Carried, Case, HandEntry
from ledger.rules.gate.v1.policy import EXPIRE_DAYS, Days

_TEXTS = ("case_id", "reason", "owner", "tracking", "cause")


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
        known = session.column("SELECT DISTINCT case_id FROM internal.evidence ORDER BY 1")
        warn(f"no trial has the case_id {shown(case_id, 200)} yet{suggestion(case_id, known)}")
    return reader.store.append([record])[0]


def release(reader: Reader, case: str, *, reason: str) -> str:
    session = reader.session()
    record = _record(_case_id(session, case), reason, now())
    listed = {each.case_id for each in hand_entries(session).values() if each.expires_at}
    for _, decision in _newest_decisions(session):
        listed |= {case.id for case in carried(session, decision)}
    if (case_id := record["case_id"]) not in listed:
        hint = suggestion(case_id, sorted(listed))
        raise NotFoundError(f"{shown(case_id, 200)} is not in quarantine{hint}")
    return reader.store.append([record])[0]


def standing(session: Session) -> list[Row]:
    """The entries that hold now: those of each policy's newest decision, and those by hand."""
    at, by_hand = now(), hand_entries(session)
    rows: dict[str, Row] = {}
    refused = set()
    for decision_id, decision in _newest_decisions(session):
        for finding, entry in _listed(session, decision):
            if entry.get("state") != "holding":
                refused.add(entry.get("entry"))
            elif "entry" not in entry:
                since, until = parse_time(entry.get("since")), parse_time(entry.get("until"))
                hand = by_hand.get(finding["subject"])
                if at < until and not (hand and not hand.expires_at and hand.at > since):
                    row = _row(finding["subject"], finding["reason"], since, until, decision_id)
                    rows.setdefault(finding["subject"], row)
    for hand in by_hand.values():
        if hand.expires_at and at < hand.expires_at and hand.id not in refused:
            row = _row(hand.case_id, hand.reason, hand.at, hand.expires_at, hand.id)
            rows[hand.case_id] = row | {"owner": hand.owner, "tracking": hand.tracking or None}
    return [rows[case_id] for case_id in sorted(rows)]


def hand_entries(session: Session) -> dict[str, HandEntry]:
    """The newest for each case. A record that cannot be read shields nothing."""
    entries, names = {}, present_names(session)
    for entry_id, record in lookup.of_kind(session, "quarantine"):
        with suppress(KeyError, TypeError, InputError):
            record["case_id"] = names.get(record["case_id"], record["case_id"])
            entries[record["case_id"]] = HandEntry(
                id=entry_id,
                at=parse_time(record["at"]),
                expires_at=parse_time(record["expires_at"]) if "expires_at" in record else None,
                **{name: str(record[name]) for name in _TEXTS if name in record},
            )
    return entries


def previous_decision(session: Session, name: str) -> lookup.Stored | None:
    return next(iter(_newest_decisions(session, name)), None)


def carried(session: Session, decision: Record) -> dict[Case, Carried]:
    """The automatic entries. One made by hand has its own record, and needs no carrying."""
    entries = {}
    for finding, entry in _listed(session, decision):
        if "entry" in entry:
            continue
        with suppress(InputError):
            since = parse_time(entry.get("since"))
            case = Case(finding["subject"], str(finding["figures"].get("tried_on", "")))
            entries[case] = Carried(since=since, released_at_trials=entry.get("trials"))
    return entries


def _listed(session: Session, decision: Record) -> Iterator[tuple[Record, Record]]:
    """Each finding that has an entry, under its case's present name, and that entry."""
    names = present_names(session)
    for finding in decision.get("findings", ()):
        if isinstance(entry := finding.get("figures", {}).get("quarantine"), dict):
            yield finding | {"subject": names.get(finding["subject"], finding["subject"])}, entry


def _newest_decisions(session: Session, name: str | None = None) -> list[lookup.Stored]:
    """The newest standing gate decision for each policy name, or for one."""
    rows = session.tuples(
        "SELECT id, record FROM (SELECT id, record, received_at, line,"
        " json_extract_string(record, ['rule', '$.figures.name']) AS about FROM internal.lines"
        " WHERE kind = 'decision' AND id NOT IN (SELECT id FROM internal.retracted))"
        f" WHERE about[1] = 'gate' AND {f'about[2] = {literal(name)}' if name else 'true'}"
        " QUALIFY row_number() OVER"
        " (PARTITION BY about[2] ORDER BY received_at DESC, line DESC, id) = 1 ORDER BY id"
    )
    found = (lookup.Stored(each, orjson.loads(record)) for each, record in rows)
    return [each for each in found if not malformation(each.record)]


def _case_id(session: Session, case: str) -> str:
    """pytest's node id stands for its test, unless trials are stored under that very text."""
    as_test = case_id_of(case)
    return case if as_test == case or _has_trials(session, case) else as_test


def _has_trials(session: Session, case_id: str) -> bool:
    query = f"SELECT 1 FROM internal.evidence WHERE case_id = {literal(case_id)} LIMIT 1"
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
