"""What one case's runs on main say about a failure of it now."""

from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from ledger.rules.gate.v2 import likeness
from ledger.rules.gate.v2.rerun.past import Sighting
from ledger.stats.failures import RECOVERED_CHANCE, breakages, streak_chance

LEAST_RERUNS = 2
_FALSE_BLOCKS = 0.01
"""The share of innocent changes that a whole suite's flakes may block."""
_INHERITED_CHANCE = 0.05


class Record(NamedTuple):
    """`failures` in `runs`, leaving out outages and breakages."""

    failures: int
    runs: int
    retried: int
    """The runs in which it passed only on a retry."""
    unlike: int
    """Failures that do not count, since none was like this one."""
    streak: Sequence[Sighting]
    """The runs in which main is failing the same way now, if that is more than bad luck."""
    mended: Sighting | None
    """The last run of a like breakage that main has since mended."""

    def reruns(self, expected_failures: float, most: int) -> int | None:
        """How many more failures in a row rule out a flake; `None` if even `most` would not."""
        allowed = _FALSE_BLOCKS / max(1, expected_failures)
        for count in range(LEAST_RERUNS, most + 1):
            # The failure that was just seen is one more in the record.
            if streak_chance(count, self.failures + 1, self.runs + 1) <= allowed:
                return count
        return None


def read(
    sightings: Sequence[Sighting], signature: str, suite_has_prose: Callable[[], bool]
) -> Record:
    """`signature` is of the failure to explain."""

    def is_alike(failures: Iterable[Sighting]) -> bool:
        signatures = {each.tally.signature for each in failures}
        if not signatures or likeness.is_like(signature, signatures):
            return True
        own = has_prose([sightings])
        return suite_has_prose() if own is None else own

    calm = [each for each in sightings if not each.in_outage]
    broken = breakages([each.failed for each in calm])
    left_out = {place for streak in broken for place in streak}
    usual = _since_recovery([each for place, each in enumerate(calm) if place not in left_out])
    failures = [each for each in usual if each.failed]
    counted = len(failures) if is_alike(failures) else 0
    streak = _streak(sightings)
    last = [calm[place] for place in broken[-1]] if broken else []
    return Record(
        failures=counted,
        runs=len(usual),
        retried=sum(each.tally.needed_retry for each in usual),
        unlike=len(failures) - counted,
        streak=streak if is_alike(streak) else [],
        mended=last[-1] if last and not calm[-1].failed and is_alike(last) else None,
    )


def has_prose(records: Iterable[Sequence[Sighting]]) -> bool | None:
    return likeness.has_prose(
        [each.tally.signature for each in sightings if each.failed] for sightings in records
    )


def _since_recovery(sightings: list[Sighting]) -> list[Sighting]:
    """A flake that has passed for longer than its past allows was mended, and starts afresh."""
    clean = len(list(takewhile(lambda each: not each.tally.failed, reversed(sightings))))
    before = sightings[: len(sightings) - clean]
    passes = sum(not each.failed for each in before)
    if before and streak_chance(clean, passes, len(before)) < RECOVERED_CHANCE:
        return sightings[len(before) :]
    return sightings


def _streak(sightings: Sequence[Sighting]) -> list[Sighting]:
    failing = list(takewhile(lambda each: each.failed, reversed(sightings)))
    if not failing or failing[0].cleared:
        return []
    # One run that failed en masse was an outage. Two in a row are a break of many cases.
    if len(failing) == 1 and failing[0].in_outage:
        return []
    before = [
        each.failed for each in sightings[: len(sightings) - len(failing)] if not each.in_outage
    ]
    is_news = streak_chance(len(failing), sum(before), len(before)) < _INHERITED_CHANCE
    return failing[::-1] if is_news or not any(before) else []
