"""The chance that k trials of one case pass, estimated without bias from n of them."""

from functools import lru_cache
from math import comb


def pass_at_k(passes: int, trials: int, k: int) -> float | None:
    """At least one of k passes. Undefined with fewer than k trials."""
    none = pass_all_k(trials - passes, trials, k)
    return None if none is None else 1 - none


@lru_cache(maxsize=4096)
def pass_all_k(passes: int, trials: int, k: int) -> float | None:
    """All k pass. Undefined with fewer than k trials."""
    return None if k > trials else comb(passes, k) / comb(trials, k)
