"""What `triage` reads. A track is one case on one subject, through all of its identities."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import orjson

from ledger.query.columns import listed
from ledger.query.engine import literal, one_of, statement
from ledger.query.selection import Selection
from ledger.query.session import Row, Session
from ledger.query.sightings import LEG, RUN, RUN_COLUMNS, in_outage, sightings_sql, stored_outages
from ledger.records.trial import SUBJECT

_NAMES = ("case_id", *SUBJECT)

RunKey = tuple[str, str]
"""A run's name, and its commit or nothing."""


class Piece(NamedTuple):
    """What one batch holds of one leg of a run."""

    run: str
    commit: str | None
    leg: str
    batch: str
    system: str | None
    stated: str
    line: int
    lost_s: float


class Failure(NamedTuple):
    """One track in one run that failed it at least once."""

    track: int
    run: RunKey
    legs: list[str]
    file: str | None
    in_outage: bool
    messages: list[str]
    blocked: bool
    stood: bool
    """Whether some leg never passed it."""
    reruns: int
    lost_s: float
    names: Row
    """Its `case_id` and subject."""


class Sightings(NamedTuple):
    """One track's runs, oldest first."""

    places: list[int]
    marks: str
    graded: list[int]
    failed: list[int]
    flakes: int


class LastRun(NamedTuple):
    """The newest run that graded one track."""

    case: str
    subject: int
    place: int


def pieces(session: Session, selection: Selection) -> list[Piece]:
    query = statement("triage_runs", trials=_graded(session, selection), run=RUN, leg=LEG)
    return [Piece._make(row) for row in session.tuples(query)]


def failures(session: Session, selection: Selection) -> Iterator[Failure]:
    trials = _graded(session, selection)
    failing = f"case_id IN (SELECT case_id FROM {trials} WHERE outcome = 'failed')"
    query = statement(
        "triage_failures",
        trials=f"(FROM {trials} WHERE {failing})",
        run=RUN,
        leg=LEG,
        subject=listed(SUBJECT),
        in_outage=in_outage(stored_outages(session)),
    )
    for track, run, commit, *cells in session.tuples(query):
        figures, names = cells[: -len(_NAMES)], cells[-len(_NAMES) :]
        named = dict(zip(_NAMES, names, strict=True))
        yield Failure._make([track, (run, commit or ""), *figures, named])


def sightings(
    session: Session, selection: Selection, case_ids: Collection[str], runs: Sequence[RunKey]
) -> dict[int, Sightings]:
    """By track. A run's place is its index in `runs`."""
    trials = (
        f"(SELECT *, {RUN_COLUMNS}, upper(outcome[1]) AS letter, true AS is_main"
        f" FROM {_graded(session, selection)} WHERE {one_of('case_id', case_ids)})"
    )
    places = _table([(*run, "", place) for place, run in enumerate(runs)])
    order = "ORDER BY place, happened_at, line"
    rows = session.tuples(
        f"SELECT track, list(place {order}), string_agg(mark, '' {order}), list(graded {order}),"
        f" list(failed {order}), count(*) FILTER (is_flake)"
        f" FROM {sightings_sql(trials, stored_outages(session))} JOIN {places}"
        " ON run = its_run AND coalesce(commit_sha, '') = its_commit GROUP BY track"
    )
    return {track: Sightings._make(cells) for track, *cells in rows}


def last_runs(session: Session, selection: Selection, runs: Sequence[RunKey]) -> dict[int, LastRun]:
    """By track. A run's place is its index in `runs`."""
    places = _table([(*run, "", place) for place, run in enumerate(runs)])
    rows = session.tuples(
        f"SELECT track, case_id, hash({listed(SUBJECT)}), max(place)"
        f" FROM {_graded(session, selection)} JOIN {places}"
        f" ON {RUN} = its_run AND coalesce(commit_sha, '') = its_commit GROUP BY ALL"
    )
    return {track: LastRun._make(cells) for track, *cells in rows}


def durations(
    session: Session, selection: Selection, legs: Sequence[tuple[RunKey, str]]
) -> dict[str, Any]:
    """Arrays of `track`, `place` in `legs`, and the mean `seconds` of the passes there."""
    places = _table([(*run, leg, place) for place, (run, leg) in enumerate(legs)])
    return session.arrays(
        f"SELECT track, place, avg(duration_s) AS seconds FROM {_graded(session, selection)}"
        f" JOIN {places} ON {RUN} = its_run AND coalesce(commit_sha, '') = its_commit"
        f" AND {LEG} = its_leg WHERE outcome = 'passed' AND duration_s IS NOT NULL GROUP BY ALL"
    )


def describe(session: Session, selection: Selection, tracks: Collection[int]) -> dict[int, Row]:
    """The `case_id`, subject and `file` of each track."""
    if not tracks:
        return {}
    rows = session.rows(
        f"SELECT track, {listed(_NAMES)}, max(labels['file']) AS file"
        f" FROM {_graded(session, selection)}"
        f" WHERE track IN ({', '.join(map(str, tracks))}) GROUP BY ALL"
    )
    return {row.pop("track"): row for row in rows}


def case_files(session: Session) -> dict[str, str | None]:
    """Every case, with the file that its reports named."""
    trials = Selection().sql(session)
    query = f"SELECT case_id, max(labels['file']) FROM {trials} GROUP BY case_id ORDER BY case_id"
    return dict(session.tuples(query))


def branches(session: Session) -> set[str]:
    return set(session.column("SELECT DISTINCT coalesce(branch, '') FROM internal.evidence"))


def _graded(session: Session, selection: Selection) -> str:
    return (
        f"(SELECT *, hash({listed(_NAMES)}) AS track FROM {selection.sql(session)}"
        " WHERE outcome IN ('passed', 'failed') AND NOT cached)"
    )


def _table(rows: Sequence[tuple[str, str, str, int]]) -> str:
    return (
        "(SELECT cells[1] AS its_run, cells[2] AS its_commit, cells[3] AS its_leg,"
        " cells[4]::INTEGER AS place FROM (SELECT unnest(from_json("
        f"""{literal(orjson.dumps(rows).decode())}, '[["VARCHAR"]]')) AS cells))"""
    )
