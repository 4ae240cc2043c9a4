"""The stored lines as they are, whether or not they count: by id, by batch and by kind."""

from collections.abc import Collection, Iterator

from ledger.query import lookup
from ledger.query.engine import literal, literal_rows
from ledger.query.session import Session

_KEY_DIGITS = 8


def first_batch(session: Session, record_id: str) -> str:
    """The batch in which a stored record first arrived."""
    (batch,) = session.column(
        f"SELECT batch FROM internal.lines WHERE id = {literal(record_id)}"
        " ORDER BY received_at, batch LIMIT 1"
    )
    return str(batch)


def ids_of_kind(session: Session, kind: str, batches: Collection[str]) -> set[str]:
    where = f"kind = {literal(kind)} AND batch IN {literal_rows(batches)}"
    return set(session.column(f"SELECT id FROM internal.lines WHERE {where}"))


def ids_of_other_kinds(session: Session, kinds: Collection[str]) -> list[str]:
    return session.column(f"SELECT id FROM internal.lines WHERE kind NOT IN {literal_rows(kinds)}")


def bodies(
    session: Session, batches: Collection[str], ids: Collection[str] | None
) -> Iterator[str]:
    """The JSON of these batches' records, in the order of the log. `None` asks for every id."""
    wanted = "true" if ids is None else f"id IN {literal_rows(ids)}"
    for (record,) in session.stream(
        f"SELECT record FROM internal.lines WHERE batch IN {literal_rows(batches)} AND {wanted}"
        " ORDER BY received_at, batch, line"
    ):
        yield record


def records_near(session: Session, prefixes: Collection[str]) -> list[tuple[str, str, bool]]:
    """The id, the kind and whether it is retracted, of each record that may fit a prefix."""
    return session.tuples(
        "SELECT DISTINCT id, kind, id IN (SELECT id FROM internal.retracted) FROM internal.lines"
        f" WHERE {_may_start('id', prefixes)} ORDER BY id"
    )


def blobs_near(session: Session, prefixes: Collection[str]) -> list[lookup.Stored]:
    """The records of the blobs whose BLAKE3 or SHA-256 may fit a prefix."""
    hashes = (f"json_extract_string(record, '{name}')" for name in ("blob", "sha256"))
    either = " OR ".join(_may_start(each, prefixes) for each in hashes)
    return lookup.of_kind(session, "blob", where=either)


def _may_start(column: str, prefixes: Collection[str]) -> str:
    """One comparison for any number of prefixes. It may let through a little more."""
    digits = min(_KEY_DIGITS, *map(len, prefixes))
    return f"left({column}, {digits}) IN {literal_rows({each[:digits] for each in prefixes})}"
