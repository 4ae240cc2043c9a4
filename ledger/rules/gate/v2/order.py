"""The order of runs, from stored fields alone: a replay has no git and no clock."""

import re
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

Key = TypeVar("Key")

_NUMBERED = re.compile(r"(.*#)?([0-9]{1,15})").fullmatch


class Timing(NamedTuple):
    """When a run happened. Times are spelt as a batch's `received_at` is, so they sort as text."""

    believed: str
    stated: str
    line: int
    """Of its first trial, which orders the runs that arrived in one batch."""
    counter: str = ""
    """What numbers it, if a CI system does."""
    number: int = 0

    def no_later_than(self, latest: str) -> "Timing":
        return self._replace(believed=min(self.believed, latest))


def timing(run_id: str, system: str | None, stated: str, line: int, latest: str) -> Timing:
    """`latest` is the latest that its batch can have been written."""
    if system and (numbered := _NUMBERED(run_id)):
        counter = f"{system} {numbered[1] or ''}"
        return Timing(min(stated, latest), stated, line, counter, int(numbered[2]))
    return Timing(min(stated, latest), stated, line)


def in_order(timings: Mapping[Key, Timing]) -> list[Key]:
    """Oldest first. No run is later than one to which its CI system gave a higher number."""
    places, earliest = {}, dict[str, str]()
    for key, each in sorted(timings.items(), key=lambda item: (-item[1].number, item[1])):
        time = each.believed
        if each.counter:
            time = earliest[each.counter] = min(time, earliest.get(each.counter, time))
        places[key] = time, each.number, each.stated, each.line, key
    return sorted(places, key=places.__getitem__)
