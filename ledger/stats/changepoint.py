"""Where a drop in a pass rate began, once one has been detected."""

from collections.abc import Sequence
from fractions import Fraction
from math import comb
from typing import NamedTuple

_CREDIBLE = Fraction(95, 100)


class Onset(NamedTuple):
    """Indices of the first bad step. `earliest` to `latest` holds it with a chance of 95%."""

    likeliest: int
    earliest: int
    latest: int


def first_bad_shares(passes: Sequence[int], trials: Sequence[int]) -> list[Fraction] | None:
    """The chance of each step being the first bad one, or `None` if the rate never falls."""
    weights, passed, tried = [], 0, 0
    passes_left, trials_left = sum(passes), sum(trials)
    for step_passes, step_trials in zip(passes, trials, strict=True):
        falls = passed * trials_left > passes_left * tried
        weight = _marginal(passed, tried) * _marginal(passes_left, trials_left)
        weights.append(weight if falls else Fraction())
        passed, passes_left = passed + step_passes, passes_left - step_passes
        tried, trials_left = tried + step_trials, trials_left - step_trials
    total = sum(weights)
    return [weight / total for weight in weights] if total else None


def onset(passes: Sequence[int], trials: Sequence[int]) -> Onset | None:
    shares = first_bad_shares(passes, trials)
    if shares is None:
        return None
    credible, held = [], Fraction()
    for index in sorted(range(len(shares)), key=lambda index: -shares[index]):
        if held < _CREDIBLE:
            credible.append(index)
            held += shares[index]
    return Onset(credible[0], min(credible), max(credible))


def _marginal(passes: int, trials: int) -> Fraction:
    """The chance of one such sequence, if every rate is as likely as any other."""
    return Fraction(1, (trials + 1) * comb(trials, passes))
