"""Choose the run to judge."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from ledger.decisions.rule import Question
from ledger.errors import NotFoundError, counted, shown, warn
from ledger.query import lookup
from ledger.query.engine import literal, literal_rows
from ledger.query.gaps import IN_CONFLICT
from ledger.query.selection import Selection, glob_matcher
from ledger.query.session import Session
from ledger.records.batch import whole_appends
from ledger.rules.gate.v1.gather import IS_FILE_RUN
from ledger.rules.gate.v1.policy import GatePolicy
from ledger.rules.gate.v2.rates import timeline


def ask(session: Session, policy: GatePolicy, run: str | None, at: datetime) -> Question:
    """The question for a run, by default the newest: its `runs`, and their `commit` or `branch`."""
    if run is not None:
        run = lookup.find_run(session, run)
        if not _has_trials(session, policy.selection(at, {"run_id": [run]})):
            cause = "are all retracted, or outside the policy's `case`, `where` and `since`"
            raise NotFoundError(f"the trials of run {shown(run, 80)} {cause}")
        return {"runs": [run]}
    selection = policy.selection(at)
    if not (pieces := _pieces(session, selection)):
        if policy.case or policy.where or policy.since:
            warn("no trial is within the policy's `case`, `where` and `since`")
        return {}
    newest = _newest(session, pieces, at)
    query = (
        f"SELECT run_id, {IS_FILE_RUN}, commit_sha, branch FROM {selection.sql(session)}"
        f" WHERE batch = {literal(newest.batch)} AND line = {newest.line}"
    )
    run_id, is_file, commit, branch = pieces[newest].tuples(query)[0]
    if run_id is None:
        return {"branch": branch or ""}
    if not is_file:
        return {"runs": [run_id]}
    # Files that were imported together are shards of one run.
    appended = whole_appends(session.snapshot.history.batches, [newest.batch])
    files = session.tuples(
        f"SELECT run_id, list(DISTINCT series_id) FROM {selection.sql(session)}"
        f" WHERE {IS_FILE_RUN} AND batch IN {literal_rows(appended)}"
        f" AND coalesce(commit_sha, '') = {literal(commit or '')} GROUP BY run_id"
        " ORDER BY max((happened_at, received_at, line, id)) DESC"
    )
    may_be_history = not commit and (not branch or glob_matcher(policy.branches)(branch))
    runs = _newest_shards(files) if may_be_history else [each for each, _ in files]
    return {"runs": sorted({run_id, *runs}), "commit": commit or ""}


def _has_trials(session: Session, selection: Selection) -> bool:
    """Whether any counts or is in conflict."""
    trials = selection.sql(session, joins_series=False)
    if session.tuples(f"SELECT 1 FROM {trials} LIMIT 1"):
        return True
    in_conflict = f"SELECT 1 FROM {trials} WHERE {IN_CONFLICT} LIMIT 1"
    return bool(session.uncounted and session.uncounted.tuples(in_conflict))


def _pieces(session: Session, selection: Selection) -> dict[timeline.Piece, Session]:
    """The pieces of runs, each with the session that holds its last trial.

    Trials in conflict count here: their run must be judged, not passed over for an older.
    """
    trials = selection.sql(session)
    found = dict.fromkeys(timeline.pieces(session, trials, by_end=True), session)
    if uncounted := session.uncounted:
        in_conflict = f"(FROM {trials} WHERE {IN_CONFLICT})"
        found |= dict.fromkeys(timeline.pieces(uncounted, in_conflict, by_end=True), uncounted)
    return found


def _newest(session: Session, pieces: Collection[timeline.Piece], at: datetime) -> timeline.Piece:
    """It warns if the dates alone would choose another run, which may be the one that is meant."""
    order = timeline.placed(session, list(pieces), at)
    newest, last_dated = order[-1].piece, max(order)
    if last_dated.piece.run_id != newest.run_id:
        cause = (
            "its runner's clock was ahead, and nothing says when it ran"
            if last_dated.is_adrift
            else "its number, or when it was stored, shows that it is not the newest"
        )
        warn(
            f"passed over run {shown(last_dated.piece.run_id, 80)}, dated "
            f"{last_dated.piece.stated[:16]}Z: {cause}; to judge it, name it with --run"
        )
    return newest


def _newest_shards(files: list[tuple[Any, ...]]) -> list[str]:
    """Of a folder of past reports, newest first, those that repeat no case of a newer one."""
    shards, seen = [], set[object]()
    for run_id, series in files:
        if seen.isdisjoint(series):
            shards.append(run_id)
        seen.update(series)
    if earlier := len(files) - len(shards):
        warn(
            f"{counted(earlier, 'file')} of the newest import counted as earlier runs, since newer "
            "files have the same cases; to judge them as one run, import with --run-id or --commit"
        )
    return shards
