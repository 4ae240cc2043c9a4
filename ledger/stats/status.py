"""Read a series' graded outcomes, oldest first, as `P` and `F`. `docs/rates.md` has the rule."""

_DECISIVE_STREAK = 3
_CHANCE = 0.01


def flips(graded: str) -> int:
    return graded.count("PF") + graded.count("FP")


def status(graded: str, flakes: int, *, qualifies: bool) -> str:
    """`flakes` counts the failures that have a pass on the same inputs."""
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
