"""Where things go in a chart, in percent of its width and height. Templates draw them."""

from collections.abc import Sequence
from math import ceil, floor, log10
from typing import NamedTuple

from ledger.render.presentation import Interval

_PADDING = 1.15


class IntervalChart(NamedTuple):
    low: float
    delta: float
    high: float
    margin: float
    """The width of the band round zero that counts as no difference."""
    ticks: list[tuple[float, str]]


def interval_chart(interval: Interval, margin: object) -> IntervalChart:
    """Zero is in the middle, so that the side on which an interval lies shows at a glance."""
    band = float(margin) if isinstance(margin, int | float) else 0.0
    reach = max(abs(interval.low), abs(interval.high), abs(interval.delta), band) or 1.0
    unit = 10.0 ** floor(log10(reach) - 0.3)
    step = ceil(round(reach / 2 / unit, 9)) * unit

    def place(value: float) -> float:
        return round(50 + 25 * value / (step * _PADDING), 2)

    ticks = [(place(n * step), f"{n * step:+.3g}" if n else "0") for n in range(-2, 3)]
    low, delta, high = map(place, (interval.low, interval.delta, interval.high))
    return IntervalChart(low, delta, high, round(2 * place(band) - 100, 2), ticks)


def steps(shares: Sequence[float]) -> str:
    """The points of a line that holds each share until the next revision."""
    return " ".join(
        f"{100 * edge / len(shares):.2f},{100 - 100 * share:.2f}"
        for place, share in enumerate(shares)
        for edge in (place, place + 1)
    )
