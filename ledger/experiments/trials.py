"""The trials that cite a registration."""

from collections.abc import Mapping
from typing import NamedTuple

from ledger.experiments.protocol import Protocol
from ledger.experiments.registration import Registration
from ledger.query.columns import field_sql
from ledger.query.engine import literal, statement
from ledger.query.session import Session

_ALWAYS_COMPARED = ("harness", "model", "prompt")


class RegisteredTrial(NamedTuple):
    id: str
    case_id: str
    outcome: str
    attempt: int
    repetition: int
    retry: int
    fixture: str | None
    cost_usd: float | None
    usage: dict[str, float]
    counts: dict[str, int]
    arm: str | None
    """None if it is neither of the registered ones."""
    fields: list[str | None]
    """Its values of `compared_fields`."""
    retracted: bool
    execution: str
    """What stays the same when a trial is only recorded again with a corrected subject."""
    part: str | None


def registered_trials(session: Session, registration: Registration) -> list[RegisteredTrial]:
    """Every evaluation that was made, so also the retracted ones, but no replay or skip."""
    trials = stored_trials(session, registration)
    counting = {
        (each.execution, arm) for each in trials if not each.retracted for arm in (each.arm, None)
    }
    return [
        each for each in trials if not each.retracted or (each.execution, each.arm) not in counting
    ]


def repeated_trials(session: Session, registration: Registration) -> list[RegisteredTrial]:
    """The retracted trials that were run again with the very same result.

    `registered_trials` leaves them out, since it takes each for a record that was corrected.
    """
    trials = stored_trials(session, registration)
    again = {
        (each.execution, each.arm)
        for each in trials
        if not each.retracted and (each.part or "").startswith(f"{registration.id}/")
    }
    return [each for each in trials if each.retracted and (each.execution, each.arm) in again]


def part_of(registration: Registration, retracted: int) -> str:
    """The `part` of an evaluation's trial, after so many in its place were retracted.

    The stock arm often runs again under another registration, and a retracted trial's twin would
    be dropped as a duplicate. So both need a key of their own.
    """
    return f"{registration.id}/{retracted + 1}" if retracted else registration.id


def stored_trials(session: Session, registration: Registration) -> list[RegisteredTrial]:
    protocol = registration.protocol
    query = statement(
        "registered_trials",
        registration=literal(registration.id),
        arm=arm_sql(protocol),
        fields=", ".join(field_sql(name)[0] for name in compared_fields(protocol)),
    )
    return list(map(RegisteredTrial._make, session.tuples(query)))


def compared_fields(protocol: Protocol) -> list[str]:
    return sorted({*protocol.fixed_fields, *_ALWAYS_COMPARED})


def arm_sql(protocol: Protocol) -> str:
    """The name of a trial's arm, or null."""
    choices = (f"WHEN {is_arm(protocol, name)} THEN {literal(name)}" for name in protocol.arms)
    return f"CASE {' '.join(choices)} END"


def is_arm(protocol: Protocol, name: str) -> str:
    fields = protocol.arms[name].flat()
    return having({field: fields.get(field) for field in protocol.fixed_fields})


def having(fields: Mapping[str, str | None]) -> str:
    """A condition that is never null."""
    tests = (
        f"{field_sql(name)[0]} IS NOT DISTINCT FROM {literal(value) if value else 'NULL'}"
        for name, value in fields.items()
    )
    return f"({' AND '.join(tests)})"
