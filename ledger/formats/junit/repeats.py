"""What it means when a name occurs more than once in a JUnit file."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from ledger.formats.base import Occurrences, case_name
from ledger.formats.junit.scan import FAILURES, Case, Result, Suite

_TEARDOWN_MESSAGES = ("failed on teardown", "test teardown failure")

_InSuite = tuple[int, int]
"""The hash of a name, and the index of a suite."""


class Repeats:
    """Sees every case of a repeated name twice: first to count, then to `place` it."""

    def __init__(self, suites: list[Suite], cases: Iterable[Case]) -> None:
        self._suites = suites
        self._in_several_suites: set[int] = set()
        self._attempts: Counter[_InSuite] = Counter()
        self._repeated_after_pass: set[_InSuite] = set()
        self._just_failed: set[_InSuite] = set()
        self._survey(cases)
        self._just_failed.clear()
        self._placed: Counter[_InSuite] = Counter()
        self._repetitions: Counter[str] = Counter()
        self._occurrences = Occurrences()

    def place(self, case: Case) -> dict[str, Any] | None:
        """The fields that tell this case from its namesakes; `None` if it is no execution."""
        name, _, index, _, _, results = case
        suite, key = self._suites[index], (hash(name), index)
        if key[0] in self._in_several_suites:
            name = case_name(*suite.path, name)
        if suite.dialect is None:
            return {"case_id": self._occurrences.case_id(name)}
        if self._is_second_half(key, results):
            return None
        fields: dict[str, Any] = {"case_id": name}
        # `go test -count` repeats what passed; a rerun does not.
        if self._attempts[key] > 1 and key not in self._repeated_after_pass:
            fields["retry"] = self._placed[key]
            self._placed[key] += 1
            if suite.dialect == "pytest" and self._placed[key] < self._attempts[key]:
                # pytest-rerunfailures writes a failed attempt as if it had passed.
                fields["outcome"] = "failed"
        if not fields.get("retry"):
            self._repetitions[name] += 1
        if self._repetitions[name] > 1:
            fields["repetition"] = self._repetitions[name]
        return fields

    def _survey(self, cases: Iterable[Case]) -> None:
        first_paths: dict[int, tuple[str, ...]] = {}
        for name, _, index, _, _, results in cases:
            suite, key = self._suites[index], (hash(name), index)
            if first_paths.setdefault(key[0], suite.path) != suite.path:
                self._in_several_suites.add(key[0])
            if suite.dialect == "go" and key in self._attempts and key not in self._just_failed:
                self._repeated_after_pass.add(key)
            if suite.dialect and not self._is_second_half(key, results):
                self._attempts[key] += 1

    def _is_second_half(self, key: _InSuite, results: list[Result] | None) -> bool:
        """Whether this is the element that pytest adds when teardown fails after a failure."""
        follows_failure = key in self._just_failed
        self._just_failed.discard(key)
        if not results or results[0][0] not in FAILURES:
            return False
        if results[0][1].get("message", "").startswith(_TEARDOWN_MESSAGES):
            return follows_failure
        self._just_failed.add(key)
        return False
