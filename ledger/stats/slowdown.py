"""Which cases became slower and stayed so, whatever the speed of each run's machine."""

import math
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

LEAST_RUNS = 5
"""On each side of a change."""
_LEAST_FACTOR = 1.5
_LEAST_GAIN_S = 0.1
# Many cases are tried at many places, so a change must be this many standard errors.
_LEAST_ERRORS = 6
_SLOW_SHARE = 0.8
_SPIKE_SHARE = 0.1
_TICK_S = 0.001
_TIMEABLE_S = 0.01
_CASES_TO_TIME_A_MACHINE = 5
_CLOSE_FIT = 6
"""A place is ruled out if its squared error is larger than the best by this many variances."""


class Slowdown(NamedTuple):
    row: int
    last_fast: int
    first_slow: int
    """The change lies between these two columns."""
    before_s: float
    after_s: float


def slowdowns(seconds: Floats) -> Iterator[Slowdown]:
    """`seconds` has a row for each case and a column for each run, with NaN where it has none."""
    if seconds.shape[1] < 2 * LEAST_RUNS:
        return
    logs = np.log(np.maximum(seconds, _TICK_S))
    adjusted = logs - _machine_speeds(logs)
    for row in np.flatnonzero((seconds >= _LEAST_GAIN_S).sum(axis=1) >= LEAST_RUNS):
        columns = np.flatnonzero(~np.isnan(seconds[row]))
        if change := _change(adjusted[row, columns], seconds[row, columns]):
            last_fast, first_slow, before_s, after_s = change
            ends = int(columns[last_fast]), int(columns[first_slow])
            yield Slowdown(int(row), *ends, before_s, after_s)


def _machine_speeds(logs: Floats) -> Floats:
    """For each run, how much slower than usual its median case was, as a logarithm."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a run may have no such case
        usual = np.nanmedian(logs, axis=1, keepdims=True)
        excess = (logs - usual)[usual[:, 0] >= math.log(_TIMEABLE_S)]
        is_known = (~np.isnan(excess)).sum(axis=0) >= _CASES_TO_TIME_A_MACHINE
        return np.where(is_known, np.nanmedian(excess, axis=0), 0.0)


def _without_spikes(logs: Floats) -> Floats:
    """Cut down the few runs that stand highest above their neighbours."""
    padded = np.concatenate([logs[2:0:-1], logs, logs[-2:-4:-1]])
    medians = np.sort([padded[shift : shift + len(logs)] for shift in range(5)], axis=0)[2]
    highest = np.sort(logs - medians)[-1 - int(_SPIKE_SHARE * len(logs))]
    cut: Floats = np.minimum(logs, medians + highest)
    return cut


def _change(logs: Floats, seconds: Floats) -> tuple[int, int, float, float] | None:
    count = len(logs)
    if count < 2 * LEAST_RUNS:
        return None
    logs = _without_spikes(logs)
    # How well a step up at each place fits: its square is the squared error that it saves.
    places = np.arange(1, count)
    fits = -np.cumsum(logs - logs.mean())[:-1] * np.sqrt(count / (places * (count - places)))
    place = int(fits.argmax()) + 1
    before, after, least = logs[:place], logs[place:], math.log(_LEAST_FACTOR)
    if min(place, count - place) < LEAST_RUNS or after.mean() - before.mean() < least:
        return None
    variance = (before.var() * len(before) + after.var() * len(after)) / (count - 2)
    # A short record gives a poor variance, so the bar rises as Student's t does.
    errors = math.sqrt((count - 2) * math.expm1(_LEAST_ERRORS**2 / (count - 2)))
    usual = np.median(before)
    before_s, after_s = float(np.median(seconds[:place])), float(np.median(seconds[place:]))
    if (
        fits.max() < errors * math.sqrt(variance)
        or min(np.median(after), np.median(after[-LEAST_RUNS:])) - usual < least
        or np.mean(after > usual + least / 2) < _SLOW_SHARE
        # A case that waits looks slower beside others when the machine gets faster.
        or after_s < max(before_s * math.sqrt(_LEAST_FACTOR), before_s + _LEAST_GAIN_S)
    ):
        return None
    likely = places[np.maximum(fits, 0) ** 2 >= fits.max() ** 2 - _CLOSE_FIT * variance]
    return int(likely[0]) - 1, int(likely[-1]), before_s, after_s
