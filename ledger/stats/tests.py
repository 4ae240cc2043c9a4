"""Significance tests for one look. Whole-number arithmetic keeps them alike on every machine."""

from collections.abc import Sequence
from math import comb


def fisher_drop(
    passes_before: int, trials_before: int, passes_after: int, trials_after: int
) -> float:
    """The one-sided p-value of Fisher's exact test that the pass rate fell."""
    trials = trials_before + trials_after
    failures_after = trials_after - passes_after
    failures = trials_before - passes_before + failures_after
    ways = comb(trials_after, failures_after) * comb(trials_before, failures - failures_after)
    as_extreme = 0
    for late in range(failures_after, min(failures, trials_after) + 1):
        as_extreme += ways
        early = failures - late
        ways = ways * (trials_after - late) * early // ((late + 1) * (trials_before - early + 1))
    return as_extreme / comb(trials, failures)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjustment for having made all these tests, in the order given."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted
