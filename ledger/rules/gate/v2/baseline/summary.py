"""What is kept of one leg of one run on main."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from typing import NamedTuple

import attrs

from ledger.rules.gate.v1.facts import Case
from ledger.rules.gate.v2.order import Timing, in_order
from ledger.rules.gate.v2.tallies import Tally

RUNS_OF_A_LEG = 200
_MOST_SUMMARIES = 20_000


class RunLeg(NamedTuple):
    run: str
    leg: str


@attrs.frozen(kw_only=True)
class Summary:
    batches: frozenset[str]
    timing: Timing
    branch: str
    commit: str
    cases: Set[Case] = frozenset()
    """Those that its first round ran."""
    troubles: Mapping[Case, Tally] = attrs.field(factory=dict)
    """Those of them that did not pass every try."""
    cleared: Set[Case] = frozenset()
    """The troubles that passed the last round or attempt that graded them."""
    conflicts: Mapping[str, list[str]] = attrs.field(factory=dict)
    """The trials of each case that are in conflict, and so do not count."""


Summaries = dict[RunLeg, Summary]


def all_cases(summaries: Iterable[Summary]) -> set[Case]:
    """Neighbours mostly share one set of cases, which is read once."""
    return set[Case]().union(*{id(each.cases): each.cases for each in summaries}.values())


def united(many: Iterable[Mapping[RunLeg, Summary]]) -> tuple[Summaries, set[RunLeg]]:
    """Their union, and the keys that must be summarised again: no summary saw all batches."""
    offered = defaultdict(list)
    for summaries in many:
        for key, summary in summaries.items():
            offered[key].append(summary)
    union, outdated = {}, set()
    for key, rivals in offered.items():
        if len(rivals) == 1:
            union[key] = rivals[0]
            continue
        fullest = max(rivals, key=lambda each: len(each.batches))
        batches = fullest.batches.union(*(each.batches for each in rivals))
        timing = min(each.timing for each in rivals)
        union[key] = attrs.evolve(fullest, batches=batches, timing=timing)
        if batches != fullest.batches:
            outdated.add(key)
    return union, outdated


def newest(summaries: Mapping[RunLeg, Summary]) -> Summaries:
    """The newest of each leg, oldest first."""
    kept, counts = list[RunLeg](), defaultdict[str, int](int)
    for key in reversed(in_order({key: each.timing for key, each in summaries.items()})):
        counts[key.leg] += 1
        if counts[key.leg] <= RUNS_OF_A_LEG:
            kept.append(key)
    # Legs that are named anew for every run would otherwise pile up.
    return {key: summaries[key] for key in reversed(kept[:_MOST_SUMMARIES])}
