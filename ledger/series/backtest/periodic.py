"""Would cases have held one identity long enough to be judged?"""

from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from math import ceil
from typing import Any

from ledger import progress
from ledger.errors import InputError, require_whole, warn
from ledger.git import Files, Repo
from ledger.records import times
from ledger.series.backtest.streaks import Streaks
from ledger.series.keys import SeriesKeys
from ledger.series.project import Project
from ledger.series.registry import Case
from ledger.series.scheme import Scheme
from ledger.series.tree import Owner, Tree

_HOUR = 6


def backtest(
    project: Project,
    schemes: Sequence[Scheme],
    *,
    ref: str,
    now: datetime | str | None,
    weeks: int,
    every: int,
    window: int,
    min_trials: int,
) -> dict[str, Any]:
    require_whole(1, weeks=weeks, every=every, window=window, min_trials=min_trials)
    moment = times.now() if now is None else times.parse_time(now)
    cutoffs = _cutoffs(moment, weeks, every)
    revisions = _revisions(project.repo, ref, cutoffs)
    if shallow := project.repo.is_shallow():
        warn(
            f"this is a shallow clone, with {len(revisions)} of {len(cutoffs)} revisions;"
            " `git fetch --unshallow` brings the rest of its history"
        )
    elif not revisions:
        raise InputError(
            f"{ref} has no commit from before the last cut-off, {times.spell_time(cutoffs[0])};"
            " give a later --now"
        )
    _warn_of_quiet(project.repo, revisions)
    tree = project.new_tree()
    every_keys = [SeriesKeys(tree, scheme) for scheme in schemes]
    every_streaks = [Streaks(keys, window) for keys in every_keys]
    cases: set[Owner] = set()
    present: dict[Owner, int] = {}
    harnesses: list[Files] = []
    walk = project.walk(tree, revisions, bumps=project.registry.backtests_see_bumps)
    for done, _ in enumerate(walk):
        progress.report("Reading revisions", done, len(revisions))
        blocking = _blocking_cases(tree)
        cases.update(blocking)
        present = {
            owner: ceil(min_trials / case.trials_per_run)
            for owner, case in blocking.items()
            if case.scheduled and tree.is_present(owner)
        }
        for streaks in every_streaks:
            streaks.advance(present)
        if not harnesses or tree.harness != harnesses[-1]:
            harnesses.append(dict(tree.harness))
    if revisions:
        _warn_of_misfits(tree, every_keys, present, window)
    return {
        "revisions": revisions,
        "cutoffs": [times.spell_time(at) for at in reversed(cutoffs[: len(revisions)])],
        "shallow": shallow,
        "harness_changes": max(0, len(harnesses) - 1),
        "schemes": [streaks.row(len(cases)) for streaks in every_streaks],
    }


def _cutoffs(now: datetime, weeks: int, every: int) -> list[datetime]:
    """Newest first, `every` days apart, counted from 06:00 on the Monday of `now`'s week."""
    today = now.replace(hour=_HOUR, minute=0, second=0, microsecond=0)
    try:
        last = today - timedelta(days=now.weekday() % every)
        return [last - timedelta(days=every * run) for run in range(max(1, weeks * 7 // every))]
    except OverflowError:
        raise InputError(f"weeks: {weeks:,} reaches back before the year 1") from None


def _revisions(repo: Repo, ref: str, cutoffs: list[datetime]) -> list[str]:
    """Oldest first: for each cut-off, the first commit along first parents that is not later."""
    found: list[str] = []
    with closing(repo.first_parents(repo.commit(ref))) as commits:
        for seconds, commit in commits:
            while seconds <= cutoffs[len(found)].timestamp():
                found.append(commit)
                if len(found) == len(cutoffs):
                    return found[::-1]
    return found[::-1]


def _warn_of_quiet(repo: Repo, revisions: list[str]) -> None:
    """Runs of one commit share every identity, so a quiet stretch flatters each scheme."""
    repeats = revisions.count(revisions[-1]) if revisions else 0
    if repeats > max(2, len(revisions) / 4):
        with closing(repo.first_parents(revisions[-1])) as commits:
            day = datetime.fromtimestamp(next(commits)[0], UTC).date()
        warn(
            f"the last {repeats} of {len(revisions)} revisions are one commit, of {day}, so every"
            f" scheme looks steadier than it is; --now {day} tests the time before it"
        )


def _blocking_cases(tree: Tree) -> dict[Owner, Case]:
    if listed := tree.registry.cases.values():
        return {Owner(case.name): case for case in listed if case.blocks}
    return {Owner(file, is_file=True): Case(file) for file in tree.case_ids()}


def _warn_of_misfits(
    tree: Tree, every_keys: list[SeriesKeys], present: dict[Owner, int], window: int
) -> None:
    tree.warn_of_patterns()
    for keys in every_keys:
        keys.warn_of_cases(present)
    if not present:
        warn("no blocking case is present at the last revision; does the --registry fit?")
    elif min(present.values()) > window:
        warn(f"no case can collect the minimum of trials in a window of {window} runs")
