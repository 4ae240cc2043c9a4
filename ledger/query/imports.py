"""The `import` records, and the trials that were appended with them."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

import orjson

from ledger.query.engine import literal_rows, one_of
from ledger.query.session import Session
from ledger.records.batch import Batch
from ledger.records.canonical import Record


class StoredImport(NamedTuple):
    id: str
    record: Record
    batches: frozenset[str]
    """Those of every append that holds the record."""
    is_alone: bool
    """Whether those appends record no other file."""


class AppendedTrial(NamedTuple):
    id: str
    record: Record
    batch: str
    is_retracted: bool


def imports_with(
    session: Session, field: Literal["name", "digest"], values: Iterable[str]
) -> list[StoredImport]:
    """The imports of files with one of these names, or digests, oldest first."""
    return _imports(session, f"(record->>'{field}') IN {literal_rows(values)}")


def imports_read_in_several_ways(session: Session) -> list[StoredImport]:
    """The imports of each file whose records differ in their `reading`."""
    digests = (
        "SELECT record->>'digest' FROM imports GROUP BY ALL"
        " HAVING count(DISTINCT coalesce(record->>'reading', '')) > 1"
    )
    return _imports(session, f"(record->>'digest') IN ({digests})")


def appended_trials(
    session: Session,
    batches: Collection[str],
    marks: Collection[str] | None = None,
) -> Iterator[AppendedTrial]:
    """The trials of these batches; with `marks`, those that have one as their run or part."""
    marked = "true"
    if marks is not None:
        marked = " OR ".join(one_of(each, marks) for each in ("run_id", "split_part(part, ':', 1)"))
    rows = session.stream(
        "SELECT id, record, batch,"
        " id IN (SELECT id FROM internal.standing WHERE standing = 'retracted')"
        " OR id IN (SELECT id FROM internal.retracted)"
        f" FROM internal.lines WHERE is_trial AND {one_of('batch', batches)} AND ({marked})"
    )
    for trial_id, body, batch, is_retracted in rows:
        yield AppendedTrial(trial_id, orjson.loads(body), batch, is_retracted)


def case_ids(session: Session) -> list[str]:
    """Each name under which a trial that counts is stored."""
    return session.column("SELECT DISTINCT case_id FROM internal.evidence ORDER BY case_id")


def _imports(session: Session, where: str) -> list[StoredImport]:
    if ("import", 1) not in session.tables.kinds:
        return []
    rows = session.tuples(
        "WITH imports AS MATERIALIZED ("
        " SELECT id, record, batch, received_at, line, count(*) OVER (PARTITION BY batch) AS files"
        " FROM internal.lines WHERE kind = 'import' AND v = 1)"
        " SELECT id, any_value(record), list(batch), max(files) = 1 FROM imports"
        f" WHERE ({where}) AND id NOT IN (SELECT id FROM internal.retracted)"
        " GROUP BY id ORDER BY min((received_at, line)), id"
    )
    held = session.snapshot.history.batches
    return [
        StoredImport(record_id, orjson.loads(body), _whole_appends(held, batches), is_alone)
        for record_id, body, batches, is_alone in rows
    ]


def _whole_appends(held: Mapping[str, Batch], last_batches: list[str]) -> frozenset[str]:
    batches = list(last_batches)
    for batch in batches:
        batches += [each for each in held[batch].parents if each in held and held[each].more]
    return frozenset(batches)
