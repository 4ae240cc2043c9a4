"""From paired cases to the independent units that statistics need."""

from collections.abc import Iterable, Sequence
from math import fsum

from ledger.query.for_rules import Metric, Tally
from ledger.rules.compare.v1.pairing import PairedCase
from ledger.stats.paired import Share, Unit


def case_unit(
    case: PairedCase, metric: Metric, place: int = 0, *, per_trial: bool = False
) -> Unit | None:
    """None unless both arms have a value. `per_trial` makes each cell weigh as one trial."""
    units = []
    for baseline, challenger in case.pairs:
        before = share(baseline.tally(place), metric, per_trial=per_trial)
        after = share(challenger.tally(place), metric, per_trial=per_trial)
        if before and after:
            units.append(Unit(before, after))
    return _merged(units, metric) if units else None


def units_of(
    cases: Iterable[PairedCase], metric: Metric, place: int = 0, *, per_trial: bool = False
) -> list[Unit]:
    """One for each cluster, in order of their first cases."""
    clusters: dict[tuple[str, str], list[Unit]] = {}
    for case in cases:
        if unit := case_unit(case, metric, place, per_trial=per_trial):
            clusters.setdefault(cluster_key(case), []).append(unit)
    return [_merged(units, metric) for units in clusters.values()]


def cluster_key(case: PairedCase) -> tuple[str, str]:
    """A case in no cluster is its own."""
    return (case.cluster, "") if case.cluster else ("", case.case_id)


def share(tally: Tally, metric: Metric, *, per_trial: bool = False) -> Share | None:
    total, weight, trials = tally
    value = metric.value(tally)
    if value is None:
        return None
    if not metric.is_pooled:
        return value, 1.0
    return (total / trials, weight / trials) if per_trial else (total, weight)


def _merged(units: Sequence[Unit], metric: Metric) -> Unit:
    if len(units) == 1:
        return units[0]
    divisor = 1 if metric.is_pooled else len(units)
    before, after = (
        (fsum(total for total, _ in arm) / divisor, fsum(weight for _, weight in arm) / divisor)
        for arm in zip(*units, strict=True)
    )
    return Unit(before, after)
