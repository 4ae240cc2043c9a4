"""What arrived when, and in which batch, whether or not it counts."""

from collections.abc import Collection, Iterator

import orjson

from ledger.query.engine import literal, literal_rows, statement
from ledger.query.selection import limit_sql
from ledger.query.session import Row, Session
from ledger.records.times import spell_times

_MOST_RUNS = 20


def batches(session: Session, limit: int | None) -> list[Row]:
    """The newest batches first, with what each holds."""
    ending = limit_sql(limit)
    every = session.snapshot.history.batches
    newest = sorted(every, key=lambda batch: (every[batch].received_at, batch), reverse=True)
    chosen = literal_rows(newest[: limit or None])
    rows = session.rows(statement("batches", batches=chosen, most_runs=_MOST_RUNS) + ending)
    for row in rows:
        row["parents"] = list(every[row["id"]].parents)
    return spell_times(rows)


def records(session: Session, kind: str, limit: int | None) -> list[Row]:
    """The newest records of one kind first."""
    rows = session.rows(
        "SELECT id, min(received_at) AS received_at, any_value(kind) AS kind,"
        " id IN (SELECT id FROM internal.retracted) AS retracted, any_value(record) AS record"
        f" FROM internal.lines WHERE kind = {literal(kind)} GROUP BY id"
        f" ORDER BY min((received_at, line)) DESC, id {limit_sql(limit)}"
    )
    return spell_times([{**row, "record": orjson.loads(row["record"])} for row in rows])


def first_batch(session: Session, record_id: str) -> str:
    """The batch in which a stored record first arrived."""
    (batch,) = session.column(
        f"SELECT batch FROM internal.lines WHERE id = {literal(record_id)}"
        " ORDER BY received_at, batch LIMIT 1"
    )
    return str(batch)


def batches_holding(session: Session, condition: str) -> set[str]:
    return set(session.column(f"SELECT DISTINCT batch FROM internal.lines WHERE {condition}"))


def ids_of_kind(session: Session, kind: str, batches: Collection[str]) -> set[str]:
    where = f"kind = {literal(kind)} AND batch IN {literal_rows(batches)}"
    return set(session.column(f"SELECT id FROM internal.lines WHERE {where}"))


def trial_ids_in_batch(session: Session, batch_id: str) -> set[str]:
    query = f"SELECT id FROM internal.lines WHERE is_trial AND batch = {literal(batch_id)}"
    return set(session.column(query))


def record_texts(
    session: Session, batches: Collection[str], ids: Collection[str] | None
) -> Iterator[str]:
    """The JSON of these batches' records, in the order of the log. `None` asks for every id."""
    wanted = "true" if ids is None else f"id IN {literal_rows(ids)}"
    for (record,) in session.stream(
        f"SELECT record FROM internal.lines WHERE batch IN {literal_rows(batches)} AND {wanted}"
        " ORDER BY received_at, batch, line"
    ):
        yield record
