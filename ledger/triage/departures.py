"""When a case that no longer runs stops counting. Triage and the page both ask this."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Protocol, TypeVar

RUNS_UNTIL_GONE = 3
NAME = attrgetter("case")


class _Named(Protocol):
    @property
    def case(self) -> str: ...
    @property
    def subject(self) -> object: ...


Named = TypeVar("Named", bound=_Named)


def is_of_run(case_id: str) -> bool:
    """A name in brackets stands for a failure of the run itself, which any later run mends."""
    return case_id.startswith("(") and case_id.endswith(")")


def tests_within(module: Named, by_name: Sequence[Named]) -> Iterator[Named]:
    """The tests of a file or package, which is a case of its own only when it does not load."""
    for start in (f"{module.case}::", f"{module.case}."):
        first, end = (
            bisect_left(by_name, edge, key=NAME) for edge in (start, start + "\U0010ffff")
        )
        named = by_name[first:end]
        yield from (each for each in named if each.subject == module.subject and "::" in each.case)
