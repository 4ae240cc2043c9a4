"""Failures grouped by signature, across cases."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from ledger.query.session import Row
from ledger.query.triage import Failure, RunKey
from ledger.records.signature import signature
from ledger.triage.runs import Run

_MOST_EXAMPLES = 10


def causes(failures: Sequence[Failure], runs: Sequence[Run]) -> list[Row]:
    """Those that reached most cases come first. `failures` are oldest first."""
    groups: dict[str, list[tuple[Failure, str]]] = defaultdict(list)
    for failure in failures:
        for text, message in {signature(each): each for each in failure.messages}.items():
            groups[text].append((failure, message))
    by_key = {run.key: run for run in runs}
    rows = [_row(text, group, by_key) for text, group in groups.items()]
    return sorted(rows, key=lambda row: (-row["cases"], -row["failures"], row["signature"]))


def _row(text: str, group: list[tuple[Failure, str]], runs: Mapping[RunKey, Run]) -> Row:
    (oldest, _), (newest, message) = group[0], group[-1]
    first, last = runs[oldest.run], runs[newest.run]
    cases = Counter(failure.names["case_id"] for failure, _ in group)
    outages = {failure.run for failure, _ in group if failure.in_outage}
    return {
        "signature": text,
        "cases": len(cases),
        "failures": len(group),
        "runs": len({failure.run for failure, _ in group}),
        "outages": len(outages),
        "last_outage": _start_of_last(outages, runs),
        "first_commit": first.commit,
        "last_commit": last.commit,
        "first_at": first.at,
        "last_at": last.at,
        "message": message,
        "examples": [case_id for case_id, _ in cases.most_common(_MOST_EXAMPLES)],
    }


def _start_of_last(outages: set[RunKey], runs: Mapping[RunKey, Run]) -> str | None:
    """When the newest stretch of these runs began."""
    start = None
    for key in reversed(list(runs)) if outages else ():
        if key in outages:
            start = runs[key].at
        elif start:
            break
    return start
