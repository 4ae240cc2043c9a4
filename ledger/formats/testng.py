"""TestNG's own XML, `testng-results.xml`: each call of a test or configuration method."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import attrs

from ledger.errors import InputError
from ledger.formats.base import Fields, Format, Occurrences, ReadOptions, Row, case_name
from ledger.formats.common import evals, reports, verdicts
from ledger.formats.common.dates import parse_moment
from ledger.formats.common.xml_stream import Attributes, XmlStream, root_name
from ledger.sources.source import Source

_OUTCOMES = {
    "pass": "passed",
    "fail": "failed",
    "skip": "skipped",
    # A failure that `successPercentage` allows.
    "success_percentage_failure": "skipped",
}
# What Java prints for an object or lambda with no `toString` differs in each run.
_IDENTITY = re.compile(r"\$\$Lambda[$/][\w/]*|@[0-9a-f]{5,8}(?![\w-]|\.\w)")


@attrs.define
class _Call:
    line: int
    suite: str
    test: str
    classname: str
    attributes: Attributes
    arguments: list[str] = attrs.field(factory=list)
    exception: str | None = None
    message: str | None = None
    trace: str | None = None

    @property
    def is_configuration(self) -> bool:
        return self.attributes.get("is-config") == "true"

    @property
    def was_retried(self) -> bool:
        return self.attributes.get("retried") == "true"

    @property
    def name(self) -> str:
        method = self.attributes.get("name") or reports.UNNAMED
        if self.arguments and not self.is_configuration:
            method += f"({evals.shortened(_IDENTITY.sub('', ', '.join(self.arguments)))})"
        return case_name(self.classname, method, f"[{self.test}]" if self.test else None)

    def fields(self) -> Fields:
        # An attempt that was retried is written as a skip.
        status = "fail" if self.was_retried else self.attributes.get("status")
        fields = verdicts.verdict(status, _OUTCOMES)
        if fields["outcome"] == "failed" and self.exception:
            fields["failure_class"] = self.exception
            fields["failure_text"] = reports.failure_text(self.message, self.trace)
        with suppress(InputError):  # a zone such as IST names several offsets
            fields["started_at"] = parse_moment(self.attributes.get("started-at", ""))
        duration = reports.seconds(self.attributes.get("duration-ms") or None)
        return fields | {"message": self.message, "duration_s": duration}


class _Report:
    def __init__(self, source: Source) -> None:
        self.counts_failures = False
        self.calls: list[_Call] = []
        self._stream = XmlStream(source)
        self._names = dict.fromkeys(("suite", "test", "class"), "")
        self._call: _Call | None = None
        for _ in self._stream.parse(self._start, self._end):
            pass

    def _start(self, tag: str, attributes: Attributes) -> None:
        tag = self._stream.enter(tag)
        if self._stream.depth == 1:
            if tag != "testng-results":
                self._stream.fail(f"expected <testng-results>, got <{tag}>")
            self.counts_failures = attributes.get("failed", "0") != "0"
        elif tag in self._names:
            self._names[tag] = attributes.get("name", "")
        elif tag == "test-method":
            suite, test, classname = self._names.values()
            # `testng-failed.xml` runs the failures again under this longer name.
            test = test.removesuffix("(failed)")
            line = self._stream.parser.CurrentLineNumber
            self._call = _Call(line, suite, test, classname, attributes)
            self.calls.append(self._call)
        elif self._call and tag == "exception":
            self._call.exception = attributes.get("class")
        elif self._call and tag in ("value", "message", "full-stacktrace"):
            self._stream.collect_text()

    def _end(self, tag: str) -> None:
        tag = self._stream.leave(tag)
        if tag == "test-method":
            self._call = None
        elif self._call and tag == "value":
            self._call.arguments.append(self._stream.take_text())
        elif self._call and tag == "message":
            self._call.message = self._stream.take_text()
        elif self._call and tag == "full-stacktrace":
            self._call.trace = self._stream.take_text()


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    report = _Report(source)
    said = "it counts failures" if report.counts_failures else None
    return verdicts.with_run_failure(_rows(source, report.calls), said)


def _rows(source: Source, calls: list[_Call]) -> Iterator[Row]:
    # The signature names the instance, of which a factory makes several.
    alike: defaultdict[tuple[str, ...], list[_Call]] = defaultdict(list)
    for call in calls:
        alike[call.suite, call.name, call.attributes.get("signature", "")].append(call)
    occurrences, executions = Occurrences(), reports.Executions()
    for group in alike.values():
        if group[0].is_configuration:
            yield from _configuration_failure(group, occurrences)
            continue
        case_id, is_retry = "", False
        for call in _last_attempt_last(group):
            # Rows of data may print alike. Without data, a repeat is `invocationCount`.
            if not case_id or (call.arguments and not is_retry):
                case_id = occurrences.case_id(call.name)
            with evals.errors_at(source, call.line):
                fields = call.fields() | executions.number(case_id, is_retry=is_retry)
            yield call.line, {"case_id": case_id, **fields}
            is_retry = call.was_retried


def _configuration_failure(calls: list[_Call], occurrences: Occurrences) -> list[Row]:
    """One trial, however often the method failed. Its tests are only skipped."""
    for call in calls:
        if verdicts.verdict(call.attributes.get("status"), _OUTCOMES)["outcome"] == "failed":
            failure = verdicts.failure_outside_tests(call.message or call.exception, call.trace)
            return [(call.line, {"case_id": occurrences.case_id(call.name), **failure})]
    return []


def _last_attempt_last(calls: list[_Call]) -> list[_Call]:
    """Of calls that start in one millisecond, TestNG lists the retried ones last."""
    last = max((index for index, call in enumerate(calls) if not call.was_retried), default=0)
    return [*calls[:last], *calls[last + 1 :], calls[last]]


FORMAT = Format(
    name="testng", recognise=lambda source: root_name(source) == "testng-results", read=_read
)
