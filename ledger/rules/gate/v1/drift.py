"""Cases whose pass rate fell on the main branch, and the commits at which it began to."""

from collections.abc import Mapping
from itertools import groupby, pairwise
from typing import NamedTuple

from ledger.rules.gate.v1.facts import Case, Series
from ledger.rules.gate.v1.policy import Drift
from ledger.stats.changepoint import onset
from ledger.stats.tests import fisher_drop, holm


class Drop(NamedTuple):
    passes_before: int
    trials_before: int
    passes_after: int
    trials_after: int


class Alarm(NamedTuple):
    drop: Drop
    p_value: float
    """Adjusted for every case and window that was tested."""


class Commits(NamedTuple):
    """With a chance of 95%, the change came after `last_good` and no later than `bad_by`."""

    last_good: str
    bad_by: str
    likeliest: str


def alarms(policy: Drift, history: Mapping[Case, list[Series]]) -> dict[Case, Alarm]:
    tests = [(case, drop) for case, series in history.items() for drop in _drops(policy, series)]
    p_values = holm([fisher_drop(*drop) if _fell(drop) else 1.0 for _, drop in tests])
    found: dict[Case, Alarm] = {}
    for p_value, (case, drop) in sorted(zip(p_values, tests, strict=True)):
        if p_value <= policy.alpha:
            found.setdefault(case, Alarm(drop, p_value))
    return found


def locate(policy: Drift, series: list[Series]) -> Commits | None:
    """Commits are in the order in which the main branch ran them."""
    known = [
        (commit, letter == "P")
        for each in series
        for commit, letter in zip(each.commits, each.runs[-len(each.commits) :], strict=True)
        if commit
    ][-(max(policy.windows, default=0) + policy.baseline_runs) :]
    steps = [
        (commit, [passed for _, passed in runs])
        for commit, runs in groupby(known, key=lambda run: run[0])
    ]
    found = onset([sum(runs) for _, runs in steps], [len(runs) for _, runs in steps])
    if found is None:
        return None
    return Commits(*(steps[at][0] for at in (found.earliest - 1, found.latest, found.likeliest)))


def _drops(policy: Drift, series: list[Series]) -> list[Drop]:
    """The windows depend on how many trials there are, and never on how they ended."""
    if policy.against == "previous_series":
        drops = [Drop(a.passed, a.trials, b.passed, b.trials) for a, b in pairwise(series[-2:])]
    else:
        longest = max(policy.windows, default=0) + policy.baseline_runs
        # The runs of a case that has never failed are not fetched.
        runs = "".join(each.runs or "P" * min(each.trials, longest) for each in series)
        drops = []
        for window in sorted({min(size, len(runs) // 2) for size in policy.windows} - {0}):
            before, after = runs[-window - policy.baseline_runs : -window], runs[-window:]
            drops.append(Drop(before.count("P"), len(before), after.count("P"), window))
    return [
        each for each in drops if min(each.trials_before, each.trials_after) >= policy.min_trials
    ]


def _fell(drop: Drop) -> bool:
    return drop.passes_after * drop.trials_before < drop.passes_before * drop.trials_after
