"""The newest trials of each case on each subject, through all its identities, and their runs."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from ledger.query.columns import series_id
from ledger.query.engine import literal, one_of, statement
from ledger.query.failure_texts import web_address
from ledger.query.order import BELIEVED_AT, NEWEST_FIRST, with_believed_arrivals
from ledger.query.selection import Selection
from ledger.query.session import Session
from ledger.query.sightings import LEG
from ledger.records.trial import SUBJECT

_CASE_AND_SUBJECT = series_id(("case_id", *SUBJECT))
_LONGEST_MESSAGE = 500


class Timeline(NamedTuple):
    letters: str
    """The initial of each trial's outcome, oldest first. `C` is cached, and `V` hit a violation."""
    runs: list[int]
    """For each letter, a place in the list of runs."""
    series: list[tuple[int, str]]
    """The letter at which each series takes over, and its id."""


class RunLeg(NamedTuple):
    time: str
    run_id: str | None
    commit: str | None
    branch: str | None
    leg: str
    job_url: str | None


class FailedTrial(NamedTuple):
    id: str
    time: str
    outcome: str
    commit: str | None
    branch: str | None
    message: str | None
    violations: list[str]
    job_url: str | None
    text_blob: str | None
    is_first: bool
    """Whether the failures that last up to now began with this one."""


class RunOrigin(NamedTuple):
    began: datetime
    branch: str | None
    commit: str | None


def timelines(
    session: Session, selection: Selection, *, most: int
) -> tuple[list[Timeline], list[RunLeg]]:
    """The timelines of at `most` so many trials, and their runs, oldest first."""
    query = statement(
        "timelines",
        trials=with_believed_arrivals(session, selection.sql(session)),
        track=_CASE_AND_SUBJECT,
        leg=LEG,
        believed_at=BELIEVED_AT,
        newest_first=NEWEST_FIRST,
        most=most,
    )
    found, runs = [], {}
    for letters, numbers, ages, texts in session.stream(query):
        if letters is None:
            run = RunLeg._make(texts)
            runs[numbers[0]] = run._replace(job_url=web_address(run.job_url))
        else:
            starts = [len(letters) - age for age in ages]
            found.append(Timeline(letters, numbers, list(zip(starts, texts, strict=True))))
    return found, [runs[number] for number in range(len(runs))]


def newest_failures(
    session: Session, selection: Selection, onsets: Mapping[str, str], *, most: int
) -> Iterable[tuple[str, FailedTrial]]:
    """Each with its series' id, newest first. `onsets` says when broken series began to fail."""
    query = statement(
        "newest_failures",
        trials=selection.sql(session),
        track=_CASE_AND_SUBJECT,
        series_ids=f"[{', '.join(map(literal, onsets))}]",
        onsets=f"[{', '.join(map(literal, onsets.values()))}]",
        most=most,
        longest=_LONGEST_MESSAGE,
    )
    for series, *cells in session.tuples(query):
        trial = FailedTrial._make(cells)
        yield series, trial._replace(job_url=web_address(trial.job_url))


def run_origins(session: Session, run_ids: Collection[str]) -> dict[str, RunOrigin]:
    """Of retracted runs too, since their decisions stay."""
    rows = session.tuples(
        "SELECT run_id, min(least(started_at, received_at)), max(branch), max(commit_sha)"
        f" FROM internal.lines WHERE is_trial AND {one_of('run_id', run_ids)} GROUP BY run_id"
    )
    return {run_id: RunOrigin._make(cells) for run_id, *cells in rows}
