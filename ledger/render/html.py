"""The HTML back end: `decision.html` has its macros, and this module what they call."""

from math import ceil, floor, log10
from typing import NamedTuple

import jinja2

from ledger.decisions.display import Interval
from ledger.errors import counted
from ledger.records.spelling import words
from ledger.render.figures import spell_figures, spelt
from ledger.stats.wording import figure

_PADDING = 1.15


class IntervalChart(NamedTuple):
    """Places, in percent of the chart's width."""

    low: float
    delta: float
    high: float
    margin: float
    """The width of the band round zero that counts as no difference."""
    ticks: list[tuple[float, str]]


def environment(page: jinja2.BaseLoader) -> jinja2.Environment:
    """For a page's templates, which may import `decision.html`. Every value is escaped."""
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader([page, jinja2.PackageLoader(__package__, ".")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (counted, figure, interval_chart, spell_figures, spelt, words)
    templates.filters |= {each.__name__: each for each in filters}
    return templates


def interval_chart(interval: Interval) -> IntervalChart:
    """Zero is in the middle, so that the side on which an interval lies shows at a glance."""
    reach = max(abs(interval.low), abs(interval.high), abs(interval.delta), interval.margin) or 1.0
    unit = 10.0 ** floor(log10(reach) - 0.3)
    step = ceil(round(reach / 2 / unit, 9)) * unit

    def place(value: float) -> float:
        return round(50 + 25 * value / (step * _PADDING), 2)

    ticks = [(place(n * step), f"{n * step:+.3g}" if n else "0") for n in range(-2, 3)]
    low, delta, high = map(place, (interval.low, interval.delta, interval.high))
    return IntervalChart(low, delta, high, round(2 * place(interval.margin) - 100, 2), ticks)
