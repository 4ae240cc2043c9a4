"""What keeps answers from being whole: absent batches, conflicts and unread records."""

from ledger.query.amendments import widened
from ledger.query.evidence import Evidence
from ledger.query.lookup import of_kind
from ledger.query.session import Session

IN_CONFLICT = "id IN (SELECT id FROM internal.standing WHERE standing = 'conflict')"
"""A condition on the trials of `Session.uncounted`."""


def unexplained_absences(session: Session) -> set[str]:
    """Parents that the store lacks, and for which no record says why."""
    absent = set(session.absent)
    return absent - explained_absences(session) if absent else absent


def explained_absences(session: Session) -> set[str]:
    explaining = of_kind(widened(session), "retraction", where="json_exists(record, 'absent')")
    return {absent for _, record in explaining for absent in record["absent"]}


def conflicts(session: Session) -> list[tuple[str, list[str]]]:
    """The case, and the id of each side, for every key that has several results."""
    return session.tuples(
        "SELECT any_value(case_id), list(id ORDER BY id) FROM internal.standing"
        " WHERE standing = 'conflict' GROUP BY key ORDER BY ALL"
    )


def conflict_count(session: Session) -> int:
    if not session.tables.disputed:
        return 0
    query = "SELECT count(*) FROM internal.standing WHERE standing = 'conflict'"
    return int(session.remembered(query)[0][0])


def conflicts_within(session: Session, evidence: Evidence) -> list[tuple[str, str]]:
    """The id and case of each trial that would be in the evidence, but for a conflict."""
    if not conflict_count(session) or not session.uncounted:
        return []
    return session.uncounted.tuples(
        f"SELECT id, case_id FROM {evidence.trials_sql(session)} WHERE {IN_CONFLICT} ORDER BY id"
    )


def unread_count(session: Session) -> int:
    """Trials and retractions of a later version, without which answers may be incomplete."""
    if all(version <= 1 for _, version in session.tables.kinds):
        return 0
    query = "SELECT count(*) FROM internal.lines WHERE v > 1 AND kind IN ('trial', 'retraction')"
    return int(session.column(query)[0])
