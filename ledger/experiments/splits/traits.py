"""What tells cases apart: a label, or a test of one such as `gold > 0`."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple, Self

from ledger.errors import InputError, shown, suggestion
from ledger.experiments.splits.split import Case
from ledger.formats.common.cells import has_two_readings, parse_number

_THRESHOLDS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_TRAIT = re.compile(r"\s*([^<>=!]*[^<>=!\s])\s*(?:(<=|>=|!=|==?|<|>)\s*(.*?))?\s*", re.S).fullmatch


class Trait(NamedTuple):
    label: str
    test: str = ""
    operand: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _TRAIT(text)
        if not found or (found[2] in _THRESHOLDS and _number(found[3]) is None):
            raise InputError(f"expected a label, or a test such as 'gold > 0', got {shown(text)}")
        test = (found[2] or "").replace("==", "=")
        return cls(found[1].removeprefix("labels."), test, found[3] or "")

    @classmethod
    def parse_test(cls, text: str) -> Self:
        if not (trait := cls.parse(text)).test:
            raise InputError(f"expected a test such as 'gold > 0' or 'tier = a', got {shown(text)}")
        return trait

    def __str__(self) -> str:
        return f"{self.label} {self.test} {self.operand}".strip()

    def of(self, case: Case) -> str:
        """The name of the case's class; empty if it lacks the label."""
        if not self.test:
            return self._value(case)
        return str(self) if self.holds(case) else f"not {self}"

    def holds(self, case: Case) -> bool:
        value = self._value(case)
        if self.test not in _THRESHOLDS:
            return (value == self.operand) == (self.test == "=")
        if (number := _number(value)) is None:
            raise InputError(
                f"{self}: the case {shown(case.case_id)} has {shown(value)}, which is not a number"
            )
        return _THRESHOLDS[self.test](number, _number(self.operand) or 0)

    def require(self, cases: Sequence[Case]) -> None:
        known = sorted({label for case in cases for label in case.labels})
        if _plain(self.label) not in map(_plain, known):
            hint = suggestion(self.label, known) or f"; they have {', '.join(known) or 'none'}"
            raise InputError(f"no case has the label {shown(self.label)}{hint}")

    def _value(self, case: Case) -> str:
        """A header may be spelt as a table's is: `Labels.Tier` holds the label `tier`."""
        if self.label in case.labels:
            return case.labels[self.label]
        alike = sorted(name for name in case.labels if _plain(name) == _plain(self.label))
        return case.labels[alike[0]] if alike else ""


def _plain(label: str) -> str:
    return label.strip().casefold().removeprefix("labels.")


def meeting(cases: Iterable[Case], tests: Sequence[Trait]) -> list[Case]:
    """The cases that pass every test. Of several `=` on one label, any will do."""
    clauses: dict[object, list[Trait]] = {}
    for each in tests:
        clauses.setdefault(each.label if each.test == "=" else each, []).append(each)
    return [
        case
        for case in cases
        if all(any(test.holds(case) for test in clause) for clause in clauses.values())
    ]


def _number(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        with suppress(InputError):
            return None if has_two_readings(text) else parse_number(text)
        return None
