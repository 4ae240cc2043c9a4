"""Times are UTC, and each instant has one spelling."""

import re
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

from ledger.errors import InputError, shown

_WHOLE_SECONDS = re.compile(
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}T(?!24)[0-9]{2}:[0-9]{2}:[0-9]{2}Z"
).fullmatch


def parse_time(value: object) -> datetime:
    """An RFC 3339 time or a `datetime`, in UTC. One without a zone is taken to be UTC."""
    try:
        moment = datetime.fromisoformat(value.upper()) if isinstance(value, str) else value
        if isinstance(moment, datetime) and type(moment) is not datetime:
            # pandas has nanoseconds, which would be spelt, and NaT, which has no date.
            moment = datetime.combine(moment.date(), moment.timetz())
        if isinstance(moment, datetime):
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        pass
    raise InputError(f"expected a time such as 2026-03-01T12:00:00Z, got {shown(value)}")


def spell_time(moment: datetime) -> str:
    """`2026-03-01T12:00:00Z`, with six decimals if there is a fraction. `moment` is in UTC."""
    naive = moment.replace(tzinfo=None) if moment.tzinfo else moment
    return naive.isoformat() + "Z"


def spell_times(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Rows as the library returns them: the same as in JSON output."""
    return [
        {key: spell_time(item) if isinstance(item, datetime) else item for key, item in row.items()}
        for row in rows
    ]


def clean_time(value: object) -> str:
    moment = parse_time(value)
    return value if type(value) is str and _WHOLE_SECONDS(value) else spell_time(moment)


def are_clean_times(values: Collection[Any]) -> bool:
    """A quick test for many times at once. It may say no to some that are clean."""
    try:
        return all(map(_WHOLE_SECONDS, values)) and all(map(datetime.fromisoformat, values))
    except (TypeError, ValueError):
        return False


def now() -> datetime:
    return datetime.now(UTC)
