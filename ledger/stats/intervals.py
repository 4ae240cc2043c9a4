"""Confidence intervals."""

from math import sqrt

Z_95 = 1.959963984540054


def wilson(passes: int, trials: int, z: float = Z_95) -> tuple[float, float]:
    """Wilson's score interval for a pass rate. For display: it is not valid at repeated looks."""
    centre = passes + z * z / 2
    spread = z * sqrt(passes * (trials - passes) / trials + z * z / 4)
    scale = trials + z * z
    low = 0.0 if passes == 0 else (centre - spread) / scale
    high = 1.0 if passes == trials else (centre + spread) / scale
    return low, high
