"""What it means that a run lacks a case.

As a rule, that a shard died. But runners report a file that does not load or build as a failed
case named after the file, and such a stand-in never passes: it is absent once the file is mended.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import chain

import attrs

from ledger.rules.gate.v1.facts import Attempt, Case, Expected, History

RunAttempts = Mapping[Case, list[Attempt]]
Recent = Sequence[Mapping[Case, Expected]]
"""The cases of the last few like runs on the main branch, oldest run first."""


def are_possible(run: RunAttempts, history: History) -> bool:
    """Whether recent runs can add anything to what is known."""
    return any(
        case not in run or _is_skipped(run[case]) or not _has_passed(history, case)
        for case in history
    )


def missing(run: RunAttempts, history: History, recent: Recent) -> dict[Case, Expected]:
    found = {}
    parents = {case.id.rpartition("::")[0] for case in run}
    for cases in recent:
        arrived = run.keys() - cases.keys()
        for case in _not_moved(cases.keys() - run.keys(), arrived):
            # Cases that have arrived since may be those that a broken file was hiding.
            may_stand_in = cases[case].outside_tests or arrived or case.id in parents
            if _has_passed(history, case) or not may_stand_in:
                found[case] = cases[case]
    return found


def newly_skipped(run: RunAttempts, recent: Recent) -> set[Case]:
    """A shard that cannot reach a service often skips its cases, where another would die."""
    return {case for cases in recent for case in cases.keys() & run if _is_skipped(run[case])}


def without_mended(run: RunAttempts, history: History, recent: Recent) -> History:
    """A stand-in has no pass to end a streak of failures, so a run that lacks it does that."""
    current = dict(history)
    for case in run.keys() & history.keys():
        if _has_passed(history, case) or all(case in cases for cases in recent):
            continue
        *earlier, series = history[case]
        streak = [case in cases for cases in reversed(recent)].index(False)
        # A run on the main branch is itself the newest of that branch's history.
        streak += any(series.newest in attempt.ids for attempt in run[case])
        kept = slice(-streak, None) if streak else slice(0)
        shortened = attrs.evolve(series, runs=series.runs[kept], commits=series.commits[kept])
        current[case] = [*earlier, shortened]
    return current


def _not_moved(gone: Set[Case], arrived: Set[Case]) -> Iterator[Case]:
    """Each new subject of a case takes the place of one that has gone: the one most like it."""
    left: dict[str, list[Case]] = {}
    for case in sorted(gone):
        left.setdefault(case.id, []).append(case)
    for case in sorted(arrived):
        if old := left.get(case.id):
            words = set(case.subject.split())
            old.remove(max(old, key=lambda each: len(words.intersection(each.subject.split()))))
    return chain.from_iterable(left.values())


def _is_skipped(attempts: list[Attempt]) -> bool:
    return not any(each.passed or each.failed or each.ungradable for each in attempts)


def _has_passed(history: History, case: Case) -> bool:
    return any(series.passed for series in history.get(case, ()))
