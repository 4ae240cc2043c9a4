"""Tell the cases that no longer run, whose last failure would otherwise stand for ever."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Protocol, TypeVar

from ledger.query.timelines import RunLeg
from ledger.triage.departures import NAME, RUNS_UNTIL_GONE, is_of_run, tests_within


class _Case(Protocol):
    case: str
    subject: str
    runs: list[int]


Case = TypeVar("Case", bound=_Case)


def departed(
    suspects: Sequence[Case], every: Sequence[Case], runs: Sequence[RunLeg]
) -> Iterator[Case]:
    """Those of the `suspects` that were deleted, or that stood for a fault which is now mended."""
    if not suspects:
        return
    by_name = sorted(every, key=NAME)
    newest_of_leg = {run.leg: place for place, run in enumerate(runs)}
    went_on = _later_runs(every, {max(each.runs) for each in suspects})
    for each in suspects:
        last = max(each.runs)
        if (
            (is_of_run(each.case) and newest_of_leg[runs[last].leg] > last)
            or any(max(inner.runs) > last for inner in tests_within(each, by_name))
            or (went_on[last] and went_on[last] >= RUNS_UNTIL_GONE * _pace(each, runs))
        ):
            yield each


def _later_runs(every: Sequence[Case], wanted: set[int]) -> dict[int, int]:
    """For each wanted run, the most runs that one of its cases has had since."""
    later: dict[int, int] = defaultdict(int)
    for own in {tuple(each.runs) for each in every}:
        for since, run in enumerate(sorted(set(own), reverse=True)):
            if run in wanted:
                later[run] = max(later[run], since)
    return later


def _pace(case: Case, runs: Sequence[RunLeg]) -> float:
    """In how many runs of its leg it is run once: a nightly case is not gone by noon."""
    leg = runs[max(case.runs)].leg
    own = sorted({place for place in case.runs if runs[place].leg == leg})
    spanned = sum(run.leg == leg for run in runs[own[0] : own[-1]])
    return spanned / (len(own) - 1) if len(own) > 1 else 1
