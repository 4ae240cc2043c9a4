"""What a writer asks before it appends: which records and trials the store holds already."""

from collections.abc import Collection, Iterable, Iterator, Mapping

import orjson

from ledger.query.engine import literal, literal_rows, one_of
from ledger.query.lookup import Stored, of_kind
from ledger.query.session import Session
from ledger.records.canonical import Record
from ledger.records.trial import CITED_KINDS


def present_ids(session: Session, records: Mapping[str, Record]) -> set[str]:
    """The ids of those `records` that are stored, retracted or not."""
    kinds = one_of("kind", {record["kind"] for record in records.values()})
    query = f"SELECT id FROM internal.lines WHERE {kinds} AND {one_of('id', records)}"
    return set(session.column(query))


def retracted_ids(session: Session, record_ids: Iterable[str]) -> set[str]:
    query = f"SELECT id FROM internal.retracted WHERE id IN {literal_rows(record_ids)}"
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


def citable_records(session: Session) -> list[tuple[str, str, str | None, str | None]]:
    """The id, kind, `version` and `continues` of each record that a new trial may cite."""
    return session.tuples(
        "SELECT DISTINCT id, kind, record->>'version', record->>'continues' FROM internal.lines"
        f" WHERE {one_of('kind', CITED_KINDS)} AND id NOT IN (SELECT id FROM internal.retracted)"
    )


def harnesses_named(session: Session, name: str | None) -> list[Stored]:
    named = f"json_extract_string(record, 'name') = {literal(name)}"
    return of_kind(session, "harness", where=named)


def imports_of(session: Session, names: Iterable[str], digests: Iterable[str]) -> list[Stored]:
    """The `import` records with one of these file names or digests, oldest first."""
    either = (
        f"json_extract_string(record, 'name') IN {literal_rows(names)}"
        f" OR json_extract_string(record, 'digest') IN {literal_rows(digests)}"
    )
    return of_kind(session, "import", where=either)


def trial_ids_in_run(session: Session, run_id: str) -> set[str]:
    return _trial_ids(session, f"run_id = {literal(run_id)}")


def trial_ids_in_batch(session: Session, batch_id: str) -> set[str]:
    return _trial_ids(session, f"batch = {literal(batch_id)}")


def trials_in_runs(session: Session, runs: Collection[str]) -> Iterator[tuple[str, Record, bool]]:
    """Each trial's id, its record, and whether it is retracted. The run `""` stands for none."""
    in_runs = one_of("run_id", runs) + (" OR run_id IS NULL" if "" in runs else "")
    rows = session.stream(
        "SELECT id, record, id IN (SELECT id FROM internal.standing WHERE standing = 'retracted')"
        f" FROM internal.lines WHERE is_trial AND ({in_runs})"
    )
    return ((trial_id, orjson.loads(body), retracted) for trial_id, body, retracted in rows)


def trials_with_token(session: Session, token: str, runs: Collection[str]) -> Iterator[Record]:
    """The trials that count in these runs, and have a file's token as their run or part."""
    rows = session.stream(
        f"SELECT record FROM internal.evidence WHERE {one_of('run_id', runs)}"
        f" AND {literal(token)} IN (run_id, split_part(part, ':', 1))"
    )
    return (orjson.loads(body) for (body,) in rows)


def _trial_ids(session: Session, condition: str) -> set[str]:
    return set(session.column(f"SELECT id FROM internal.lines WHERE is_trial AND {condition}"))
