"""JUnit XML in its dialects. `docs/test-runners.md` has the rules for case ids and retries.

What a `testcase` means can depend on a later one of the same name, so the file is parsed once
into a spool, and rows are made from that.
"""

import marshal
from collections import Counter
from collections.abc import Iterable, Iterator
from operator import itemgetter
from tempfile import SpooledTemporaryFile
from typing import IO

from ledger.formats.base import Fields, Format, Occurrences, ReadOptions, Row, case_name
from ledger.formats.common.reports import OUTSIDE_TESTS, RUN, failed_run, failure_text
from ledger.formats.common.xml_stream import Attributes, root_name
from ledger.formats.junit import names, verdicts
from ledger.formats.junit.scan import (
    EARLIER_FAILURES,
    FAILURES,
    Case,
    Result,
    Scanner,
    Suite,
)
from ledger.sources.source import Source

_SPOOL_MEMORY_BYTES = 8 * 2**20
_TEARDOWN_MESSAGES = ("failed on teardown", "test teardown failure")

_InSuite = tuple[int, int]
"""The hash of a name, and the index of a suite."""


class _Repeats:
    """What a repeated name means. It sees each such case twice: to count, then to `place` it."""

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

    def place(self, case: Case) -> Fields | None:
        """The fields that tell this case from its namesakes; `None` if it is no execution."""
        name, _, index, _, _, results = case
        suite, key = self._suites[index], (hash(name), index)
        if key[0] in self._in_several_suites:
            name = case_name(*suite.path, name)
        if suite.dialect is None:
            return {"case_id": self._occurrences.case_id(name)}
        if self._is_second_half(key, results):
            return None
        fields: Fields = {"case_id": name}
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


def _recognise(source: Source) -> bool:
    return root_name(source) in ("testsuites", "testsuite")


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    scanner = Scanner(source)
    with SpooledTemporaryFile(_SPOOL_MEMORY_BYTES) as spool:
        repeated = _fill(spool, names.qualified(scanner, options.name_by))
        namesakes = (case for case in _replay(spool) if hash(case[0]) in repeated)
        repeats = _Repeats(scanner.suites, namesakes if repeated else ())
        suspects = (case for case in _replay(spool) if hash(case[0]) in repeated)
        names.note_doubts(scanner, suspects if repeated else (), options.doubts)
        yield from _rows(scanner, _replay(spool), repeated, repeats)


def _fill(spool: IO[bytes], batches: Iterator[list[Case]]) -> set[int]:
    """Spool the cases, and give the hashes of the names that repeat."""
    seen: set[int] = set()
    repeated: set[int] = set()
    for batch in batches:
        hashes = list(map(hash, map(itemgetter(0), batch)))
        if len(distinct := set(hashes)) < len(batch):
            repeated.update(name for name, count in Counter(hashes).items() if count > 1)
        repeated |= seen & distinct
        seen |= distinct
        data = marshal.dumps(batch, 2)  # later versions spend time on shared references
        spool.write(len(data).to_bytes(8) + data)
    return repeated


def _replay(spool: IO[bytes]) -> Iterator[Case]:
    spool.seek(0)
    while size := int.from_bytes(spool.read(8)):
        yield from marshal.loads(spool.read(size))


def _rows(
    scanner: Scanner, cases: Iterator[Case], repeated: set[int], repeats: _Repeats
) -> Iterator[Row]:
    shared = [_suite_fields(suite, scanner.run_id) for suite in scanner.suites]
    with_failure: set[int] = set()
    for case in cases:
        name, line, index, time, attributes, results = case
        fields = shared[index].copy()
        fields["case_id"] = name
        if time and (seconds := scanner.seconds(time, index, line)) is not None:
            fields["duration_s"] = seconds
        if attributes:
            _add_attributes(fields, attributes, scanner, line)
        if fields["outcome"] == "failed" or (results and dict(results).keys() != {"skipped"}):
            with_failure.add(index)
        if repeated and hash(name) in repeated:
            if (placed := repeats.place(case)) is not None:
                for attempt in _attempts(fields, results or [], scanner, case):
                    yield line, attempt | placed
        elif results:
            for attempt in _attempts(fields, results, scanner, case):
                yield line, attempt
        else:
            yield line, fields
    yield from _failures_outside_cases(scanner, with_failure)


def _suite_fields(suite: Suite, run_id: str | None) -> Fields:
    fields = {"outcome": "passed", "started_at": suite.started_at, "run_id": run_id}
    return {name: value for name, value in fields.items() if value}


def _add_attributes(fields: Fields, attributes: Attributes, scanner: Scanner, line: int) -> None:
    if started_at := scanner.moment(attributes.get("timestamp"), line):
        fields["started_at"] = started_at
    if file := attributes.get("file"):
        fields["labels"] = {"file": file}
    if "status" in attributes or "result" in attributes:
        fields |= verdicts.stated_outcome(
            attributes.get("status", ""), attributes.get("result", "")
        )


def _attempts(fields: Fields, results: list[Result], scanner: Scanner, case: Case) -> list[Fields]:
    """The executions that one element stands for, in the order in which they ran."""
    _, line, index, _, own, _ = case
    earlier: list[Fields] = []
    later: list[Fields] = []
    failure: Fields = {}
    skip: Attributes | None = None
    for tag, attributes in results:
        if tag in FAILURES:
            if verdicts.is_flaky_pass(attributes):
                continue
            found = verdicts.failure(tag, attributes)
            failure = failure or found
            failure["failure_text"] = failure_text(failure["failure_text"], found["failure_text"])
        elif tag == "skipped":
            skip = attributes
        else:
            attempt = fields | verdicts.failure(tag, attributes)
            attempt["duration_s"] = scanner.seconds(attributes.get("time", ""), index, line)
            _add_attributes(attempt, attributes, scanner, line)
            (earlier if tag in EARLIER_FAILURES else later).append(attempt)
    # pytest writes a skip and the error of its teardown together, and that error is real.
    is_real = bool(failure) and failure["message"].startswith(_TEARDOWN_MESSAGES)
    if failure and (is_real or not verdicts.is_tolerated(own or {}, skip)):
        fields |= failure
    elif failure or skip is not None:
        fields |= verdicts.skip(own or {}, skip or {})
    if not earlier and not later:
        return [fields]
    # Only a failure is run again, so whatever else the element says came last.
    ordered = [*earlier, fields, *later] if failure else [*earlier, *later, fields]
    return [attempt | {"retry": retry} for retry, attempt in enumerate(ordered)]


def _failures_outside_cases(scanner: Scanner, explained: set[int]) -> Iterator[Row]:
    """For each suite with an error of its own, or whose totals alone say that it failed."""
    occurrences = Occurrences()
    # Inner suites come later, and explain the totals of those around them.
    for index, suite in reversed(list(enumerate(scanner.suites))):
        if suite.failures or (suite.failed_total and index not in explained):
            fields = _suite_fields(suite, scanner.run_id) | failed_run(suite.failed_total)
            if suite.failures:
                fields |= verdicts.failure(*suite.failures[0]) | {"failure_class": OUTSIDE_TESTS}
            name = case_name(*suite.path, "(suite)") if suite.path else RUN
            yield suite.line, fields | {"case_id": occurrences.case_id(name)}
            explained.add(index)
        if index in explained:
            explained.add(suite.parent)


FORMAT = Format(name="junit", recognise=_recognise, read=_read)
