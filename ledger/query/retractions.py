"""Which records are retracted, and by what."""

from collections.abc import Iterable

from ledger.query import names
from ledger.query.amendments import widened
from ledger.query.batchwise import batchwise
from ledger.query.engine import literal_rows, statement
from ledger.query.evidence import Evidence
from ledger.query.lookup import Stored, find, of_kind
from ledger.query.session import Row, Session

_ANY_RETRACTED = "SELECT id FROM internal.retracted LIMIT 1"


def with_twins(session: Session, record_ids: Iterable[str]) -> set[str]:
    """The given ids, and those of trials with the same key and result as one of them."""
    ids = set(record_ids)
    twins = session.column(
        "SELECT id FROM internal.disputed SEMI JOIN"
        f" (FROM internal.disputed WHERE id IN {literal_rows(ids)}) USING (key, result)"
    )
    return ids.union(twins)


def retractions_of(session: Session, record_ids: Iterable[str]) -> list[Stored]:
    """The retractions in force that name any of these records, or their twins."""
    ids = literal_rows(with_twins(session, record_ids))
    named = f"id IN (SELECT retraction FROM internal.retracted WHERE id IN {ids})"
    return of_kind(session, "retraction", where=named)


def redactions(session: Session) -> dict[str, str]:
    """Each redacted blob and its retraction. Redaction is for good: a withdrawn one counts too."""
    found = of_kind(session, "retraction", where="json_exists(record, 'blobs')", retracted=True)
    return {blob: each.id for each in found for blob in each.record["blobs"]}


def why_retracted(session: Session, record_id: str) -> list[dict[str, str]]:
    """Why a record no longer counts, or a blob is gone."""
    found = names.find(session, record_id)
    retractions = retractions_of(session, [found.id])
    if found.record["kind"] == "blob" and (
        redaction := redactions(session).get(found.record["blob"])
    ):
        retractions.append(find(session, redaction))
    return [{"id": each.id, "reason": each.record["reason"]} for each in retractions]


def retractions_within(session: Session, evidence: Evidence) -> list[Row]:
    """The retractions that took trials out of the evidence, largest first."""
    query = "SELECT batch, list(id) FROM {} GROUP BY batch".format
    rows = [
        row for each in evidence.trials for row in batchwise(session, each, query, uncounted=True)
    ]
    if not rows:
        return []
    lost = literal_rows(trial_id for _, trial_ids in rows for trial_id in trial_ids)
    return widened(session).rows(statement("retractions_within", trial_ids=lost))


def retracted_ids(session: Session) -> set[str]:
    """The records that a retraction names, and the trials with the same key and result."""
    return set(
        session.column(
            "SELECT id FROM internal.retracted"
            " UNION SELECT id FROM internal.standing WHERE standing = 'retracted'"
        )
    )


def retracted_texts(session: Session) -> list[tuple[str, str]]:
    """Each text that a decision may quote of a retracted record, and its retraction's batch."""
    return session.tuples(statement("retracted_texts")) if session.column(_ANY_RETRACTED) else []


def already_retracted(session: Session, record_ids: Iterable[str]) -> set[str]:
    """The given ids that a retraction names."""
    query = f"SELECT id FROM internal.retracted WHERE id IN {literal_rows(sorted(record_ids))}"
    return {each for (each,) in widened(session).remembered(query)}


def retracted_of_kind(session: Session, kinds: Iterable[str]) -> set[str]:
    records = f"SELECT id FROM internal.lines WHERE kind IN {literal_rows(kinds)}"
    return set(session.column(f"SELECT id FROM internal.retracted WHERE id IN ({records})"))
