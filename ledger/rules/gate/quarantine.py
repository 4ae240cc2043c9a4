"""Add to the quarantine list by hand, release from it, and list it."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

from ledger.config import check_value
from ledger.decisions.retracted_text import RetractedText, withhold
from ledger.errors import InputError, NotFoundError, shown, suggestion, warn
from ledger.formats.common.pytest_names import case_id_of
from ledger.query.decisions import unfollowed_decisions
from ledger.query.engine import literal
from ledger.query.evidence import as_recorded
from ledger.query.reader import Reader
from ledger.query.session import Row, Session
from ledger.records.canonical import Record, new_record
from ledger.records.signature import signature_id
from ledger.records.times import now, parse_time, spell_time
from ledger.records.values import clean_message, clean_name
from ledger.rules.gate.v1.entries import carried, hand_entries, listed_entries
from ledger.rules.gate.v1.facts import HandEntry
from ledger.rules.gate.v1.gather import take_case
from ledger.rules.gate.v1.policy import EXPIRE_DAYS, Days
from ledger.rules.gate.v2.by_hand import covering, names_covering
from ledger.rules.gate.v2.likeness import is_like
from ledger.rules.gate.v2.rates.carrying import carriers

Shields = Mapping[str, Row | None]
"""The entry in force under each name. `None` stops a wider entry from covering that name."""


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
    for _, decision in carriers(session):
        listed |= {case.id for case in carried(session, decision)}
    case_id = record["case_id"]
    covers_one = any(case_id in names_covering(each) for each in listed)
    is_covered = not listed.isdisjoint(names_covering(case_id)) and _has_trials(session, case_id)
    if not covers_one and not is_covered:
        hint = suggestion(case_id, sorted(listed))
        raise NotFoundError(f"{shown(case_id, 200)} is not in quarantine{hint}")
    return reader.store.append([record])[0]


def in_force(session: Session) -> list[Row]:
    """The entries that hold now: those of each policy's last decisions, and those by hand."""
    held = filter(None, shields(session).values())
    rows = [{key: row[key] for key in row if key != "signatures"} for row in held]
    return sorted(rows, key=lambda row: row["case_id"])


def by_leg(session: Session) -> list[Row]:
    """The entries in force, each with the `leg` or subject that it holds on; `None` is all."""
    by_hand = {row["case_id"]: row | {"leg": None} for row in in_force(session) if row["owner"]}
    automatic = {
        (row["case_id"], leg): row | {"leg": leg or None}
        for row, leg, _ in _holding(session, hand_entries(session), now())
        if row["case_id"] not in by_hand
    }
    rows = [*by_hand.values(), *automatic.values()]
    return sorted(rows, key=lambda row: (row["case_id"], row["leg"] or ""))


def covered(session: Session, case_ids: Iterable[str], leg: str | None) -> list[str]:
    """Those of the cases that an entry holds for, on this leg or on all."""
    listed, rows = shields(session), by_leg(session)
    names = {row["case_id"] for row in rows if row["leg"] in (None, leg)}
    return [
        case_id
        for case_id in case_ids
        if not names.isdisjoint(names_covering(case_id)) and excuse(listed, case_id, None)
    ]


def entries_of(session: Session, series: Iterable[Row]) -> Iterator[Row | None]:
    """The entry that holds for each row of `rates`. An automatic one holds on its subject alone."""
    listed = shields(session)
    automatic = {(row["case_id"], row["leg"] or ""): row for row in by_leg(session)}
    for row in series:
        named = (listed[name] for name in names_covering(row["case_id"]) if name in listed)
        entry = next(named, None)
        yield automatic.get(take_case(dict(row))) if entry and not entry["owner"] else entry


def shields(session: Session) -> Shields:
    at, entries, states = now(), hand_entries(session), _states_by_hand(session)
    # A name is left out if a newer record for its function speaks for it.
    own = [hand for name, hand in covering(entries, entries).items() if hand.case_id == name]
    ended: dict[str, Row | None] = dict.fromkeys(hand.case_id for hand in own)
    held = {}
    for hand in own:
        holds = states.get(hand.id, {hand.case_id: True})
        if hand.expires_at and at < hand.expires_at and any(holds.values()):
            row = _row(hand.case_id, hand.reason, hand.at, hand.expires_at, hand.id)
            held[hand.case_id] = row | {"owner": hand.owner, "tracking": hand.tracking or None}
            ended |= {case_id: None for case_id in holds if not holds[case_id]}
    return ended | _automatic(session, entries, at) | held


def excuse(listed: Shields, case_id: str, message: str | None) -> str | None:
    """The reason of the entry that shields this failure, if one does."""
    for name in names_covering(case_id):
        if name not in listed:
            continue
        if (row := listed[name]) is None:
            return None
        is_automatic = "signatures" in row
        if not is_automatic or (
            name == case_id and is_like(signature_id(message), row["signatures"])
        ):
            return str(row["reason"])
    return None


def _automatic(session: Session, entries: Mapping[str, HandEntry], at: datetime) -> dict[str, Row]:
    """The automatic entries that hold, each with the `signatures` that it shields."""
    rows: dict[str, Row] = {}
    for row, _, signatures in _holding(session, entries, at):
        rows.setdefault(row["case_id"], row).setdefault("signatures", []).extend(signatures)
    return rows


def _holding(
    session: Session, entries: Mapping[str, HandEntry], at: datetime
) -> Iterable[tuple[Row, str, list[str]]]:
    """Each automatic entry that holds, what its case was tried on, and its signatures."""
    for decision_id, finding, entry in _carried_findings(session):
        case_id = finding["subject"]
        since, until = parse_time(entry.get("since")), parse_time(entry.get("until"))
        hand = covering(entries, [case_id]).get(case_id)
        is_released = hand and not hand.expires_at and hand.at > since
        if entry.get("state") == "holding" and at < until and not is_released:
            row = _row(case_id, finding["reason"], since, until, decision_id)
            yield row, finding["figures"].get("tried_on", ""), entry.get("signatures", [""])


def _carried_findings(session: Session) -> Iterable[tuple[str, Record, Record]]:
    """Of decisions made side by side, the newer entry speaks, and else one that does not hold."""
    found, ranks = {}, dict[object, tuple[datetime, bool]]()
    retracted = RetractedText(session)
    for decision_id, decision in carriers(session):
        texts = retracted.unknown_to(decision)
        for finding, entry in listed_entries(session, decision):
            if "entry" in entry:
                continue
            key = (
                decision["figures"]["name"],
                finding["subject"],
                finding["figures"].get("tried_on"),
            )
            rank = parse_time(entry.get("since")), entry.get("state") != "holding"
            if key not in ranks or rank > ranks[key]:
                said = finding | {"reason": withhold(finding["reason"], texts)}
                found[key], ranks[key] = (decision_id, said, entry), rank
    return found.values()


def _states_by_hand(session: Session) -> dict[str, dict[str, bool]]:
    """For each entry by hand, whether the last decisions honour it for each case that it covers."""
    states: dict[str, dict[str, bool]] = {}
    for _, decision in unfollowed_decisions(session, "gate"):
        for finding, entry in listed_entries(session, decision):
            if "entry" in entry:
                cases, case_id = states.setdefault(entry["entry"], {}), finding["subject"]
                cases[case_id] = cases.get(case_id, True) and entry.get("state") == "holding"
    return states


def _case_id(session: Session, case: str) -> str:
    """pytest's node id stands for its test, unless trials are stored under that very text."""
    as_test = case_id_of(case)
    return case if as_test == case or _has_trials(session, case) else as_test


def _has_trials(session: Session, case_id: str) -> bool:
    """Whether an entry of this name would cover some trial."""
    starts_so = as_recorded(f"starts_with(case_id, {literal(case_id)})")
    known = session.column(f"SELECT DISTINCT case_id FROM {starts_so}")
    return any(case_id in names_covering(each) for each in known)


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
