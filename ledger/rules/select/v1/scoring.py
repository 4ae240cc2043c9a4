"""A candidate's score, kept case by case so that a lead can be tested."""

from collections.abc import Sequence
from math import fsum
from typing import NamedTuple

from ledger.query.for_rules import Metric, Tally
from ledger.rules.compare.v1.cells import Cell
from ledger.rules.compare.v1.units import share
from ledger.rules.select.v1.facts import Candidate
from ledger.rules.select.v1.policy import Criterion, SelectPolicy
from ledger.stats.paired import Share, ratio


class Score(NamedTuple):
    value: float | None
    shares: list[Share]
    """One for each case, in order of case."""
    points: dict[str, float]
    """What each line of a scorecard adds."""
    lacking: str | None = None
    """Why there is no value."""


def score(candidate: Candidate, policy: SelectPolicy) -> Score:
    if not candidate.cases:
        return Score(None, [], {}, "no trials")
    by_metric = []
    for place, metric in enumerate(policy.metrics()):
        shares = {case: case_share(cells, metric, place) for case, cells in candidate.cases.items()}
        if lacking := [case for case, each in shares.items() if each is None]:
            others = f" and {len(lacking) - 1:,} more" if len(lacking) > 1 else ""
            return Score(None, [], {}, f"no {metric.name} for the case {lacking[0]}{others}")
        by_metric.append([each for each in shares.values() if each])
    if not policy.scorecard:
        return Score(ratio(by_metric[0]), by_metric[0], {})
    earned = {
        criterion.metric: points_of(criterion, shares)
        for criterion, shares in zip(policy.scorecard, by_metric, strict=True)
    }
    totals = [(fsum(case), 1.0) for case in zip(*earned.values(), strict=True)]
    return Score(ratio(totals), totals, {name: fsum(p) / len(p) for name, p in earned.items()})


def case_share(cells: Sequence[Cell], metric: Metric, place: int) -> Share | None:
    tally: Tally = cells[0].tally(place)
    if len(cells) > 1:
        total, weight, trials = map(fsum, zip(*(cell.tally(place) for cell in cells), strict=True))
        tally = total, weight, int(trials)
    return share(tally, metric)


def points_of(criterion: Criterion, shares: Sequence[Share]) -> list[float]:
    best, worst = criterion.ends()
    return [
        criterion.weight * min(1.0, max(0.0, (value - worst) / (best - worst)))
        for value, _ in shares
    ]
