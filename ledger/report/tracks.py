"""A track is one case on one subject, through all its identities: one row of the page."""

from collections import defaultdict
from typing import Any, NamedTuple

from ledger.query.rates import rates
from ledger.query.selection import Selection
from ledger.query.session import Row, Session
from ledger.query.timelines import newest_failures, timelines
from ledger.records.trial import SUBJECT

MOST_TRIALS = 100
MOST_FAILURES = 5
_SHARES = ("pass_low", "pass_high", "flake_rate")


class Track(NamedTuple):
    case: str
    subject: str
    now: Row
    """The row of `rates` for its newest series."""
    letters: str
    runs: list[int]
    """For each letter, a place in `Tracks.runs`."""
    stretches: list[tuple[int, Row]]
    """The letter at which each series takes over."""
    failures: list[list[Any]]


class Tracks(NamedTuple):
    rows: list[Track]
    """Worst first."""
    runs: list[list[str | None]]
    """Each run's time, id, commit and branch."""
    trials: int


def gather(session: Session, selection: Selection, *, min_trials: int, ungradable: str) -> Tracks:
    every = rates(session, selection, min_trials=min_trials, all_series=True, ungradable=ungradable)
    series = {row["series_id"]: row for row in every}

    failures = defaultdict(list)
    for series_id, *failure in newest_failures(session, selection, most=MOST_FAILURES):
        failures[_key(series[series_id])].append(failure)

    tracks = {}
    lines, runs = timelines(session, selection, most=MOST_TRIALS)
    for line in lines:
        stretches = [(start, series[series_id]) for start, series_id in line.series]
        _, now = stretches[-1]
        tracks[now["series_id"]] = Track(
            case=now["case_id"],
            subject=_subject(now),
            now=now,
            letters=line.letters,
            runs=line.runs,
            stretches=stretches,
            failures=failures[_key(now)],
        )
    counts = ("passed", "failed", "ungradable", "skipped", "cached")
    # An ungradable trial that counts as a failure is in both counts.
    counted_once = [name for name in counts if name != "ungradable" or ungradable != "fail"]
    return Tracks(
        [tracks[name] for name in series if name in tracks],
        runs,
        sum(row[name] for row in every for name in counted_once),
    )


def for_scripts(track: Track) -> list[Any]:
    """Lists, not objects: keys would double the page. `data.js` names the members again."""
    stretches = [
        [
            start,
            (row["series_identity"] or "")[:12],
            row["status"],
            row["passed"],
            row["graded"],
            row["ungradable"],
            *(row[name] and round(row[name], 4) for name in _SHARES),
        ]
        for start, row in track.stretches
    ]
    return [track.case, track.subject, track.letters, track.runs, stretches, track.failures]


def _key(row: Row) -> tuple[str, str]:
    return row["case_id"], repr([row[name] for name in SUBJECT])


def _subject(row: Row) -> str:
    parts = [
        *row["params"].items(),
        ("cli", row["cli_version"]),
        ("policy", row["policy_version"]),
        ("prompt", (row["prompt"] or "")[:12]),
    ]
    named = [f"{name}={value}" for name, value in parts if value]
    return " ".join([row["model"], *named] if row["model"] else named)
