"""What the store holds under given ids, or prefixes of ids."""

from collections.abc import Collection, Iterable, Mapping

import orjson

from ledger.query.engine import literal, literal_rows, one_of
from ledger.query.lookup import Stored, of_kind
from ledger.query.session import Session
from ledger.records.canonical import Record

_KEY_DIGITS = 8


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
    hashes = (f"json_extract_string(record, '{name}')" for name in ("blob", "sha256"))
    either = " OR ".join(_may_start(each, prefixes) for each in hashes)
    return of_kind(session, "blob", where=either)


def _may_start(column: str, prefixes: Collection[str]) -> str:
    """One comparison for any number of prefixes. It may let through a little more."""
    digits = min(_KEY_DIGITS, *map(len, prefixes))
    return f"left({column}, {digits}) IN {literal_rows({each[:digits] for each in prefixes})}"
