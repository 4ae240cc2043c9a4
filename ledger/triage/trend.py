"""The trend by week."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, timedelta

from ledger.query.session import Row
from ledger.query.triage import Failure
from ledger.triage.cases import Case
from ledger.triage.runs import Run, minutes


def trend(runs: Sequence[Run], failures: Sequence[Failure], cases: Sequence[Case]) -> list[Row]:
    """A row for each week that had a run, oldest first. A week begins on Monday, in UTC."""
    red = {failure.run for failure in failures if failure.stood}
    weeks = defaultdict(list)
    for run in runs:
        weeks[_monday(run)].append(run)
    flaked = {(_monday(runs[at]), case.row["case_id"]) for case in cases for at in case.flaked_in}
    flaky = Counter(week for week, _ in flaked)
    return [
        {
            "week": week.isoformat(),
            "runs": len(own),
            "green_runs": sum(run.key not in red for run in own),
            "flaky_cases": flaky[week],
            "minutes_lost": minutes(sum(run.lost_s for run in own)),
        }
        for week, own in sorted(weeks.items())
    ]


def _monday(run: Run) -> date:
    day = date.fromisoformat(run.at[:10])
    return day - timedelta(days=day.weekday())
