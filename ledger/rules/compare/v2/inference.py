"""A test that holds its error rate whether repeats are equal or not, independent or correlated.

Swapping whole arms is exact where a case's repeats are equal in number, or copies of each other.
Turning single trials is exact where they are independent, and turning whole runs where runs are.
A difference must pass the first two, and the third where a run's trials look alike.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, groupby
from math import fsum
from operator import attrgetter

from ledger.query.for_rules import Metric
from ledger.rules.compare.v1.comparison import Inference, infer
from ledger.rules.compare.v1.units import share
from ledger.rules.compare.v2.repeats import Match, Repeat
from ledger.stats.paired import Chances, Share, Unit
from ledger.stats.rotation import Deals, Sums, redeal, rotations

_ALIKE = 0.7
"""Of the variance across runs. With less than this within them, their trials look alike."""

Measure = Callable[[Sums], Share | None]
"""What some trials of a case add to an arm, from the sum of their tallies."""


def measure_of(metric: Metric) -> Measure:
    return partial(_share, metric)


def infer_with_repeats(
    units: Sequence[Unit],
    alpha: float,
    *,
    matches: Sequence[Sequence[Match]],
    measure: Measure,
    swappable: Sequence[Unit] | None = None,
) -> Inference:
    """Version 1's inference, where there are no `matches`."""
    inference = infer(units, alpha, swappable=swappable)
    if not matches:
        return inference
    chances = least_sure(inference.chances, matches, measure)
    return widened(inference._replace(chances=chances), alpha / 2)


def least_sure(swapped: Chances, matches: Sequence[Sequence[Match]], measure: Measure) -> Chances:
    """The largest p-values of swapping arms, turning trials and turning runs."""
    tests = [swapped, redeal([[_by_trial(each, measure) for each in unit] for unit in matches])]
    if _runs_hang_together([each for unit in matches for each in unit]):
        tests.append(redeal([[_by_run(each, measure) for each in unit] for unit in matches]))
    return Chances(max(each.lower for each in tests), max(each.higher for each in tests))


def widened(inference: Inference, level: float) -> Inference:
    """An interval excludes 0 only on a side whose p-value is within `level`."""
    low, high, chances = inference
    return Inference(
        low if chances.higher <= level else min(low, 0.0),
        high if chances.lower <= level else max(high, 0.0),
        chances,
    )


def _runs_hang_together(matches: Sequence[Match]) -> bool:
    """Turning whole runs costs much power, so it is left out where the trials show no need."""
    arms = [_runs(arm) for each in matches for arm in (each.baseline, each.challenger)]
    within = _pooled_variance([run for runs in arms for run in runs])
    across = _pooled_variance([[*chain(*runs)] for runs in arms if len(runs) > 1])
    return within is not None and across is not None and within < _ALIKE * across


def _pooled_variance(groups: Sequence[Sequence[Sums]]) -> float | None:
    """Of the trials' totals about their group's mean."""
    squares = []
    for group in groups:
        mean = fsum(tallies[0] for tallies in group) / len(group)
        squares += [(tallies[0] - mean) * (tallies[0] - mean) for tallies in group]
    freedom = len(squares) - len(groups)
    return fsum(squares) / freedom if freedom else None


def _runs(repeats: Sequence[Repeat]) -> list[list[Sums]]:
    return [[each.tallies for each in run] for _, run in groupby(repeats, attrgetter("run"))]


def _by_trial(match: Match, measure: Measure) -> Deals:
    before, after = ([each.tallies for each in arm] for arm in (match.baseline, match.challenger))
    return _deals(before, after, measure, match.weight)


def _by_run(match: Match, measure: Measure) -> Deals:
    """Each run counts once, however many trials it has. So each must have a value of its own."""
    before, after = (_run_shares(arm, measure) for arm in (match.baseline, match.challenger))
    if len(match.baseline) == len(match.challenger) or not (before and after):
        return _by_trial(match, measure)
    return _deals(before, after, _mean_share, match.weight)


def _run_shares(repeats: Sequence[Repeat], measure: Measure) -> list[Sums]:
    shares = [measure(summed(run)) for run in _runs(repeats)]
    return [(*each, 1.0) for each in shares if each] if all(shares) else []


def _mean_share(sums: Sums) -> Share:
    total, weight, runs = sums
    return total / runs, weight / runs


def _deals(before: Sequence[Sums], after: Sequence[Sums], measure: Measure, weight: float) -> Deals:
    """A turn that leaves an arm too few trials for a value is left out."""
    turns = ((measure(one), measure(other)) for one, other in rotations(before, after))
    return [
        Unit(_scaled(one, weight), _scaled(other, weight)) for one, other in turns if one and other
    ]


def summed(tallies: Sequence[Sums]) -> Sums:
    return [fsum(column) for column in zip(*tallies, strict=True)]


def _scaled(whole: Share, weight: float) -> Share:
    return whole[0] * weight, whole[1] * weight


def _share(metric: Metric, sums: Sums) -> Share | None:
    total, weight, trials = sums
    return share((total, weight, int(trials)), metric, per_trial=True)
