"""The rows of `ledger log`: what arrived when."""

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
