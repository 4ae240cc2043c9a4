"""What passes and failures say of one case. `docs/rates.md` has the rule for its status."""

from collections.abc import Sequence
from functools import lru_cache
from math import comb, sqrt
from typing import NamedTuple

from ledger.stats.failures import SHORTEST_BREAKAGE, breakages

Z_95 = 1.959963984540054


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


def cohens_kappa(trials: int, agreed: int, passes: int, other_passes: int) -> float | None:
    """Two graders' agreement beyond chance. It has no value if both only ever said one thing."""
    by_chance = passes * other_passes + (trials - passes) * (trials - other_passes)
    if by_chance == trials**2:
        return None
    return (agreed * trials - by_chance) / (trials**2 - by_chance)


def flips(graded: str) -> int:
    return graded.count("PF") + graded.count("FP")


class Reading(NamedTuple):
    """A case's marks and flakes, as `read` takes them, and what they mean."""

    marks: str
    flakes: int
    usual: list[int]
    """The runs outside outages and breakages."""
    broken: range
    """The runs that it has failed up to now, if that is no flake."""


def read(marks: str, flakes: int) -> Reading:
    """What a case's runs mean.

    `marks` has a letter for each run, oldest first: Passed, Failed, or passed on a Repeat after
    failing; in lower case for an outage. In `flakes` of them it failed on inputs that also passed.
    """
    calm = [index for index, mark in enumerate(marks) if mark.isupper()]
    outcomes = "".join(filter(str.isupper, marks))
    found = breakages([mark == "F" for mark in outcomes])
    # The gate needs passes to call a streak improbable. A case's only streak needs none.
    only = outcomes.strip("P")
    if not found and not flakes and len(only) >= SHORTEST_BREAKAGE and not only.strip("F"):
        found = [range(outcomes.index("F"), outcomes.rindex("F") + 1)]
    left_out = {calm[place] for streak in found for place in streak}
    usual = [index for index in calm if index not in left_out]
    streak = range(len(marks.rstrip("Ff")), len(marks))
    earlier = [marks[index] != "P" for index in usual if index < streak.start]
    if "F" in marks[streak.start :]:
        is_broken = not left_out.isdisjoint(streak) or not (flakes or any(earlier))
    else:
        # One run that failed en masse was an outage. Two in a row are a break of many cases.
        is_broken = len(streak) > 1
    return Reading(marks, flakes, usual, streak if is_broken else range(0))


def intermittent_rate(
    reading: Reading, graded: Sequence[int], failed: Sequence[int]
) -> float | None:
    """`graded` and `failed` count the trials of each run."""
    count = sum(graded[index] for index in reading.usual)
    return sum(failed[index] for index in reading.usual) / count if count else None


def status(reading: Reading, *, qualifies: bool, failed: Sequence[int] = ()) -> str:
    """`failed` counts each run's failed trials."""
    marks, flakes, usual, broken = reading
    if broken:
        failures = max(len(broken), sum(failed[broken.start :]))
        return "broken" if qualifies or failures >= SHORTEST_BREAKAGE else "insufficient"
    outcomes = "".join([marks[index] for index in usual])
    if not outcomes.strip("P"):
        return "passing" if qualifies and "P" in marks else "insufficient"
    return "flaky" if flakes or qualifies or outcomes.count("FP") > 1 else "insufficient"
