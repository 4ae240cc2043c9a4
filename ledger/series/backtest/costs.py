"""What a scheme gets wrong: pooling across a change, and resetting across none."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from ledger.stats.tests import fisher_drop, holm

ALPHA = 0.05


class Tally(NamedTuple):
    passed: int
    trials: int

    def plus(self, other: "Tally") -> "Tally":
        return Tally(self.passed + other.passed, self.trials + other.trials)

    def less(self, other: "Tally") -> "Tally":
        return Tally(self.passed - other.passed, self.trials - other.trials)


class Shift(NamedTuple):
    series: int
    at: int
    """The first commit of the later part, as an index into the series."""
    before: Tally
    after: Tally
    p_value: float


def total(tallies: Sequence[Tally]) -> Tally:
    return Tally(sum(each.passed for each in tallies), sum(each.trials for each in tallies))


def shifts(every_series: Sequence[Sequence[Tally]]) -> list[Shift]:
    """The series, each a tally for every commit in turn, whose pass rate demonstrably moves.

    Each is cut where its two parts differ most. Fisher's p-value there is multiplied by the
    number of cuts that could have been chosen, and Holm's correction runs across the series.
    """
    cuts = [_sharpest(index, each) for index, each in enumerate(every_series) if len(each) > 1]
    adjusted = holm([cut.p_value for cut in cuts])
    return [cut._replace(p_value=p) for cut, p in zip(cuts, adjusted, strict=True) if p < ALPHA]


def quiet_resets(in_turn: Sequence[Tally]) -> int:
    """How many series of one case show no difference from the one before."""
    return sum(_two_sided(before, after) >= ALPHA for before, after in pairwise(in_turn))


def _sharpest(index: int, commits: Sequence[Tally]) -> Shift:
    *heads, whole = accumulate(commits, Tally.plus)

    def contrast(cut: int) -> float:
        """Proportional to the chi-squared statistic."""
        head = heads[cut]
        excess = head.passed * whole.trials - whole.passed * head.trials
        return excess**2 / (head.trials * (whole.trials - head.trials))

    cut = max(range(len(heads)), key=contrast)
    before, after = heads[cut], whole.less(heads[cut])
    return Shift(index, cut + 1, before, after, min(1.0, len(heads) * _two_sided(before, after)))


def _two_sided(one: Tally, other: Tally) -> float:
    excess = one.passed * other.trials - other.passed * one.trials
    if not excess:
        return 1.0
    higher, lower = (one, other) if excess > 0 else (other, one)
    return min(1.0, 2 * fisher_drop(*higher, *lower))
