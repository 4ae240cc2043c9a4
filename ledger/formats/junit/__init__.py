"""JUnit XML in its dialects. `docs/test-runners.md` has the rules for case ids and retries.

What a `testcase` means can depend on a later one of the same name, so the file is parsed once
into a spool, and rows are made from that.
"""

import marshal
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from operator import itemgetter
from tempfile import SpooledTemporaryFile
from typing import IO

from ledger.formats.base import Fields, Format, Occurrences, ReadOptions, Row, case_name
from ledger.formats.common.reports import failure_text
from ledger.formats.common.xml_stream import Attributes, root_name
from ledger.formats.junit.scan import (
    EARLIER_FAILURES,
    FAILURES,
    OUTPUTS,
    TEXT,
    Case,
    Result,
    Scanner,
    Suite,
)
from ledger.sources.source import Source

_SPOOL_MEMORY_BYTES = 8 * 2**20
_STATUSES = {
    **dict.fromkeys(("disabled", "notrun", "skipped", "ignored", "suppressed"), "skipped"),
    **dict.fromkeys(("failed", "fail", "failure", "error", "errored"), "failed"),
}
_EXCEPTION = re.compile(r'(?:failed on \w+ with ")?([\w.]{0,200}(?:Error|Exception))\b').match
_PYTEST_COLOUR_CODE = re.compile(r"#x1B\[[0-9;]*m")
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
        repeated = _fill(spool, scanner.batches())
        namesakes = (case for case in _replay(spool) if hash(case[0]) in repeated)
        repeats = _Repeats(scanner.suites, namesakes if repeated else ())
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
    for case in cases:
        name, line, index, time, attributes, results = case
        fields = shared[index].copy()
        fields["case_id"] = name
        if time and (seconds := scanner.seconds(time, index, line)) is not None:
            fields["duration_s"] = seconds
        if attributes:
            _add_attributes(fields, attributes, scanner, line)
        if repeated and hash(name) in repeated:
            if (placed := repeats.place(case)) is not None:
                for attempt in _attempts(fields, results or [], scanner, case):
                    yield line, attempt | placed
        elif results:
            for attempt in _attempts(fields, results, scanner, case):
                yield line, attempt
        else:
            yield line, fields


def _suite_fields(suite: Suite, run_id: str | None) -> Fields:
    fields = {"outcome": "passed", "started_at": suite.started_at, "run_id": run_id}
    return {name: value for name, value in fields.items() if value}


def _add_attributes(fields: Fields, attributes: Attributes, scanner: Scanner, line: int) -> None:
    if started_at := scanner.moment(attributes.get("timestamp"), line):
        fields["started_at"] = started_at
    if file := attributes.get("file"):
        fields["labels"] = {"file": file}
    for name in ("status", "result"):
        if name in attributes and (outcome := _STATUSES.get(attributes[name].lower())):
            fields["outcome"] = outcome


def _attempts(fields: Fields, results: list[Result], scanner: Scanner, case: Case) -> list[Fields]:
    """The executions that one element stands for, in the order in which they ran."""
    _, line, index, *_ = case
    earlier: list[Fields] = []
    later: list[Fields] = []
    failure: Fields = {}
    skip: Fields = {}
    for tag, attributes in results:
        if tag in FAILURES:
            found = _failure(tag, attributes)
            failure = failure or found
            failure["failure_text"] = failure_text(failure["failure_text"], found["failure_text"])
        elif tag == "skipped":
            skip = {"outcome": "skipped", "message": attributes.get("message", "")}
        else:
            attempt = fields | _failure(tag, attributes)
            attempt["duration_s"] = scanner.seconds(attributes.get("time", ""), index, line)
            _add_attributes(attempt, attributes, scanner, line)
            (earlier if tag in EARLIER_FAILURES else later).append(attempt)
    fields |= failure or skip
    if not earlier and not later:
        return [fields]
    # Only a failure is run again, so whatever else the element says came last.
    ordered = [*earlier, fields, *later] if failure else [*earlier, *later, fields]
    return [attempt | {"retry": retry} for retry, attempt in enumerate(ordered)]


def _failure(tag: str, attributes: Attributes) -> Fields:
    message = _PYTEST_COLOUR_CODE.sub("", attributes.get("message", ""))
    failure_class = attributes.get("type", "")[:200]
    if not failure_class and (exception := _EXCEPTION(message)):
        failure_class = exception[1]
    trace = _PYTEST_COLOUR_CODE.sub("", attributes.get(TEXT, ""))
    # pytest repeats a message line by line, each behind an `E`.
    unsaid = None if message.partition("\n")[0] in trace else message
    outputs = [(name, _PYTEST_COLOUR_CODE.sub("", attributes.get(name, ""))) for name in OUTPUTS]
    return {
        "outcome": "failed",
        "message": message,
        "failure_text": failure_text(unsaid, trace, outputs=outputs),
        "failure_class": failure_class or ("error" if tag.lower().endswith("error") else "failure"),
    }


FORMAT = Format(name="junit", recognise=_recognise, read=_read)
