"""A track is one case on one subject, through all its identities: one row of the page."""

from collections import defaultdict
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple

from ledger.query.columns import series_id
from ledger.query.rates import rates
from ledger.query.selection import Selection
from ledger.query.session import Row, Session
from ledger.records.trial import SUBJECT

MOST_TRIALS = 100
MOST_FAILURES = 5
_LONGEST_MESSAGE = 500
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
    pieces = {"trials": selection.sql(session), "track": series_id(("case_id", *SUBJECT))}

    failures = defaultdict(list)
    query = _statement("failures", most=MOST_FAILURES, longest=_LONGEST_MESSAGE, **pieces)
    for key, *failure in session.tuples(query):
        failures[_key(series[key])].append(failure)

    tracks, runs = {}, {}
    query = _statement("timelines", most=MOST_TRIALS, **pieces)
    for letters, numbers, ages, names in session.stream(query):
        if letters is None:
            runs[numbers[0]] = names
            continue
        now = series[names[-1]]
        starts = [(len(letters) - age, series[name]) for age, name in zip(ages, names, strict=True)]
        tracks[names[-1]] = Track(
            now["case_id"], _subject(now), now, letters, numbers, starts, failures[_key(now)]
        )
    counts = ("passed", "failed", "ungradable", "skipped", "cached")
    # An ungradable trial that counts as a failure is in both counts.
    counted_once = [name for name in counts if name != "ungradable" or ungradable != "fail"]
    return Tracks(
        [tracks[name] for name in series if name in tracks],
        [runs[number] for number in range(len(runs))],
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
    named = {"cli": row["cli_version"], "policy": row["policy_version"]}
    named["prompt"] = (row["prompt"] or "")[:12]
    pairs = [*row["params"].items(), *named.items()]
    return " ".join(filter(None, [row["model"], *(f"{k}={v}" for k, v in pairs if v)]))


def _statement(name: str, **pieces: object) -> str:
    text = (files(__package__) / f"{name}.sql").read_text("utf-8")
    return Template(text).substitute(pieces)
