"""Find records, and say how they stand."""

from collections.abc import Iterable
from typing import NamedTuple

import orjson

from ledger.errors import InputError, NotFoundError, shown
from ledger.query.engine import literal, literal_rows
from ledger.query.session import Session
from ledger.records.canonical import Record
from ledger.records.values import clean_id, clean_name

_LEAST_RUN_PREFIX = 8


class Stored(NamedTuple):
    id: str
    record: Record


def id_prefix(text: str) -> str:
    prefix = clean_id(text.strip() if isinstance(text, str) else text)
    if prefix is None:
        raise InputError("expected an id, got nothing")
    return prefix


def only_match(prefix: str, matches: Iterable[str], noun: str = "record") -> str:
    """The one id that a prefix stands for."""
    found = sorted(set(matches))
    if not found:
        raise NotFoundError(f"no {noun} has the id {shown(prefix, 70)}")
    if len(found) > 1:
        examples = " and ".join(each[: len(prefix) + 8] for each in found[:2])
        raise InputError(f"the id {prefix} is ambiguous: it starts both {examples}")
    return found[0]


def find(session: Session, record_id: str) -> Stored:
    """The record with an id, or any unique prefix of one. A blob's hash finds its record."""
    prefix = id_prefix(record_id)
    matches = dict(
        session.tuples(
            "SELECT DISTINCT id, record FROM internal.lines"
            f" WHERE starts_with(id, {literal(prefix)}) ORDER BY id LIMIT 2"
        )
    )
    if not matches and (blobs := blob_records(session, prefix)):
        only_match(prefix, (each.record["blob"] for each in blobs))
        return blobs[0]
    found = only_match(prefix, matches)
    return Stored(found, orjson.loads(matches[found]))


def find_run(session: Session, run_id: str) -> str:
    """The run of that name, or the only one that starts with it: some runs are named by a hash."""
    name = clean_name(run_id) or ""
    test = "starts_with(run_id, {})" if len(name) >= _LEAST_RUN_PREFIX else "run_id = {}"
    named = test.format(literal(name))
    runs = session.column(f"SELECT DISTINCT run_id FROM internal.lines WHERE is_trial AND {named}")
    if not runs:
        raise NotFoundError(f"no trial has the run_id {shown(run_id, 80)}")
    return name if name in runs else only_match(name, runs, "run")


def of_kind(
    session: Session, *kinds: str, where: str = "true", retracted: bool = False
) -> list[Stored]:
    """Records of version 1, oldest first. Retracted ones only if asked for."""
    if not any((kind, 1) in session.tables.kinds for kind in kinds):
        return []
    standing = "true" if retracted else "id NOT IN (SELECT id FROM internal.retracted)"
    rows = session.remembered(
        f"SELECT id, any_value(record) FROM internal.lines"
        f" WHERE kind IN ({', '.join(map(literal, kinds))}) AND v = 1 AND ({where}) AND {standing}"
        " GROUP BY id ORDER BY min((received_at, line)), id"
    )
    return [Stored(record_id, orjson.loads(record)) for record_id, record in rows]


def with_twins(session: Session, record_ids: Iterable[str]) -> set[str]:
    """The given ids, and those of trials with the same key and result as one of them."""
    ids = set(record_ids)
    twins = session.column(
        "SELECT id FROM internal.disputed SEMI JOIN"
        f" (FROM internal.disputed WHERE id IN {literal_rows(ids)}) USING (key, result)"
    )
    return ids.union(twins)


def retractions_of(session: Session, record_ids: Iterable[str]) -> list[Stored]:
    """The standing retractions that name any of these records, or their twins."""
    ids = literal_rows(with_twins(session, record_ids))
    named = f"id IN (SELECT retraction FROM internal.retracted WHERE id IN {ids})"
    return of_kind(session, "retraction", where=named)


def redactions(session: Session) -> dict[str, str]:
    """Each redacted blob and its retraction. Redaction is for good: a withdrawn one counts too."""
    found = of_kind(session, "retraction", where="json_exists(record, 'blobs')", retracted=True)
    return {blob: each.id for each in found for blob in each.record["blobs"]}


def blob_records(session: Session, prefix: str) -> list[Stored]:
    """The records of the blobs whose BLAKE3 or SHA-256 starts so."""
    either = " OR ".join(
        f"starts_with(json_extract_string(record, '{name}'), {literal(prefix)})"
        for name in ("blob", "sha256")
    )
    return of_kind(session, "blob", where=either)


def unexplained_absences(session: Session) -> set[str]:
    """Parents that the store lacks, and for which no record says why."""
    absent = set(session.absent)
    if not absent:
        return absent
    explained = of_kind(session, "retraction", where="json_exists(record, 'absent')")
    return absent.difference(*(record["absent"] for _, record in explained))


def conflicts(session: Session) -> list[tuple[str, list[str]]]:
    """The case, and the id of each side, for every key that has several results."""
    return session.tuples(
        "SELECT any_value(case_id), list(id ORDER BY id) FROM internal.standing"
        " WHERE standing = 'conflict' GROUP BY key ORDER BY ALL"
    )


def conflict_count(session: Session) -> int:
    if not session.tables.disputed:
        return 0
    query = "SELECT count(*) FROM internal.standing WHERE standing = 'conflict'"
    return int(session.remembered(query)[0][0])


def unread_count(session: Session) -> int:
    """Trials and retractions of a later version, without which answers may be incomplete."""
    if all(version <= 1 for _, version in session.tables.kinds):
        return 0
    query = "SELECT count(*) FROM internal.lines WHERE v > 1 AND kind IN ('trial', 'retraction')"
    return int(session.column(query)[0])


def standing_against(session: Session, record_id: str) -> list[dict[str, str]]:
    """Why a record no longer counts, or a blob is gone."""
    found = find(session, record_id)
    standing = retractions_of(session, [found.id])
    if found.record["kind"] == "blob" and (
        redaction := redactions(session).get(found.record["blob"])
    ):
        standing.append(find(session, redaction))
    return [{"id": each.id, "reason": each.record["reason"]} for each in standing]
