"""Tests of a pass rate that may be looked at after every run.

A history has one letter for each run: `P` passed, `F` failed, and `f` failed but also passed.
Only the four basic operations are used, which IEEE 754 makes the same on every machine.
"""

import re
from fractions import Fraction

_NEGLIGIBLE = 1e-18
# The change that CUSUM looks for, and its limit as a multiple of the e-value's.
_WORSE_BY, _CUSUM_LIMIT = 6, 30
_USUAL_RUNS, _OUTAGE_CHANCE = 20, Fraction(1, 100)


def e_below(passes: int, failures: int, rate: float) -> float:
    """The e-value against "it passes at least at `rate`", over a uniform alternative below it.

    By Ville's inequality, a case that is that good ever reaches 1/alpha with a chance of at
    most alpha. Overwhelming evidence gives infinity.
    """
    odds, term, total = rate / (1 - rate), 1.0, 1.0
    for left in range(failures, 0, -1):
        term *= odds * left / (passes + failures + 2 - left)
        total += term
        if term <= total * _NEGLIGIBLE:
            break
    return total / (passes + 1)


def is_below(history: str, rate: float, alpha: float, exit_runs: int, exit_rate: float) -> bool:
    """Whether the case was shown to pass less often than `rate`, and has not recovered since."""
    start = 0
    while (alarm := _first_alarm(history, start, rate, alpha)) is not None:
        for start in range(alarm + exit_runs, len(history) + 1):
            if has_recovered(history[start - exit_runs : start], exit_runs, exit_rate):
                break
        else:
            return True
    return False


def has_recovered(history: str, exit_runs: int, exit_rate: float) -> bool:
    return len(history) >= exit_runs and history[-exit_runs:].count("P") / exit_runs >= exit_rate


def split_outages(history: str, least_runs: int) -> tuple[str, int]:
    """The history without its outages, and the length of the one at its end, if there is one.

    An outage is a streak of outright failures that is too long for the runs just before it.
    """
    kept, copied, current = [], 0, 0
    for streak in re.finditer(f"F{{{least_runs},}}", history):
        before = history[max(streak.start() - _USUAL_RUNS, 0) : streak.start()]
        failures = len(before) - before.count("P")
        # Laplace's rule of succession.
        usual = Fraction(failures + 1, len(before) + 2)
        if not failures or usual ** len(streak[0]) <= _OUTAGE_CHANCE:
            kept.append(history[copied : streak.start()])
            copied = streak.end()
            current = len(streak[0]) if copied == len(history) else 0
    return "".join(kept) + history[copied:], current


def _first_alarm(history: str, start: int, rate: float, alpha: float) -> int | None:
    """How many runs it takes. The e-value grows slow after a long good past; CUSUM does not."""
    failing = 1 - rate
    worse = min(_WORSE_BY * failing, (1 + failing) / 2)
    on_pass, cusum, failures = (1 - worse) / rate, 1.0, 0
    for seen, letter in enumerate(history[start:], 1):
        if letter == "P":
            if cusum > 1:
                cusum *= on_pass
            continue
        if not failing:
            return start + seen
        cusum, failures = max(cusum, 1) * worse / failing, failures + 1
        if cusum >= _CUSUM_LIMIT / alpha or e_below(seen - failures, failures, rate) >= 1 / alpha:
            return start + seen
    return None
