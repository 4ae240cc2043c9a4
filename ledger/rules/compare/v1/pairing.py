"""Match each case's trials in one arm with their like in the other."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import attrs

from ledger.query.for_rules import Metric
from ledger.rules.compare.v1.cells import Cell


class PairedCase(NamedTuple):
    case_id: str
    cluster: str | None
    pairs: list[tuple[Cell, Cell]]
    """Baseline and challenger: one pair for each setting that both ran the case in."""


@attrs.define
class Pairing:
    """Each case is in exactly one of these lists."""

    cases: list[PairedCase] = attrs.Factory(list)
    baseline_only: list[str] = attrs.Factory(list)
    challenger_only: list[str] = attrs.Factory(list)
    without_value: list[str] = attrs.Factory(list)
    changed_identity: list[str] = attrs.Factory(list)
    unmatched_trials: int = 0
    """Of paired cases, in a series that is older or that the other arm has no like of."""


def pair_up(cells: Iterable[Cell], metric: Metric, *, any_identity: bool = False) -> Pairing:
    """Arm 0 is the baseline, and `metric` the first of those that the cells were read for."""
    pairing = Pairing()
    for case_id, group in groupby(cells, attrgetter("case_id")):
        ran = list(group)
        valued = [cell for cell in ran if metric.value(cell.tally()) is not None]
        before = [cell for cell in valued if cell.arm == 0]
        after = [cell for cell in valued if cell.arm == 1]
        if pairs := _like_with_like(before, after, any_identity):
            cluster = next((cell.cluster for cell in ran if cell.cluster), None)
            pairing.cases.append(PairedCase(case_id, cluster, pairs))
            if len(valued) > 2 * len(pairs):
                used = sum(cell.trials for pair in pairs for cell in pair)
                pairing.unmatched_trials += sum(cell.trials for cell in valued) - used
        elif before and after:
            pairing.changed_identity.append(case_id)
        elif len({cell.arm for cell in ran}) > 1:
            pairing.without_value.append(case_id)
        elif ran[0].arm == 0:
            pairing.baseline_only.append(case_id)
        else:
            pairing.challenger_only.append(case_id)
    return pairing


def _like_with_like(
    before: Sequence[Cell], after: Sequence[Cell], any_identity: bool
) -> list[tuple[Cell, Cell]]:
    """The newest pair in each setting that the arms share; without one, the newest pair of all."""
    if len(before) > 1 or len(after) > 1:
        settings: dict[str, tuple[list[Cell], list[Cell]]] = {}
        for cell in (*before, *after):
            settings.setdefault(cell.setting, ([], []))[cell.arm].append(cell)
        alike = [pair for arms in settings.values() for pair in _newest(*arms, any_identity)]
        if alike:
            return alike
    return _newest(before, after, any_identity)


def _newest(
    before: Sequence[Cell], after: Sequence[Cell], any_identity: bool
) -> list[tuple[Cell, Cell]]:
    for challenger in reversed(after):
        for baseline in reversed(before):
            if any_identity or baseline.is_same_case(challenger):
                return [(baseline, challenger)]
    return []
