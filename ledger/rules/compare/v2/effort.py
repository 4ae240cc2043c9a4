"""How many cases it takes to show a change of a stated size.

The measured change is no guide: it is noisy, and those that look nearly significant are mostly
overestimates.
"""

from math import sqrt

import attrs

from ledger.errors import counted
from ledger.query.for_rules import Metric
from ledger.rules.compare.v1.comparison import (
    POWER,
    SMALL_SAMPLE,
    Comparison,
    fewest_units,
    scale_of,
)
from ledger.rules.compare.v1.wording import more_cases
from ledger.stats.paired import cases_needed
from ledger.stats.wording import figure


def units_to_show(change: float, variance: float, alpha: float) -> int:
    """`variance` is that of one unit's difference."""
    usual = cases_needed(sqrt(variance), change, alpha / 2, POWER) + SMALL_SAMPLE
    return max(usual, fewest_units(alpha))


def with_effort(comparison: Comparison, metric: Metric, alpha: float) -> Comparison:
    """`units_needed` becomes what would show a change of the margin, if that is more than now."""
    needed = 0
    if comparison.verdict == "insufficient" and comparison.margin:
        # Few units can agree by luck, so count one more that moved by the whole scale.
        scale = scale_of(metric, comparison.baseline or 0, comparison.challenger or 0)
        seen = (comparison.standard_error or 0) ** 2 * (comparison.units - 1)
        needed = units_to_show(comparison.margin, seen + scale**2 / comparison.units, alpha)
    return attrs.evolve(comparison, units_needed=needed if needed > comparison.units else None)


def effort_in_words(comparison: Comparison, cases: int) -> str:
    if more := more_cases(comparison, cases):
        return (
            f" It would take about {counted(more, 'more case')} to show a true change of"
            f" {figure(comparison.margin)} four times in five."
        )
    if comparison.verdict not in ("better", "worse") and comparison.detectable:
        return (
            f" These cases would show a true change of {figure(comparison.detectable)} four times"
            " in five."
        )
    return ""
