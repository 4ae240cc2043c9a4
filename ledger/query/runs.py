"""The stored trials of given runs."""

from collections.abc import Collection, Iterator

import orjson

from ledger.query.columns import in_runs
from ledger.query.engine import literal, one_of
from ledger.query.reader import Reader
from ledger.query.session import Session
from ledger.records.canonical import Record


def trial_ids_in_run(session: Session, run_id: str) -> set[str]:
    query = f"SELECT id FROM internal.lines WHERE is_trial AND run_id = {literal(run_id)}"
    return set(session.column(query))


def run_trials(reader: Reader, run_id: str) -> Iterator[tuple[Record, bool]]:
    """Each trial with its `id`, and whether a retraction names it, by attempt and retry."""
    if reader.is_empty():
        return
    rows = reader.session(quiet=True).tuples(
        "SELECT DISTINCT attempt, retry, id, record, id IN (SELECT id FROM internal.retracted)"
        f" FROM internal.lines WHERE is_trial AND run_id = {literal(run_id)} ORDER BY ALL"
    )
    for _, _, trial_id, record, is_retracted in rows:
        yield orjson.loads(record) | {"id": trial_id}, is_retracted


def trials_in_runs(session: Session, runs: Collection[str]) -> Iterator[tuple[str, Record, bool]]:
    """Each trial's id, its record, and whether it or a twin is retracted. `""` is no run."""
    rows = session.stream(
        "SELECT id, record, id IN (SELECT id FROM internal.standing WHERE standing = 'retracted')"
        f" FROM internal.lines WHERE is_trial AND {in_runs(runs)}"
    )
    return ((trial_id, orjson.loads(body), retracted) for trial_id, body, retracted in rows)


def trials_with_token(session: Session, token: str, runs: Collection[str]) -> Iterator[Record]:
    """The trials that count in these runs, and have a file's token as their run or part."""
    rows = session.stream(
        f"SELECT record FROM internal.evidence WHERE {one_of('run_id', runs)}"
        f" AND {literal(token)} IN (run_id, split_part(part, ':', 1))"
    )
    return (orjson.loads(body) for (body,) in rows)
