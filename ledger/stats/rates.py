"""What passes and failures say of one case. `docs/rates.md` has the rule for its status."""

from functools import lru_cache
from math import comb, sqrt

Z_95 = 1.959963984540054
_DECISIVE_STREAK = 3
_CHANCE = 0.01


def wilson(passes: int, trials: int, z: float = Z_95) -> tuple[float, float]:
    """Wilson's score interval for a pass rate. For display: it is not valid at repeated looks."""
    centre = passes + z * z / 2
    spread = z * sqrt(passes * (trials - passes) / trials + z * z / 4)
    scale = trials + z * z
    low = 0.0 if passes == 0 else (centre - spread) / scale
    high = 1.0 if passes == trials else (centre + spread) / scale
    return low, high


def pass_at_k(passes: int, trials: int, k: int) -> float | None:
    """The chance that at least one of k trials passes, without bias. It takes k trials or more."""
    none = pass_all_k(trials - passes, trials, k)
    return None if none is None else 1 - none


@lru_cache(maxsize=4096)
def pass_all_k(passes: int, trials: int, k: int) -> float | None:
    """The chance that all of k trials pass, without bias. It takes k trials or more."""
    return None if k > trials else comb(passes, k) / comb(trials, k)


def flips(graded: str) -> int:
    return graded.count("PF") + graded.count("FP")


def status(graded: str, flakes: int, *, qualifies: bool) -> str:
    """`graded` is `P` and `F`, oldest first. `flakes` failed, but passed on the same inputs."""
    earlier = graded.rstrip("F")
    streak, earlier_failures = len(graded) - len(earlier), earlier.count("F")
    if streak and not earlier_failures and not flakes:
        return "broken" if qualifies or streak >= _DECISIVE_STREAK else "insufficient"
    # Laplace's rule, so that a spotless past still leaves some chance of failing.
    usual_failure_rate = (earlier_failures + 1) / (len(earlier) + 2)
    if streak >= _DECISIVE_STREAK and usual_failure_rate**streak <= _CHANCE:
        return "broken"
    recoveries = earlier.count("FP")
    if flakes or recoveries > 1:
        return "flaky"
    if not qualifies:
        return "insufficient"
    was_broken_and_fixed = not streak and earlier_failures >= _DECISIVE_STREAK
    return "flaky" if recoveries and not was_broken_and_fixed else "passing"
