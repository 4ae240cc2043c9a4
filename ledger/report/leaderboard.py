"""The page's ranking, and its chart of quality against cost."""

from typing import NamedTuple

from ledger.query.leaderboard import caveats, has_several, leaderboard
from ledger.query.selection import Selection
from ledger.query.session import Row, Session

_MOST_ROWS = 50
_COSTS = {"cost_usd": "dollars", "duration_s": "seconds"}
# Leaves room for the number beside the dearest point.
_HEADROOM = 1.1


class Point(NamedTuple):
    rank: int
    row: Row
    cost: float
    is_beaten: bool
    """Whether another is as good for less, or better for as much."""


class CostChart(NamedTuple):
    unit: str
    most: float
    """The cost at the right edge."""
    points: list[Point]


class Ranking(NamedTuple):
    by: str
    cluster: str | None
    rows: list[Row]
    more: int
    caveats: list[str]
    chart: CostChart | None


def ranking(
    session: Session, selection: Selection, by: str | None, cluster: str | None, ungradable: str
) -> Ranking | None:
    """Unasked, it ranks models, if there are several."""
    if by is None and not has_several(session, selection, "model"):
        return None
    by = by or "model"
    rows = leaderboard(session, selection, by, cluster=cluster, ungradable=ungradable)
    listed = rows[:_MOST_ROWS]
    return Ranking(by, cluster, listed, len(rows) - len(listed), caveats(rows, by), _chart(listed))


def _chart(rows: list[Row]) -> CostChart | None:
    """Against money, or else against time."""
    for field, unit in _COSTS.items():
        known = {rank: row for rank, row in enumerate(rows, 1) if row[field] is not None}
        if len(known) > 1 and (most := max(row[field] for row in known.values())):
            points = [
                Point(rank, row, row[field], any(_beats(one, row, field) for one in known.values()))
                for rank, row in known.items()
            ]
            return CostChart(unit, most * _HEADROOM, points)
    return None


def _beats(one: Row, other: Row, cost: str) -> bool:
    gain, saving = one["pass_rate"] - other["pass_rate"], other[cost] - one[cost]
    return bool(min(gain, saving) >= 0 and max(gain, saving) > 0)
