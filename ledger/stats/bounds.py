"""One-sided bounds on a paired difference that hold even when every unit agrees.

This is Gaffke's bound (2005; Learned-Miller and Thomas, 2019): add one unit that is as bad as a
unit can be, weigh the units by the gaps between sorted uniform draws, and take a quantile. For
passes and failures it is Clopper and Pearson's exact bound.

Floats are added one at a time in a fixed order, so every machine gets the same bits.
"""

from collections.abc import Sequence
from math import ceil, fsum

import numpy as np
from numpy.typing import NDArray

from ledger.stats.paired import MOST_RESAMPLED, RESAMPLES, SEED, Unit, random_words

_GRID = 2**32


def bounds(units: Sequence[Unit], reach: float, alpha: float) -> tuple[float, float]:
    """Challenger minus baseline lies below the first with a chance within `alpha`, and likewise
    above the second. `reach` is the most by which the arms can differ on one unit."""
    rows = _blocks([baseline + challenger for baseline, challenger in units])
    before, after = rows[:, 1].max(), rows[:, 3].max()
    worst = np.array([reach * before, before, 0, after])
    best = np.array([0, before, reach * after, after])
    lows, highs = [], []
    for words in random_words(f"{SEED} gaps", RESAMPLES, len(rows)):
        cuts = np.sort((words >> np.uint64(32)).astype(np.uint32), axis=1).astype(np.float64)
        gaps, unseen = np.diff(cuts, axis=1, append=_GRID), cuts[:, :1]
        sums = np.stack([np.cumsum(gaps * column, axis=1)[:, -1] for column in rows.T], axis=1)
        lows.append(_differences(sums + unseen * worst))
        highs.append(_differences(sums + unseen * best))
    tail = ceil(round(RESAMPLES * alpha, 6))
    low, high = np.sort(np.concatenate(lows))[tail - 1], np.sort(np.concatenate(highs))[-tail]
    return float(low), float(high)


def _blocks(rows: Sequence[tuple[float, ...]]) -> NDArray[np.float64]:
    """Very many units are summed in blocks, which are as independent as they are."""
    blocks = (rows[first::MOST_RESAMPLED] for first in range(min(len(rows), MOST_RESAMPLED)))
    return np.array([[fsum(column) for column in zip(*block, strict=True)] for block in blocks])


def _differences(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    ratios = sums[:, ::2] / np.where(sums[:, 1::2] > 0, sums[:, 1::2], np.inf)
    return ratios[:, 1] - ratios[:, 0]
