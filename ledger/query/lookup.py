"""Find records by id, by a prefix of one or by kind, and runs by name."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import orjson

from ledger.errors import InputError, NotFoundError, shown
from ledger.query.engine import literal, literal_rows, one_of
from ledger.query.session import Session
from ledger.query.tables import AMENDING_KINDS
from ledger.records.canonical import Record
from ledger.records.trial import CITED_KINDS
from ledger.records.values import clean_id, clean_name

_LEAST_RUN_PREFIX = 8
_KEY_DIGITS = 8
_BLOB_HASHES = [f"json_extract_string(record, '{name}')" for name in ("blob", "sha256")]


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
    in_force = "true" if retracted else "id NOT IN (SELECT id FROM internal.retracted)"
    lines = "internal.amendments" if set(kinds) <= set(AMENDING_KINDS) else "internal.lines"
    rows = session.remembered(
        f"SELECT id, any_value(record) FROM {lines}"
        f" WHERE kind IN ({', '.join(map(literal, kinds))}) AND v = 1 AND ({where}) AND {in_force}"
        " GROUP BY id ORDER BY min((received_at, line)), id"
    )
    return [Stored(record_id, orjson.loads(record)) for record_id, record in rows]


def blob_records(session: Session, prefix: str) -> list[Stored]:
    """The records of the blobs whose BLAKE3 or SHA-256 starts so."""
    either = " OR ".join(f"starts_with({each}, {literal(prefix)})" for each in _BLOB_HASHES)
    return of_kind(session, "blob", where=either)


def blob_ids(session: Session) -> list[str]:
    """Every blob that has a record."""
    return session.column(f"SELECT {_BLOB_HASHES[0]} FROM internal.lines WHERE kind = 'blob'")


def citable_records(session: Session) -> list[tuple[str, str, str | None, str | None]]:
    """The id, kind, `version` and `continues` of each record that a new trial may cite."""
    return session.tuples(
        "SELECT DISTINCT id, kind, record->>'version', record->>'continues' FROM internal.lines"
        f" WHERE {one_of('kind', CITED_KINDS)} AND id NOT IN (SELECT id FROM internal.retracted)"
    )


def harnesses_named(session: Session, name: str | None) -> list[Stored]:
    named = f"json_extract_string(record, 'name') = {literal(name)}"
    return of_kind(session, "harness", where=named)


def records_by_id(session: Session, ids: Iterable[str]) -> dict[str, Record]:
    rows = session.tuples(f"SELECT id, record FROM internal.lines WHERE id IN {literal_rows(ids)}")
    return {record_id: orjson.loads(record) for record_id, record in rows}


def present_ids(session: Session, records: Mapping[str, Record]) -> set[str]:
    """The ids of those `records` that are stored, retracted or not."""
    kinds = one_of("kind", {record["kind"] for record in records.values()})
    query = f"SELECT id FROM internal.lines WHERE {kinds} AND {one_of('id', records)}"
    return set(session.column(query))


def holds_id(session: Session, prefix: str) -> bool:
    query = f"FROM internal.lines WHERE starts_with(id, {literal(prefix)}) LIMIT 1"
    return bool(session.column(query))


def kinds_by_id(session: Session, record_ids: Iterable[str]) -> dict[str, str]:
    """The kind of each record that is stored: as it is, or as a copy taken from a fork."""
    ids = literal_rows(record_ids)
    rows = session.tuples(
        f"SELECT id, kind FROM internal.lines WHERE id IN {ids} UNION ALL"
        " SELECT labels['origin_id'], kind FROM internal.lines"
        f" WHERE is_trial AND labels['origin_id'] IN {ids}"
    )
    return dict(rows)


def ids_of_other_kinds(session: Session, kinds: Collection[str]) -> list[str]:
    return session.column(f"SELECT id FROM internal.lines WHERE kind NOT IN {literal_rows(kinds)}")


def records_near(session: Session, prefixes: Collection[str]) -> list[tuple[str, str, bool]]:
    """The id, the kind and whether it is retracted, of each record that may fit a prefix."""
    return session.tuples(
        "SELECT DISTINCT id, kind, id IN (SELECT id FROM internal.retracted) FROM internal.lines"
        f" WHERE {_may_start('id', prefixes)} ORDER BY id"
    )


def blobs_near(session: Session, prefixes: Collection[str]) -> list[Stored]:
    """The records of the blobs whose BLAKE3 or SHA-256 may fit a prefix."""
    either = " OR ".join(_may_start(each, prefixes) for each in _BLOB_HASHES)
    return of_kind(session, "blob", where=either)


def _may_start(column: str, prefixes: Collection[str]) -> str:
    """One comparison for any number of prefixes. It may let through a little more."""
    digits = min(_KEY_DIGITS, *map(len, prefixes))
    return f"left({column}, {digits}) IN {literal_rows({each[:digits] for each in prefixes})}"
