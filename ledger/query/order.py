"""The order of trials in rates and histories. A clock that was ahead keeps none the newest."""

import orjson

from ledger.query.engine import literal
from ledger.query.session import Session
from ledger.records.batch import latest_times

BELIEVED_AT = "least(happened_at, received_at)"
"""No trial ran after it was stored."""
_KEYS = (BELIEVED_AT, "happened_at", "received_at", "line")
OLDEST_FIRST = ", ".join(_KEYS)
NEWEST_FIRST = ", ".join(f"{key} DESC" for key in _KEYS)


def with_believed_arrivals(session: Session, trials: str) -> str:
    """The trials, with `received_at` put back in each batch that is dated after a later one."""
    if not (corrections := session.shared(_corrections)):
        return trials
    listed = literal(orjson.dumps(corrections).decode())
    return (
        "(SELECT trial.* REPLACE (coalesce(TRY_CAST(pair[2] AS TIMESTAMP), received_at)"
        f" AS received_at) FROM {trials} AS trial"
        f""" LEFT JOIN (SELECT unnest(from_json({listed}, '[["VARCHAR"]]')) AS pair)"""
        " ON batch = pair[1])"
    )


def _corrections(session: Session) -> list[tuple[str, str]]:
    held = session.snapshot.history.batches
    believed = latest_times(held, held).items()
    return [(batch, time) for batch, time in believed if time != held[batch].received_at]
