"""Read the quarantine list as it is stored: entries made by hand, and those in a decision."""

from collections.abc import Iterator
from contextlib import suppress

from ledger.errors import InputError
from ledger.query.for_rules import Session, Stored, newest_decisions, of_kind, present_names
from ledger.records.canonical import Record
from ledger.records.times import parse_time
from ledger.rules.gate.v1.facts import Carried, Case, HandEntry

_TEXTS = ("case_id", "reason", "owner", "tracking", "cause")


def hand_entries(session: Session) -> dict[str, HandEntry]:
    """The newest entry for each case. A record that cannot be read shields nothing."""
    entries, names = {}, present_names(session)
    for entry_id, record in of_kind(session, "quarantine"):
        with suppress(KeyError, TypeError, InputError):
            record["case_id"] = names.get(record["case_id"], record["case_id"])
            entries[record["case_id"]] = HandEntry(
                id=entry_id,
                at=parse_time(record["at"]),
                expires_at=parse_time(record["expires_at"]) if "expires_at" in record else None,
                **{name: str(record[name]) for name in _TEXTS if name in record},
            )
    return entries


def previous_decision(session: Session, name: str) -> Stored | None:
    """A policy whose name is empty carries on from a decision under any name."""
    found = newest_decisions(session, "gate", name or None)
    return found[0] if found else None


def carried(session: Session, decision: Record) -> dict[Case, Carried]:
    """The automatic entries. One made by hand has its own record, and needs no carrying."""
    entries = {}
    for finding, entry in listed_entries(session, decision):
        if "entry" in entry:
            continue
        with suppress(InputError):
            since = parse_time(entry.get("since"))
            case = Case(finding["subject"], str(finding["figures"].get("tried_on", "")))
            entries[case] = Carried(since=since, released_at_trials=entry.get("trials"))
    return entries


def listed_entries(session: Session, decision: Record) -> Iterator[tuple[Record, Record]]:
    """Each finding that has an entry, under its case's present name, and that entry."""
    names = present_names(session)
    for finding in decision.get("findings", ()):
        if isinstance(entry := finding.get("figures", {}).get("quarantine"), dict):
            yield finding | {"subject": names.get(finding["subject"], finding["subject"])}, entry
