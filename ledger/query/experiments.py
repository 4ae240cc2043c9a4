"""What splits and registrations need to know of the store."""

from collections.abc import Iterable
from typing import Any

from ledger.query.engine import literal, literal_rows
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


def prompt_uses(session: Session, prompts: Iterable[str]) -> list[tuple[Any, ...]]:
    """For each prompt, lineage, registration and batch: how many trials, and one of them."""
    return session.tuples(
        "SELECT prompt, labels['lineage'], registration, batch, count(*), min(id) AS example"
        f" FROM internal.lines WHERE is_trial AND prompt IN {literal_rows(prompts)}"
        " GROUP BY ALL ORDER BY example, batch"
    )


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
