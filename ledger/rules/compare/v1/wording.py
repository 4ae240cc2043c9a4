"""Figures and verdicts in words. These are part of a stored decision."""

from ledger.errors import counted
from ledger.rules.compare.v1.comparison import Comparison
from ledger.stats.wording import figure


def difference(comparison: Comparison, alpha: float) -> str:
    """`+0.250 (95% interval +0.083 to +0.417, p = 0.031)`."""
    delta = figure(comparison.delta, "+")
    if comparison.p_value is None:
        return delta
    chance = "p < 0.001" if comparison.p_value < 0.001 else f"p = {comparison.p_value:.3f}"
    reach = f"{figure(comparison.low, '+')} to {figure(comparison.high, '+')}"
    return f"{delta} ({100 * (1 - alpha):g}% interval {reach}, {chance})"


def more_cases(comparison: Comparison, cases: int) -> int | None:
    """Further clusters are taken to be of the same size."""
    if comparison.units_needed is None:
        return None
    more = comparison.units_needed - comparison.units
    return -(-more * cases // comparison.units) if comparison.units else more


def what_it_takes(more: int | None) -> str:
    return f" It would take about {counted(more, 'more case')} to tell." if more else ""
