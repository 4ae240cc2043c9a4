"""The first pass over JUnit XML: its suites, and its `testcase` elements as plain tuples."""

import math
from collections.abc import Iterator
from typing import Literal

import attrs

from ledger.errors import InputError
from ledger.formats.base import case_name
from ledger.formats.common.cells import clock_seconds, decimal_mark, is_absent, parse_number
from ledger.formats.common.dates import parse_moment
from ledger.formats.common.reports import UNNAMED
from ledger.formats.common.xml_stream import Attributes, XmlStream
from ledger.records.times import spell_time
from ledger.sources.source import Source

# Plain tuples, because `marshal` spools those several times faster than any class.
Result = tuple[str, Attributes]
"""A child of a `testcase`, such as `failure`. Its `message` attribute falls back on its text.

Its text is under `TEXT`, and the output that follows it under each of `OUTPUTS`.
"""
Case = tuple[str, int, int, str, Attributes | None, list[Result] | None]
"""`classname::name`, line, index of the suite, `time`, other attributes, and results."""

FAILURES = frozenset({"failure", "error"})
EARLIER_FAILURES = frozenset({"flakyFailure", "flakyError"})
_RESULTS = FAILURES | EARLIER_FAILURES | {"rerunFailure", "rerunError", "skipped"}
TEXT, OUTPUTS = "#text", ("system-out", "system-err")
_SAYS_NOTHING = ("", "Failed", "failed")
# pytest's suite can have any name, but no other runner writes these attributes in this order.
_PYTEST_SUITE = ("name", "errors", "failures", "skipped", "tests", "time", "timestamp", "hostname")


@attrs.define
class Suite:
    path: tuple[str, ...] = ()
    """The names of the `testsuite` elements from the outermost down to this one."""
    dialect: Literal["pytest", "go"] | None = None
    started_at: str | None = None
    time: str = ""
    parent: int = 0
    line: int = 1
    host: str = ""
    """Where it ran or, for Playwright, its project."""
    file: str = ""
    failed_total: str = ""
    """The attribute, such as `errors="1"`, by which it says that something in it failed."""
    failures: list[Result] = attrs.field(factory=list)
    """Those that stand in it, and in no case."""


class Scanner:
    def __init__(self, source: Source) -> None:
        self.suites = [Suite()]
        self.run_id: str | None = None
        self.root: Attributes = {}
        self.first_name = ""
        self._stream = XmlStream(source)
        self._open_suites = [0]
        self._text_for: tuple[Attributes, str] | None = None
        self._warned_of_time = False

    def batches(self) -> Iterator[list[Case]]:  # noqa: C901 (its closures count)
        """The file's cases in order. `suites` and `run_id` are complete only at the end."""
        stream, parser, open_suites = self._stream, self._stream.parser, self._open_suites
        batch: list[Case] = []
        case: Attributes | None = None
        results: list[Result] | None = None
        line = 0

        # Closures and not methods: these two run for every element of the file.
        def start(tag: str, attributes: Attributes) -> None:
            nonlocal case, results, line
            if tag == "testcase" or (tag := stream.enter(tag)) == "testcase":
                if case is not None:
                    stream.fail("a <testcase> stands inside another")
                case, results, line = attributes, None, parser.CurrentLineNumber
            elif case is None:
                self._start_outside_case(tag, attributes)
            elif self._start_inside_case(tag, attributes, results):
                results = results or []
                results.append((tag, attributes))

        def end(tag: str) -> None:
            nonlocal case
            if (tag == "testcase" or (tag := stream.leave(tag)) == "testcase") and case is not None:
                classname, name = case.pop("classname", ""), case.pop("name", "")
                case_id = f"{classname}::{name}"
                if not (classname and name) or len(case_id) > 1000:
                    case_id = self._unusual_name(classname, name)
                time = case.pop("time", "")
                if case_id or self._keeps_nameless(results, line):
                    case_id = case_id or UNNAMED
                    batch.append((case_id, line, open_suites[-1], time, case or None, results))
                case = None
            elif case is not None or tag in FAILURES:
                self._end_text()
            elif tag in ("testsuite", "testsuites"):
                open_suites.pop()

        for _ in stream.parse(start, end):
            if batch and not self.first_name:
                self.first_name = batch[0][0]
            yield batch
            batch = []

    def seconds(self, time: str, suite: int, line: int) -> float | None:
        try:
            seconds = float(time)
        except ValueError:
            try:
                seconds = _spelt_seconds(time.strip(), self.suites[suite])
            except InputError as error:
                raise self._stream.source.error(line, f"time: {error}") from None
        # A clock that was set back gives a negative time, and some runners write NaN.
        return seconds if 0 <= seconds < math.inf else None

    def moment(self, timestamp: str | None, line: int) -> str | None:
        """A timestamp as it is stored; `None` for a placeholder, or one that cannot be read."""
        if not timestamp or timestamp.startswith(("0001-01-01", "1970-01-01")):
            return None
        try:
            return spell_time(parse_moment(timestamp.strip()))
        except InputError as error:
            if not self._warned_of_time:
                self._stream.source.warn(line, f"timestamp is left out: {error}")
            self._warned_of_time = True
            return None

    def _start_outside_case(self, tag: str, attributes: Attributes) -> None:
        if tag in ("testsuite", "testsuites"):
            self._open_suite(tag, attributes)
        elif self._stream.depth == 1:
            self._stream.fail(f"expected <testsuites> or <testsuite>, got <{tag}>")
        elif tag == "property" and attributes.get("name") == "go.version":
            self.suites[self._open_suites[-1]].dialect = "go"
        elif tag in FAILURES:
            self.suites[self._open_suites[-1]].failures.append((tag, attributes))
            self._text_for = attributes, TEXT
            self._stream.collect_text()

    def _open_suite(self, tag: str, attributes: Attributes) -> None:
        parent, name = self.suites[self._open_suites[-1]], attributes.get("name", "")
        if self._stream.depth == 1:
            self.root, self.run_id = attributes, attributes.get("uuid")
        is_pytest = name in ("pytest", "pytest tests") or tuple(attributes) == _PYTEST_SUITE
        line = self._stream.parser.CurrentLineNumber
        self.suites.append(
            Suite(
                path=(*parent.path, name) if name and tag == "testsuite" else parent.path,
                dialect="pytest" if is_pytest else parent.dialect,
                started_at=self.moment(attributes.get("timestamp"), line) or parent.started_at,
                time=attributes.get("time", ""),
                parent=self._open_suites[-1],
                line=line,
                host=attributes.get("hostname") or parent.host,
                file=attributes.get("file") or attributes.get("filepath") or parent.file,
                failed_total=_failed_total(attributes),
            )
        )
        self._open_suites.append(len(self.suites) - 1)

    def _start_inside_case(
        self, tag: str, attributes: Attributes, results: list[Result] | None
    ) -> bool:
        """Whether the element is a result. The output of a case that passed is never read."""
        if self._text_for and tag != "stackTrace":
            self._end_text()
        if tag in _RESULTS:
            self._text_for = attributes, TEXT
            self._stream.collect_text()
            return True
        if results and tag in OUTPUTS and results[-1][0] != "skipped":
            self._text_for = results[-1][1], tag
            self._stream.collect_text()
        return False

    def _end_text(self) -> None:
        if self._text_for:
            (attributes, key), self._text_for = self._text_for, None
            if text := self._stream.take_text():
                attributes.setdefault(key, text)
                if key == TEXT and attributes.get("message", "") in _SAYS_NOTHING:
                    attributes["message"] = text

    def _unusual_name(self, classname: str, name: str) -> str:
        suite = self.suites[self._open_suites[-1]]
        # pytest gives no class to a module that it cannot collect, and its suite names nothing.
        if not classname and suite.dialect != "pytest" and suite.path[-1:] != (name,):
            classname = "".join(suite.path[-1:])
        return case_name(classname, name)

    def _keeps_nameless(self, results: list[Result] | None, line: int) -> bool:
        """pytest leaves an empty element for the test that it was interrupted in."""
        if results or self.suites[self._open_suites[-1]].dialect != "pytest":
            return True
        self._stream.source.warn(line, "the run was interrupted, so tests may be missing")
        return False


def _failed_total(attributes: Attributes) -> str:
    for name in ("errors", "failures"):
        if (count := attributes.get(name, "").strip()).isdecimal() and count.strip("0"):
            return f'{name}="{count[:20]}"'
    return ""


def _spelt_seconds(time: str, suite: Suite) -> float:
    if is_absent(time) or time == "undefined":
        return math.nan
    if (seconds := clock_seconds(time)) is not None:
        return seconds
    # Runners write three decimals, so `1,234` has a decimal comma unless the suite's time differs.
    return parse_number(time.removesuffix("s").rstrip(), decimal_mark(suite.time) or ",")
