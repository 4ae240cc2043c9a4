"""A test for arms with unequal repeats, whose differences are not symmetric about zero.

One trial at a rate of 96% beats the mean of sixty far more often than it trails it. So a case's
trials are laid in a ring, the baseline's and then the challenger's, and the ring is turned: each
arm keeps its number of trials, and neighbours, which may be correlated, mostly stay together.

Floats are added one at a time in a fixed order, so every machine gets the same bits.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from ledger.stats.paired import RESAMPLES, SEED, Chances, Unit, random_words

Sums = Sequence[float]
Deals = Sequence[Unit]
"""The equally likely ways in which one case could have come out. The first is how it did."""

_RELATIVE_TIE = 1e-9


def rotations(baseline: Sequence[Sums], challenger: Sequence[Sums]) -> Iterator[tuple[Sums, Sums]]:
    """Each arm's sums at each turn of the ring. Arms of one size are only swapped."""
    ring, size = [*baseline, *challenger], len(baseline)
    running = np.cumsum([np.zeros(len(ring[0])), *ring, *ring], axis=0)
    starts = np.arange(0, len(ring), size if size == len(challenger) else 1)
    before = running[starts + size] - running[starts]
    after = running[starts + len(ring)] - running[starts + size]
    return zip(before.tolist(), after.tolist(), strict=True)


def redeal(units: Sequence[Sequence[Deals]]) -> Chances:
    """How often dealing at random gives such a difference. A unit's cases turn together."""
    sums, largest = np.zeros((4, RESAMPLES + 1)), 0.0
    draws = chain.from_iterable(random_words(f"{SEED} turns", len(units), RESAMPLES + 1))
    for cases, drawn in zip(units, draws, strict=True):
        for deals in cases:
            table = np.array([baseline + challenger for baseline, challenger in deals]).T
            largest = max(largest, float(np.abs(table[::2]).max()))
            if len(set(deals)) == 1:
                sums += table[:, :1]
                continue
            turns = (drawn % np.uint64(len(deals))).view(np.int64)
            turns[0] = 0
            sums += table.take(turns, axis=1)
    ratios = sums[::2] / np.where(sums[1::2] > 0, sums[1::2], np.inf)
    differences = ratios[1] - ratios[0]
    tie = _RELATIVE_TIE * largest * len(units) / (float(sums[1::2, 0].max()) or 1.0)
    return Chances(
        int(np.count_nonzero(differences <= differences[0] + tie)) / len(differences),
        int(np.count_nonzero(differences >= differences[0] - tie)) / len(differences),
    )
