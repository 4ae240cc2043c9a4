"""What a history of failures means. The gate, `rates` and `triage` all read it this way.

An outage is a run in which cases failed en masse. A breakage is a stretch of runs in which one case
kept failing. Neither is flakiness. Stored decisions replay through this module.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby
from statistics import median
from typing import TypeVar

Run = TypeVar("Run")

SHORTEST_BREAKAGE = 3
_BREAKAGE_CHANCE = 0.01
RECOVERED_CHANCE = 0.001
"""A flake is mended once its streak of passes is less likely than this."""


def outage_limit(failures: Sequence[int], cases: int) -> float:
    """How many of `cases` may fail in a run that is no outage, given other runs' `failures`."""
    usual = median(failures) if failures else 0
    return usual + max(4 * math.sqrt(usual), 5, 0.05 * cases)


def outages(runs: Mapping[Run, tuple[int, int]]) -> set[Run]:
    """The outages among runs, given each one's failures and cases.

    A run is held against those of about its size, since suites may share a name.
    """
    limits = {}
    for size in {cases for _, cases in runs.values()}:
        usual = [failures for failures, cases in runs.values() if size / 2 <= cases <= size * 2]
        limits[size] = outage_limit(usual, size)
    return {run for run, (failures, size) in runs.items() if failures > limits[size]}


def streak_chance(length: int, failures: int, runs: int) -> float:
    """The chance of so many failures in a row, after `failures` in `runs` (Jeffreys' prior)."""
    return math.prod((failures + 0.5 + step) / (runs + 1 + step) for step in range(length))


def breakages(failed: Sequence[bool]) -> list[range]:
    """The streaks of failures that the rest of a case's runs make improbable, oldest first."""
    streaks, start = [], 0
    for is_failure, group in groupby(failed):
        end = start + len(list(group))
        if is_failure and end - start >= SHORTEST_BREAKAGE:
            streaks.append(range(start, end))
        start = end
    # Longest first, so that one breakage does not make the next look usual.
    found, failures, runs = [], sum(failed), len(failed)
    for streak in sorted(streaks, key=len, reverse=True):
        length = len(streak)
        if streak_chance(length, failures - length, runs - length) < _BREAKAGE_CHANCE:
            found.append(streak)
            failures, runs = failures - length, runs - length
    return sorted(found, key=lambda streak: streak.start)
