"""Is the challenger at most an allowance worse than the baseline?"""

from collections.abc import Sequence
from math import ceil, log, sqrt

import attrs

from ledger.errors import counted
from ledger.query.for_rules import Metric
from ledger.rules.compare.v1.comparison import POWER, Comparison
from ledger.rules.compare.v1.wording import more_cases
from ledger.stats.bounds import bounds
from ledger.stats.paired import Unit, cases_needed
from ledger.stats.wording import figure

_CLAIMS = {
    "no_worse": "is at most",
    "worse": "is more than",
    "insufficient": "may or may not be more than",
}


def held_against(
    allowance: float, comparison: Comparison, units: Sequence[Unit], metric: Metric, alpha: float
) -> Comparison:
    """`low` and `high` become one-sided bounds, each of which errs with a chance within `alpha`."""
    reach = _reach(units) if metric.is_field else 1.0
    low, high = bounds(units, reach, alpha)
    least_gain, most_gain = (-high, -low) if metric.lower_is_better else (low, high)
    verdict, needed = "insufficient", 0
    if least_gain >= -allowance:
        verdict = "no_worse"
    elif most_gain < -allowance:
        verdict = "worse"
    elif allowance:
        spread = (comparison.standard_error or 0) * sqrt(len(units))
        to_meet_a_bad_unit = ceil(-log(alpha) * reach / allowance)
        needed = cases_needed(spread, allowance, alpha, POWER) + to_meet_a_bad_unit
    return attrs.evolve(
        comparison,
        verdict=verdict,
        low=low,
        high=high,
        margin=allowance,
        units_needed=needed if needed > len(units) else None,
    )


def in_words(comparison: Comparison, metric: str, alpha: float, baseline: str, over: str) -> str:
    """What is said of the challenger, after its name."""
    return (
        f"{_CLAIMS[comparison.verdict]} {figure(comparison.margin)} worse than {baseline}:"
        f" {metric} differs by {figure(comparison.delta, '+')} (at least"
        f" {figure(comparison.low, '+')} and at most {figure(comparison.high, '+')}, each with"
        f" {100 * (1 - alpha):g}% confidence) over {over}."
    )


def effort_if_equal(comparison: Comparison, cases: int) -> str:
    more = more_cases(comparison, cases)
    return f" If the arms are equal, about {counted(more, 'more case')} would tell." if more else ""


def _reach(units: Sequence[Unit]) -> float:
    """A field has no range of its own, so take that of the values seen, and of zero."""
    values = [0.0, *(value for unit in units for value, _ in unit)]
    return (max(values) - min(values)) or 1.0
