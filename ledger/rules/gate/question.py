"""Choose the run to judge."""

from datetime import datetime
from typing import Any

from ledger.decisions.rule import Question
from ledger.errors import NotFoundError, counted, shown, warn
from ledger.query import lookup
from ledger.query.engine import literal, literal_rows
from ledger.query.gaps import IN_CONFLICT
from ledger.query.selection import Selection
from ledger.query.session import Session
from ledger.rules.gate.v1.gather import IS_FILE_RUN
from ledger.rules.gate.v1.policy import GatePolicy


def ask(session: Session, policy: GatePolicy, run: str | None, at: datetime) -> Question:
    """The question for a run, by default the newest: its `runs`, and their `commit` or `branch`."""
    if run is not None:
        run = lookup.find_run(session, run)
        if not _newest(session, policy.selection(at, {"run_id": [run]})):
            cause = "are all retracted, or outside the policy's `case`, `where` and `since`"
            raise NotFoundError(f"the trials of run {shown(run, 80)} {cause}")
        return {"runs": [run]}
    selection = policy.selection(at)
    if not (newest := _newest(session, selection)):
        if policy.case or policy.where or policy.since:
            warn("no trial is within the policy's `case`, `where` and `since`")
        return {}
    *_, run_id, is_file, batch, commit, branch = newest
    if run_id is None:
        return {"branch": branch or ""}
    if not is_file:
        return {"runs": [run_id]}
    # Files that were imported together are shards of one run.
    files = session.tuples(
        f"SELECT run_id, list(DISTINCT series_id) FROM {selection.sql(session)}"
        f" WHERE {IS_FILE_RUN} AND batch IN {literal_rows(_whole_append(session, batch))}"
        f" AND coalesce(commit_sha, '') = {literal(commit or '')} GROUP BY run_id"
        " ORDER BY max((happened_at, received_at, line, id)) DESC"
    )
    may_be_history = not commit and (not branch or branch in policy.branches)
    runs = _newest_shards(files) if may_be_history else [each for each, _ in files]
    return {"runs": sorted({run_id, *runs}), "commit": commit or ""}


def _newest(session: Session, selection: Selection) -> tuple[Any, ...] | None:
    """Trials in conflict count here: their run must be refused, not passed over for an older."""
    query = (
        f"SELECT happened_at, received_at, line, id, run_id, {IS_FILE_RUN}, batch, commit_sha,"
        f" branch FROM {selection.sql(session)}"
    )
    newest = "ORDER BY happened_at DESC, received_at DESC, line DESC, id DESC LIMIT 1"
    found = session.tuples(f"{query} {newest}")
    if session.uncounted:
        found += session.uncounted.tuples(f"{query} WHERE {IN_CONFLICT} {newest}")
    return max(found, key=lambda row: row[:4], default=None)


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


def _whole_append(session: Session, batch: str) -> set[str]:
    """A large append is a chain of batches, all but the last marked `more`."""
    held = session.snapshot.history.batches
    links = [
        {each.id, parent}
        for each in held.values()
        for parent in each.parents
        if parent in held and held[parent].more
    ]
    chain = {batch}
    while more := [link for link in links if len(link & chain) == 1]:
        chain.update(*more)
    return chain
