"""What making and reading decisions needs to know of the store."""

from collections.abc import Iterable

import orjson

from ledger.query.columns import listed
from ledger.query.engine import literal, literal_rows, statement
from ledger.query.evidence import Evidence
from ledger.query.lookup import Stored, conflict_count
from ledger.query.session import Row, Session
from ledger.records.canonical import Record
from ledger.records.decision import malformation
from ledger.records.trial import SUBJECT

IN_CONFLICT = "id IN (SELECT id FROM internal.standing WHERE standing = 'conflict')"
"""A condition on the trials of `Session.uncounted`."""


def newest_decisions(session: Session, rule: str, name: str | None = None) -> list[Stored]:
    """A rule's newest unretracted decision for each `figures.name`, or for one, in order of id."""
    is_named = "true" if name is None else f"about[2] = {literal(name)}"
    rows = session.tuples(
        "SELECT id, record FROM (SELECT id, record, received_at, line,"
        " json_extract_string(record, ['rule', '$.figures.name']) AS about FROM internal.lines"
        " WHERE kind = 'decision' AND id NOT IN (SELECT id FROM internal.retracted))"
        f" WHERE about[1] = {literal(rule)} AND {is_named} QUALIFY row_number() OVER"
        " (PARTITION BY about[2] ORDER BY received_at DESC, line DESC, id) = 1 ORDER BY id"
    )
    found = (Stored(each, orjson.loads(record)) for each, record in rows)
    return [each for each in found if not malformation(each.record)]


def cited_records(session: Session, ids: Iterable[str]) -> dict[str, Record]:
    rows = session.tuples(f"SELECT id, record FROM internal.lines WHERE id IN {literal_rows(ids)}")
    return {record_id: orjson.loads(record) for record_id, record in rows}


def conflicts_within(session: Session, evidence: Evidence) -> list[tuple[str, str]]:
    """The id and case of each trial that would be in the evidence, but for a conflict."""
    if not conflict_count(session) or not session.uncounted:
        return []
    return session.uncounted.tuples(
        f"SELECT id, case_id FROM {evidence.trials_sql(session)} WHERE {IN_CONFLICT} ORDER BY id"
    )


def retractions_within(session: Session, evidence: Evidence) -> list[Row]:
    """The retractions that took trials out of the evidence, largest first."""
    if not session.uncounted:
        return []
    trials = evidence.trials_sql(session)
    return session.uncounted.rows(statement("retractions_within", trials=trials))


def retracted_ids(session: Session) -> set[str]:
    """The records that a retraction names, and the trials with the same key and result."""
    return set(
        session.column(
            "SELECT id FROM internal.retracted"
            " UNION SELECT id FROM internal.standing WHERE standing = 'retracted'"
        )
    )


def batches_holding(session: Session, condition: str) -> set[str]:
    return set(session.column(f"SELECT DISTINCT batch FROM internal.lines WHERE {condition}"))


def moved_cases(session: Session, evidence: Evidence, seen_batches: Iterable[str]) -> list[str]:
    """The cases whose newest trials have an identity that none in those batches has."""
    trials, seen = evidence.trials_sql(session), literal_rows(seen_batches)
    return session.column(statement("moved", trials=trials, seen=seen, subject=listed(SUBJECT)))
