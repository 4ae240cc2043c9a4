"""Which batches hold which records, whether or not these count."""

from collections.abc import Collection, Iterator

from ledger.query.engine import literal, literal_rows
from ledger.query.session import Session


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
