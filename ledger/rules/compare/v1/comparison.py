"""The paired comparison: an estimate, an interval, and a verdict that holds its error rate."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil, log, log2, sqrt
from typing import NamedTuple

import attrs

from ledger.query.for_rules import Metric
from ledger.rules.compare.v1.pairing import PairedCase
from ledger.rules.compare.v1.units import units_of
from ledger.stats import paired
from ledger.stats.paired import Chances, Unit

ALPHA = 0.05
POWER = 0.8
MARGIN = 0.25
"""By default, of a rate's whole range or of a field's larger mean. About what 12 cases can show."""
SMALL_SAMPLE = 2
"""What estimating the spread from the same units adds to the normal approximation."""

_NOISE = 1e-11


@attrs.frozen(kw_only=True)
class Comparison:
    """`delta` and its interval are challenger minus baseline, whichever way is better."""

    verdict: str = "insufficient"
    units: int = 0
    baseline: float | None = None
    challenger: float | None = None
    delta: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    """Two-sided."""
    standard_error: float | None = None
    margin: float | None = None
    detectable: float | None = None
    """The smallest true difference that this many units would show four times in five."""
    units_needed: int | None = None
    """In all, to settle a verdict that is neither `better` nor `worse`."""


class Inference(NamedTuple):
    low: float
    high: float
    chances: Chances


def infer(
    units: Sequence[Unit], alpha: float, *, swappable: Sequence[Unit] | None = None
) -> Inference:
    return Inference(*paired.bootstrap(units, alpha), paired.sign_flip(swappable or units))


def compare(
    cases: Sequence[PairedCase],
    metric: Metric,
    *,
    alpha: float = ALPHA,
    margin: float | None = None,
) -> Comparison:
    """`metric` is the first of those that the cases' cells were read for."""
    swapping = partial(infer, swappable=swappable_units(cases, metric))
    return compare_units(units_of(cases, metric), metric, alpha, margin, swapping)


def swappable_units(
    cases: Sequence[PairedCase], metric: Metric, place: int = 0
) -> list[Unit] | None:
    """Sums over unequal numbers of trials could not be swapped between the arms."""
    return units_of(cases, metric, place, per_trial=True) if metric.is_pooled else None


def compare_units(
    units: Sequence[Unit],
    metric: Metric,
    alpha: float = ALPHA,
    margin: float | None = None,
    infer: Callable[[Sequence[Unit], float], Inference] = infer,
) -> Comparison:
    """Where the arms do not differ, `better` and `worse` together have a chance within `alpha`."""
    if not units:
        return Comparison(units_needed=fewest_units(alpha))
    baseline, challenger = paired.values(units)
    scale = scale_of(metric, baseline, challenger)
    delta = challenger - baseline if abs(challenger - baseline) > _NOISE * min(scale, 1) else 0.0
    margin = MARGIN * scale if margin is None else margin
    estimate = Comparison(
        units=len(units), baseline=baseline, challenger=challenger, delta=delta, margin=margin
    )
    error = paired.paired_se(units)
    if error is None:
        return attrs.evolve(estimate, units_needed=fewest_units(alpha))

    low, high, chances = infer(units, alpha)
    spread, to_agree = error * sqrt(len(units)), fewest_to_agree(margin / scale, alpha)
    if delta and (chances.higher if delta > 0 else chances.lower) <= alpha / 2:
        verdict, needed = "better" if (delta < 0) == metric.lower_is_better else "worse", None
    else:
        spans_zero = low <= _NOISE and high >= -_NOISE
        agree = spans_zero and -margin <= low and high <= margin and len(units) >= to_agree
        verdict = "no_difference" if agree else "insufficient"
        to_show = paired.cases_needed(spread, delta or margin, alpha / 2, POWER) + SMALL_SAMPLE
        fewest = fewest_to_differ(units, alpha) if delta else to_agree
        needed = None if agree and not delta else max(to_show, fewest, len(units) + 1)
    return attrs.evolve(
        estimate,
        verdict=verdict,
        low=low,
        high=high,
        p_value=chances.two_sided,
        standard_error=error,
        detectable=paired.detectable(spread, len(units), alpha / 2, POWER) or None,
        units_needed=needed,
    )


def scale_of(metric: Metric, baseline: float, challenger: float) -> float:
    """A rate's whole range, or a field's larger mean."""
    return (max(abs(baseline), abs(challenger)) if metric.is_field else 1.0) or 1.0


def fewest_units(alpha: float) -> int:
    """With fewer, even a clean sweep can be chance."""
    return ceil(log2(2 / alpha))


def fewest_to_differ(units: Sequence[Unit], alpha: float) -> int:
    """Only the units that differ between the arms count towards `fewest_units`."""
    differing = sum(unit.baseline != unit.challenger for unit in units)
    return -(-fewest_units(alpha) * len(units) // differing)


def fewest_to_agree(share: float, alpha: float) -> int:
    """Units that all agree give an interval of no width, whatever the unseen ones would do.

    It takes this many to be sure of meeting a kind of unit that makes up `share` of all.
    """
    return max(fewest_units(alpha), ceil(log(alpha) / log(1 - min(max(share, 1e-9), 0.5))))
