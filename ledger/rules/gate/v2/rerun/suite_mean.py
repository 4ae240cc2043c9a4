"""Has the suite's mean pass rate fallen by `max_drop`? Wald's sequential test, round by round."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from ledger.rules.gate.v1.facts import Case
from ledger.rules.gate.v2.policy import GatePolicy
from ledger.rules.gate.v2.rerun.facts import Round
from ledger.rules.gate.v2.rerun.past import Past
from ledger.rules.gate.v2.tallies import Tally

# Wald's bounds for 1% of false blocks and 5% of drops missed.
_BLOCK, _ACCEPT = math.log(0.95 / 0.01), math.log(0.05 / 0.99)
_LAST_ROUND, _BLOCK_AT_LAST = 5, 1
# Enough to know main's spread, and few enough to follow a change of its level.
_RECENT_RUNS = 40
_RUNS_OF_PRIOR = 2
_ROUNDS_OF_AN_OUTAGE = 3


class Comparison(NamedTuple):
    state: Literal["fell", "held", "unsure"]
    main_mean: float
    main_runs: int
    mean: float
    rounds: int
    log_ratio: float


def compare(
    policy: GatePolicy, drop: float, past: Past, cases: Iterable[Case], wholes: Sequence[Round]
) -> Comparison | None:
    """Each case is held against its own mean, so that cases may come and go."""
    usual, by_run = {}, defaultdict(list)
    for case in cases:
        calm = [each for each in past.of(case) if not each.in_outage][-_RECENT_RUNS:]
        if calm:
            rates = [_rate(policy, each.tally) for each in calm]
            usual[case] = _mean(rates)
            for each, rate in zip(calm, rates, strict=True):
                by_run[each.run].append(rate - usual[case])
    measured = [each for each in (_measure(policy, r, usual, past) for r in wholes) if each]
    if not measured:
        return None
    calm_rounds = [shift for shift, is_outage in measured if not is_outage]
    shifts = calm_rounds or [shift for shift, _ in measured]
    # A run that had few of the cases says little of their mean.
    main_shifts = [_mean(each) for each in by_run.values() if len(each) * 2 >= len(usual)] or [0.0]
    main_mean, rounds, runs = _mean(list(usual.values())), len(shifts), len(main_shifts)
    variance = _variance(main_shifts, main_mean, len(usual)) * (1 / rounds + 1 / runs)
    log_ratio = drop * (-_mean(shifts) - drop / 2) / variance
    is_unsure = not calm_rounds and rounds < _ROUNDS_OF_AN_OUTAGE and log_ratio > _ACCEPT
    state = "unsure" if is_unsure else _state(log_ratio, rounds)
    return Comparison(state, main_mean, runs, main_mean + _mean(shifts), rounds, log_ratio)


def _state(log_ratio: float, rounds: int) -> Literal["fell", "held", "unsure"]:
    if rounds >= _LAST_ROUND:
        return "fell" if log_ratio > _BLOCK_AT_LAST else "held"
    if log_ratio >= _BLOCK:
        return "fell"
    return "held" if log_ratio <= _ACCEPT else "unsure"


def _measure(
    policy: GatePolicy, whole: Round, usual: dict[Case, float], past: Past
) -> tuple[float, bool] | None:
    """How far a round was from the usual, and whether it failed en masse."""
    graded = {
        case: result.tally
        for case, result in whole.results.items()
        if case in usual and result.outcome(policy) in ("passed", "failed")
    }
    if not graded:
        return None
    shift = _mean([_rate(policy, tally) - usual[case] for case, tally in graded.items()])
    return shift, past.is_outage(sum(not tally.has_passed for tally in graded.values()))


def _variance(shifts: list[float], mean: float, cases: int) -> float:
    """A short or unvarying history borrows the spread of one independent trial of each case."""
    smoothed = (mean * cases + 0.5) / (cases + 1)
    prior = smoothed * (1 - smoothed) / cases
    squares = math.fsum(shift * shift for shift in shifts)
    return (squares + _RUNS_OF_PRIOR * prior) / (len(shifts) - 1 + _RUNS_OF_PRIOR)


def _rate(policy: GatePolicy, tally: Tally) -> float:
    """A retry that passes fills its seat."""
    failures = tally.failed + (tally.ungradable if policy.ungradable == "fail" else 0)
    passed = min(tally.passed, tally.seats)
    return passed / max(passed + min(failures, tally.seats - passed), 1)


def _mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)
