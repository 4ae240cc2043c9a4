"""The newest trials of each case on each subject, through all its identities."""

from typing import Any, NamedTuple

from ledger.query.columns import series_id
from ledger.query.engine import statement
from ledger.query.selection import Selection
from ledger.query.session import Session
from ledger.records.trial import SUBJECT

_CASE_AND_SUBJECT = series_id(("case_id", *SUBJECT))
_LONGEST_MESSAGE = 500


class Timeline(NamedTuple):
    letters: str
    """The initial of each trial's outcome, or `C` if it was cached; oldest first."""
    runs: list[int]
    """For each letter, a place in the list of runs."""
    series: list[tuple[int, str]]
    """The letter at which each series takes over, and its id."""


def timelines(
    session: Session, selection: Selection, *, most: int
) -> tuple[list[Timeline], list[list[str | None]]]:
    """The timelines of at `most` so many trials, and each run's time, id, commit and branch."""
    trials = selection.sql(session)
    query = statement("timelines", trials=trials, track=_CASE_AND_SUBJECT, most=most)
    found, runs = [], {}
    for letters, numbers, ages, texts in session.stream(query):
        if letters is None:
            runs[numbers[0]] = texts
        else:
            starts = [len(letters) - age for age in ages]
            found.append(Timeline(letters, numbers, list(zip(starts, texts, strict=True))))
    return found, [runs[number] for number in range(len(runs))]


def newest_failures(session: Session, selection: Selection, *, most: int) -> list[tuple[Any, ...]]:
    """The series, id, time, outcome, commit and message of trials that did not pass."""
    query = statement(
        "newest_failures",
        trials=selection.sql(session),
        track=_CASE_AND_SUBJECT,
        most=most,
        longest=_LONGEST_MESSAGE,
    )
    return session.tuples(query)
