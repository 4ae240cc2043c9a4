"""What splits and registrations need to know of the store."""

from ledger.query.engine import literal
from ledger.query.session import Session


def lineages(session: Session) -> list[str]:
    """Every lineage that a trial or a registration names."""
    return session.column(
        "SELECT DISTINCT if(is_trial, labels['lineage'], record ->> '$.protocol.lineage') AS name"
        " FROM internal.lines WHERE (is_trial OR kind = 'registration') AND name NOTNULL ORDER BY 1"
    )


def tried_cases(session: Session) -> list[tuple[str, str | None]]:
    """Each case and fixture that any trial has met, even a retracted one."""
    return session.tuples("SELECT DISTINCT case_id, fixture FROM internal.lines WHERE is_trial")


def registration_batches(session: Session) -> list[tuple[str, str]]:
    """Each registration, with each batch that holds it."""
    return session.tuples("SELECT id, batch FROM internal.lines WHERE kind = 'registration'")


def readout_batches(session: Session, registration: str) -> list[str]:
    """The batches with an unretracted decision that promotes or rejects a registration."""
    return session.column(
        "SELECT batch FROM internal.lines WHERE kind = 'decision' AND v = 1"
        " AND (record ->> 'rule') = 'certify' AND (record ->> 'verdict') IN ('promote', 'reject')"
        f" AND (record ->> '$.question.registration') = {literal(registration)}"
        " AND id NOT IN (SELECT id FROM internal.retracted)"
    )
