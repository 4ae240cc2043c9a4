"""An interval for a pass rate that is a mean over cases, which may come in clusters."""

from collections.abc import Sequence
from math import fsum, sqrt

from ledger.stats.rates import Z_95

# Student's 97.5% quantile, as a series in 1/df: within 2% from one degree of freedom on.
_STUDENT_TERMS = (Z_95, 2.37, 2.82, 2.56, 3.0)


def mean_rate_interval(clusters: Sequence[Sequence[float]]) -> tuple[float, float, float]:
    """The mean of the cases' pass rates, and the ends of its 95% interval.

    It is Wilson's interval on an effective number of cases, after Korn and Graubard (1998).
    """
    rates = [rate for cluster in clusters for rate in cluster]
    mean = fsum(rates) / len(rates)
    size = _effective_cases(rates, mean)
    if len(clusters) < len(rates):
        size = min(size, _effective_in_clusters(clusters, mean))
    pull = Z_95**2 / size
    spread = sqrt(pull * mean * (1 - mean) + pull**2 / 4)
    low, high = ((mean + pull / 2 + reach) / (1 + pull) for reach in (-spread, spread))
    return mean, (low if mean > 0 else 0.0), (high if mean < 1 else 1.0)


def _effective_cases(rates: Sequence[float], mean: float) -> float:
    """Repeats make a case worth more than one trial only as far as cases are alike.

    Two imagined cases that always pass, and two that never do, stand for those not yet met.
    """
    padded = [*rates, 0, 0, 1, 1]
    variance = fsum((rate - mean) ** 2 for rate in padded) / len(padded)
    return len(rates) * max(1, mean * (1 - mean) / variance)


def _effective_in_clusters(clusters: Sequence[Sequence[float]], mean: float) -> float:
    """By the jackknife, which leaves out each cluster in turn and so copes with unequal sizes."""
    cases = sum(map(len, clusters))
    # Kish's count: a few large clusters among many small ones are worth few.
    worth = cases**2 / sum(len(each) ** 2 for each in clusters)
    if len(clusters) == 1 or mean in (0, 1):
        return worth
    shifts = ((fsum(each) - mean * len(each)) / (cases - len(each)) for each in clusters)
    variance = fsum(shift**2 for shift in shifts)
    size = min(cases, mean * (1 - mean) / variance) if variance else cases
    student = fsum(term / max(1, worth - 1) ** power for power, term in enumerate(_STUDENT_TERMS))
    return max(worth, size * (Z_95 / student) ** 2)
