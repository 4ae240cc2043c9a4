"""How often `triage` calls a case slower, on seeded synthetic durations.

python tools/slower_alarms.py [CASES]
"""

import sys

import numpy as np

from ledger.stats.slowdown import slowdowns

NOISES = ("steady", "wide", "spikes", "two speeds", "slow machines", "slow for good")


def durations(noise: str, cases: int, runs: int, seed: int = 0) -> np.ndarray:
    """Cases of about a second. No case changes, though the machine may."""
    rng, shape = np.random.default_rng(seed), (cases, runs)
    spread = 0.5 if noise == "wide" else 0.15
    seconds = rng.lognormal(0, 1, (cases, 1)) * rng.lognormal(0, spread, shape)
    if noise == "spikes":
        seconds *= np.where(rng.random(shape) < 0.05, 10, 1)
    elif noise == "two speeds":
        seconds *= np.where(rng.random(shape) < 0.2, 3, 1)
    elif noise == "slow machines":
        seconds *= np.where(rng.random(runs) < 0.2, 3, 1) * rng.lognormal(0, 0.2, runs)
    elif noise == "slow for good":
        seconds[:, -runs // 3 :] *= 2
    return seconds.round(3)


def with_slowdowns(seconds: np.ndarray, slowed: int, last: int) -> np.ndarray:
    """The first cases take twice as long in the last runs, and at least half a second before."""
    changed = seconds.copy()
    changed[:slowed] /= np.minimum(1, 2 * np.median(changed[:slowed], axis=1, keepdims=True))
    changed[:slowed, -last:] *= 2
    return changed


if __name__ == "__main__":
    cases, slowed = int(sys.argv[1]) if sys.argv[1:] else 10_000, 100
    print("noise, runs, false alarms, doublings found of 100, ranges that hold the commit")
    for noise in NOISES:
        for runs in (30, 200):
            found = list(slowdowns(with_slowdowns(durations(noise, cases, runs), slowed, 10)))
            true = [each for each in found if each.row < slowed]
            placed = sum(each.last_fast < runs - 10 <= each.first_slow for each in true)
            print(noise, runs, len(found) - len(true), len(true), placed, sep=", ")
