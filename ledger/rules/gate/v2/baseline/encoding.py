"""A baseline's blob. `docs/baselines.md` describes it."""

from collections.abc import Iterator, Mapping, Sequence, Set
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from ledger.rules.gate.v1.facts import Case
from ledger.rules.gate.v2.baseline.summary import RunLeg, Summaries, Summary, all_cases
from ledger.rules.gate.v2.order import Timing
from ledger.rules.gate.v2.tallies import Tally


class Baseline(NamedTuple):
    summaries: Summaries
    """Oldest first."""
    blocked: frozenset[str]
    """The merge queue's runs that a gate did not pass."""
    amendments: frozenset[str]
    """The batches with the renames and retractions that the summaries allow for."""


class _Bitmap(Set[Case]):
    """A set of cases as one bit for each. Two hundred plain sets of a large suite are too big."""

    def __init__(self, places: Mapping[Case, int], bits: bytes) -> None:
        self._places, self._bits = places, bits

    def __contains__(self, case: Any) -> bool:
        place = self._places.get(case)
        return place is not None and bool(self._bits[place // 8] >> place % 8 & 1)

    def __iter__(self) -> Iterator[Case]:
        return (case for case in self._places if case in self)

    def __len__(self) -> int:
        return int.from_bytes(self._bits).bit_count()


def encode(baseline: Baseline) -> bytes:
    """Equal baselines give equal bytes."""
    sets = {id(each.cases): each.cases for each in baseline.summaries.values()}
    cases = sorted(all_cases(baseline.summaries.values()))
    places = {case: place for place, case in enumerate(cases)}
    bitmaps = {key: _bits(places, members).hex() for key, members in sets.items()}
    distinct = {bits: place for place, bits in enumerate(sorted(set(bitmaps.values())))}
    runs = [
        {
            **key._asdict(),
            "batches": sorted(each.batches),
            "timing": each.timing._asdict(),
            "branch": each.branch,
            "commit": each.commit,
            "cases": distinct[bitmaps[id(each.cases)]],
            "troubles": sorted([places[case], *tally] for case, tally in each.troubles.items()),
            "cleared": sorted(places[case] for case in each.cleared),
            "conflicts": each.conflicts,
        }
        for key, each in baseline.summaries.items()
    ]
    document = {
        "cases": [list(case) for case in cases],
        "sets": list(distinct),
        "runs": runs,
        "blocked": sorted(baseline.blocked),
        "amendments": sorted(baseline.amendments),
    }
    return orjson.dumps(document, option=orjson.OPT_SORT_KEYS)


@lru_cache(4)
def decode(blob: bytes) -> Baseline:
    document = orjson.loads(blob)
    cases = [Case(*each) for each in document["cases"]]
    places = {case: place for place, case in enumerate(cases)}
    sets = [_Bitmap(places, bytes.fromhex(bits)) for bits in document["sets"]]
    summaries = {
        RunLeg(run["run"], run["leg"]): _summary(run, cases, sets) for run in document["runs"]
    }
    return Baseline(summaries, frozenset(document["blocked"]), frozenset(document["amendments"]))


def _bits(places: Mapping[Case, int], members: Set[Case]) -> bytearray:
    bits = bytearray((len(places) + 7) // 8)
    for place in map(places.__getitem__, members):
        bits[place // 8] |= 1 << place % 8
    return bits


def _summary(run: dict[str, Any], cases: Sequence[Case], sets: Sequence[_Bitmap]) -> Summary:
    return Summary(
        batches=frozenset(run["batches"]),
        timing=Timing(**run["timing"]),
        branch=run["branch"],
        commit=run["commit"],
        cases=sets[run["cases"]],
        troubles={cases[place]: Tally(*tally) for place, *tally in run["troubles"]},
        cleared=frozenset(cases[place] for place in run["cleared"]),
        conflicts=run["conflicts"],
    )
