"""Two arms measured on the same independent units: cases, or clusters of cases.

An arm's value is the sum of its totals over the sum of its weights. That is a mean when every
weight is 1, and a pooled ratio such as micro-F1 otherwise.

Every machine gets the same bits: floats are summed by `fsum`, numpy sums only integers, and random
draws come from BLAKE3's extendable output.
"""

from collections.abc import Iterator, Sequence
from math import ceil, frexp, fsum, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from blake3 import blake3
from numpy.typing import NDArray

Share = tuple[float, float]
"""What one unit adds to one arm: a total, and a weight."""

SEED = "evidence-ledger bootstrap v1"
RESAMPLES = 10_000
MOST_ENUMERATED = 20
MOST_RESAMPLED = 2_000
"""More units are dealt at random into this many blocks, which are as independent as they are."""
# Inputs are kept to twelve decimal places, so results this close are a tie.
_TIE, _RELATIVE_TIE = 2e-12, 1e-13
_WORDS_AT_ONCE = 2**16


class Unit(NamedTuple):
    baseline: Share
    challenger: Share


class Chances(NamedTuple):
    """One-sided p-values: of a difference at least this low, and at least this high."""

    lower: float
    higher: float

    @property
    def two_sided(self) -> float:
        return min(1.0, 2 * min(self))


def ratio(shares: Sequence[Share]) -> float:
    weight = fsum([weight for _, weight in shares])
    return fsum([total for total, _ in shares]) / weight if weight else 0.0


def values(units: Sequence[Unit]) -> tuple[float, float]:
    """The baseline's and the challenger's."""
    return ratio([unit.baseline for unit in units]), ratio([unit.challenger for unit in units])


def paired_se(units: Sequence[Unit]) -> float | None:
    """The standard error of the difference between the arms."""
    before = _residuals([unit.baseline for unit in units])
    after = _residuals([unit.challenger for unit in units])
    return _standard_error([late - early for early, late in zip(before, after, strict=True)])


def bootstrap(units: Sequence[Unit], alpha: float = 0.05) -> tuple[float, float]:
    """A percentile interval for challenger minus baseline. With few units it is too narrow."""
    table = _table(units)
    columns = np.ascontiguousarray(table.rows.T)
    sums = [
        np.stack([_resampled(column, drawn) for column in columns], axis=1)
        for drawn in _indices(SEED, RESAMPLES, len(table.rows))
    ]
    ordered = np.sort(table.differences(np.concatenate(sums)))
    tail = ceil(round(RESAMPLES * alpha / 2, 6))
    return float(ordered[tail - 1]), float(ordered[-tail])


def sign_flip(units: Sequence[Unit]) -> Chances:
    """How often swapping the arms of units at random gives such a difference.

    This holds its error rate however few the units are.
    """
    table = _table(units)
    observed = table.rows.sum(axis=0, keepdims=True)
    swaps = table.rows[:, [2, 3, 0, 1]] - table.rows
    swaps = swaps[swaps.any(axis=1)]
    if len(swaps) <= MOST_ENUMERATED:
        sums = observed
        for swap in swaps:
            sums = np.concatenate([sums, sums + swap])
    else:
        tosses = _coins(f"{SEED} signs", RESAMPLES, len(swaps))
        # A swap adds to one arm what it takes from the other.
        moved = np.concatenate([some @ swaps[:, :2] for some in tosses])
        sums = np.concatenate([observed, observed + np.hstack([moved, -moved])])
    differences = table.differences(sums)
    tie = _TIE + _RELATIVE_TIE * float(np.abs(table.ratios(observed)).max())
    return Chances(
        int(np.count_nonzero(differences <= differences[0] + tie)) / len(sums),
        int(np.count_nonzero(differences >= differences[0] - tie)) / len(sums),
    )


def detectable(sd: float, cases: int, alpha: float, power: float) -> float:
    """The smallest true difference that this many cases would show."""
    return _quantiles(alpha, power) * sd / sqrt(cases)


def cases_needed(sd: float, delta: float, alpha: float, power: float) -> int:
    """How many cases it takes to show a true difference of `delta`."""
    spread = _quantiles(alpha, power) * sd / delta
    return ceil(spread * spread)


def _quantiles(alpha: float, power: float) -> float:
    """One-sided. The normal approximation flatters few cases."""
    return NormalDist().inv_cdf(1 - alpha) + NormalDist().inv_cdf(power)


def _residuals(shares: Sequence[Share]) -> list[float]:
    value, whole = ratio(shares), fsum([weight for _, weight in shares]) or 1.0
    return [(total - value * weight) / whole for total, weight in shares]


def _standard_error(residuals: list[float]) -> float | None:
    count = len(residuals)
    return sqrt(count / (count - 1) * fsum([e * e for e in residuals])) if count > 1 else None


class _Table(NamedTuple):
    rows: NDArray[np.int64]
    """One for each unit or block: total and weight of one arm, then of the other."""
    shift: int
    """The power of two that turns a ratio of these integers back into a value."""

    def ratios(self, sums: NDArray[np.int64]) -> NDArray[np.float64]:
        return np.ldexp(sums[:, ::2] / np.maximum(sums[:, 1::2], 1), self.shift)

    def differences(self, sums: NDArray[np.int64]) -> NDArray[np.float64]:
        ratios = self.ratios(sums)
        return ratios[:, 1] - ratios[:, 0]


def _table(units: Sequence[Unit]) -> _Table:
    exact = np.array([baseline + challenger for baseline, challenger in units], np.float64)
    # A resample can hold the largest row every time, and a block up to twice its share of units.
    for_totals, for_weights = (
        61 - frexp(float(np.abs(exact[:, first::2]).max()) * len(units))[1] for first in (0, 1)
    )
    rows = np.rint(np.ldexp(exact, np.array([for_totals, for_weights] * 2, np.intc)))
    table = rows.astype(np.int64)
    if len(table) > MOST_RESAMPLED:
        starts = np.arange(MOST_RESAMPLED, dtype=np.int64) * len(table) // MOST_RESAMPLED
        table = np.add.reduceat(table[_shuffled(f"{SEED} blocks", len(table))], starts)
    return _Table(table, for_weights - for_totals)


def _resampled(column: NDArray[np.int64], drawn: NDArray[np.int64]) -> NDArray[np.int64]:
    if (column == column[0]).all():
        return np.full(len(drawn), column.sum())
    sums: NDArray[np.int64] = column.take(drawn).sum(axis=1)
    return sums


def random_words(seed: str, rows: int, width: int) -> Iterator[NDArray[np.uint64]]:
    """The stream as little-endian 64-bit words, `width` to a row, a few rows at a time."""
    stream, step = blake3(seed.encode()), max(1, _WORDS_AT_ONCE // width)
    for first in range(0, rows, step):
        data = stream.digest(8 * width * min(step, rows - first), seek=8 * width * first)
        yield np.frombuffer(data, "<u8").reshape(-1, width)


def _indices(seed: str, rows: int, size: int) -> Iterator[NDArray[np.int64]]:
    """Rows of `size` draws, with replacement, from `range(size)`."""
    return ((some % np.uint64(size)).view(np.int64) for some in random_words(seed, rows, size))


def _coins(seed: str, rows: int, size: int) -> Iterator[NDArray[np.uint8]]:
    """Rows of `size` fair draws of 0 or 1."""
    for some in random_words(seed, rows, -(-size // 64)):
        yield np.unpackbits(some.view(np.uint8), axis=1, count=size, bitorder="little")


def _shuffled(seed: str, size: int) -> NDArray[np.intp]:
    """`range(size)` in a random order."""
    return np.argsort(next(random_words(seed, 1, size))[0], kind="stable")
