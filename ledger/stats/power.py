"""How much a paired comparison can see. One-sided; the normal approximation flatters few cases."""

from math import ceil, sqrt
from statistics import NormalDist


def detectable(sd: float, cases: int, alpha: float, power: float) -> float:
    """The smallest true difference that this many cases would show."""
    return _quantiles(alpha, power) * sd / sqrt(cases)


def cases_needed(sd: float, delta: float, alpha: float, power: float) -> int:
    """How many cases it takes to show a true difference of `delta`."""
    spread = _quantiles(alpha, power) * sd / delta
    return ceil(spread * spread)


def _quantiles(alpha: float, power: float) -> float:
    return NormalDist().inv_cdf(1 - alpha) + NormalDist().inv_cdf(power)
