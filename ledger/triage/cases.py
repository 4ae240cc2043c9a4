"""Flaky, broken and fixed cases, with what they cost."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from ledger.query import triage as queries
from ledger.query.selection import Selection
from ledger.query.session import Row, Session
from ledger.query.triage import Failure, Sightings
from ledger.records.signature import signature
from ledger.stats.failures import RECOVERED_CHANCE, streak_chance
from ledger.stats.rates import Reading, intermittent_rate, read
from ledger.triage.departures import NAME, RUNS_UNTIL_GONE, is_of_run, tests_within
from ledger.triage.owners import Owners
from ledger.triage.runs import Run, minutes

_MOST_RUNS_TO_WAIT = 1000
_ONSET_CHANCE = 0.05


class Case(NamedTuple):
    kind: str
    """`flaky`, `broken` or `fixed`"""
    row: Row
    flaked_in: list[int]
    """The places of the runs in which it failed for no lasting reason."""


def troubled_cases(
    session: Session,
    selection: Selection,
    failures: Sequence[Failure],
    runs: Sequence[Run],
    owners: Owners,
) -> list[Case]:
    """Dearest first."""
    by_track = defaultdict(list)
    for failure in failures:
        by_track[failure.track].append(failure)
    # Most cases fail only in an outage, and need no closer look unless it still lasts.
    newest = set({leg: run.key for run in runs for leg in run.legs}.values())
    suspects = {
        track: own
        for track, own in by_track.items()
        if not all(each.in_outage for each in own) or (len(own) > 1 and own[-1].run in newest)
    }
    case_ids = {own[0].names["case_id"] for own in suspects.values()}
    seen = queries.sightings(session, selection, case_ids, [run.key for run in runs])
    mended = _mended_modules(session, selection, seen, suspects, runs)
    cases = [
        case
        for track, own in suspects.items()
        if track not in mended
        for case in _case(seen[track], own, runs, owners)
    ]
    return sorted(cases, key=lambda case: _dearest_first(case.row))


def _mended_modules(
    session: Session,
    selection: Selection,
    seen: Mapping[int, Sightings],
    suspects: Iterable[int],
    runs: Sequence[Run],
) -> set[int]:
    """The tracks that stood for a file that did not load, and whose tests have run since."""
    lapsed = [track for track in suspects if seen[track].places[-1] < len(runs) - 1]
    if not lapsed:
        return set()
    last = queries.last_runs(session, selection, [run.key for run in runs])
    by_name = sorted(last.values(), key=NAME)
    return {
        track
        for track in lapsed
        if any(test.place > last[track].place for test in tests_within(last[track], by_name))
    }


def _case(
    seen: Sightings, failures: list[Failure], runs: Sequence[Run], owners: Owners
) -> Iterator[Case]:
    reading = read(seen.marks, seen.flakes)
    flakes = [index for index in reading.usual if seen.failed[index]]
    failed = list(reading.broken) or flakes
    if not failed or _is_gone(seen, failures, runs):
        return
    keys = {runs[seen.places[index]].key for index in failed}
    own = [failure for failure in failures if failure.run in keys]
    first, last = runs[seen.places[failed[0]]], runs[seen.places[failed[-1]]]
    good = failed[0] - 1 if reading.broken else _last_steady(reading, flakes)
    signatures = Counter(signature(message) for each in own for message in each.messages)
    row = own[0].names | {
        "owners": owners.of(own[0].names["case_id"], own[-1].file),
        "legs": sorted({leg for each in own for leg in each.legs if leg}),
        "intermittent_rate": intermittent_rate(reading, seen.graded, seen.failed),
        "runs": len(seen.marks),
        "failed_runs": len(failed),
        "runs_blocked": sum(each.blocked for each in own),
        "reruns": sum(each.reruns for each in own),
        "minutes": minutes(sum(each.lost_s for each in own)),
        "signature": signatures.most_common(1)[0][0],
        "good_commit": runs[seen.places[good]].commit if good >= 0 else None,
        "first_commit": first.commit,
        "last_commit": last.commit,
        "first_at": first.at,
        "last_at": last.at,
    }
    flaked_in = [seen.places[index] for index in flakes if index not in reading.broken]
    if reading.broken:
        yield Case("broken", row, flaked_in)
    else:
        row |= _recovery(reading, flakes, since=good)
        yield Case("fixed" if row["runs_needed"] == 0 else "flaky", row, flaked_in)


def _is_gone(seen: Sightings, failures: list[Failure], runs: Sequence[Run]) -> bool:
    """Whether its legs have gone on without it, as after a deletion."""
    legs, last = set(failures[-1].legs), seen.places[-1]
    later = sum(not legs.isdisjoint(run.legs) for run in runs[last + 1 :])
    if is_of_run(failures[-1].names["case_id"]):
        return later > 0
    # Suites that share a leg take turns, so each case is held to its own pace.
    pace = (last - seen.places[0]) / (len(seen.places) - 1) if len(seen.places) > 1 else 1
    return later >= RUNS_UNTIL_GONE * max(pace, 1)


def _last_steady(reading: Reading, flakes: list[int]) -> int:
    """The newest run that was likely before it began to flake; -1 if there is none.

    A flake can pass many times before it first fails, so its cause may lie that far back.
    """
    start = reading.usual.index(flakes[0])
    runs = reading.usual.index(flakes[-1]) - start
    passes = runs - (len(flakes) - 1)
    if not runs:
        return -1
    lucky = _passes_to_rule_out(passes, runs, _ONSET_CHANCE)
    return reading.usual[start - lucky] if lucky and lucky <= start else -1


def _recovery(reading: Reading, flakes: list[int], since: int) -> Row:
    """Whether it has passed for longer than its old rate allows."""
    end = bisect_right(reading.usual, flakes[-1])
    clean, runs = len(reading.usual) - end, end - bisect_right(reading.usual, since)
    needed = _passes_to_rule_out(runs - len(flakes), runs, RECOVERED_CHANCE)
    chance = streak_chance(clean, runs - len(flakes), runs)
    more = needed and needed - clean
    return {
        "clean_runs": clean,
        "chance": chance,
        "runs_needed": 0 if chance < RECOVERED_CHANCE else more,
    }


@cache
def _passes_to_rule_out(passes: int, runs: int, chance: float) -> int | None:
    """The shortest streak of passes that is less likely than `chance`, if one is within reach."""
    likelihood = 1.0
    for count in range(_MOST_RUNS_TO_WAIT):
        likelihood *= streak_chance(1, passes + count, runs + count)
        if likelihood < chance:
            return count + 1
    return None


def _dearest_first(row: Row) -> tuple[int, int, float, str, str]:
    return -row["runs_blocked"], -row["reruns"], -row["minutes"], row["case_id"], repr(row)
