"""TRX, the report of `dotnet test` and Visual Studio."""

import re
from collections.abc import Iterator
from typing import Any

import attrs

from ledger.errors import InputError, shown
from ledger.formats.base import Format, Occurrences, ReadOptions, Row, case_name
from ledger.formats.common.cells import clock_seconds
from ledger.formats.common.reports import UNNAMED, failed_run, failure_text
from ledger.formats.common.xml_stream import Attributes, XmlStream, root_name
from ledger.records.times import clean_time
from ledger.sources.source import Source

_OUTCOMES = {
    **dict.fromkeys(("passed", "passedbutrunaborted", "completed", "warning"), "passed"),
    **dict.fromkeys(("failed", "error", "timeout"), "failed"),
    **dict.fromkeys(("notexecuted", "notrunnable", "inconclusive", "pending"), "skipped"),
    **dict.fromkeys(("aborted", "disconnected", "inprogress"), "ungradable"),
}
_RUN_FAILURES = ("Failed", "Error", "Aborted", "Timeout")
_RESULTS = ("UnitTestResult", "TestResult", "TestResultAggregation", "WebTestResult")
_ASSEMBLY = re.compile(r", [\w.-]+, Version=.*")
_FRAMEWORK = re.compile(r"/(net[a-z]*\d[\w.-]*)/").findall
_CRASH = re.compile(r"run was aborted|host process crashed|run aborted", re.IGNORECASE).search
_EXCEPTION = re.compile(r"(?:^|threw exception:\s+)([\w.]{1,200}Exception)\b").search


@attrs.define
class _Result:
    line: int
    name: str
    test_id: str
    fields: dict[str, Any]
    is_summary: bool = False
    holds_failure: bool = False
    texts: dict[str, str] = attrs.field(factory=dict)


class _Report:
    """Gathers all results, because their classes are defined only after them."""

    def __init__(self, source: Source) -> None:
        self.id: str | None = None
        self.results: list[_Result] = []
        self.classes: dict[str, str] = {}
        self.projects: dict[str, str] = {}
        self.verdict = ""
        self.errors: list[str] = []
        """What the run says went wrong in it. xUnit lists each failed test there too."""
        self._in_run_error = False
        self._stream = XmlStream(source)
        self._open: list[_Result] = []
        self._test_id = ""
        self._in_error = False
        for _ in self._stream.parse(self._start, self._end):
            pass

    def _start(self, tag: str, attributes: Attributes) -> None:
        tag = self._stream.enter(tag)
        if self._stream.depth == 1:
            if tag != "TestRun":
                self._stream.fail(f"expected <TestRun>, got <{tag}>")
            self.id = attributes.get("id")
        elif tag in _RESULTS:
            if self._open:
                self._open[-1].is_summary = True
            self._open.append(self._result(attributes))
        elif tag == "ErrorInfo":
            self._in_error = bool(self._open)
        elif (tag == "Message" and self._in_error) or self._is_text_of_failure(tag):
            self._stream.collect_text()
        else:
            self._start_outside_results(tag, attributes)

    def _start_outside_results(self, tag: str, attributes: Attributes) -> None:
        if tag == "UnitTest":
            self._test_id = attributes.get("id", "")
            self.projects[self._test_id] = _project(attributes.get("storage", ""))
        elif tag == "TestMethod":
            self.classes[self._test_id] = _ASSEMBLY.sub("", attributes.get("className", ""))
        elif tag == "ResultSummary":
            self.verdict = attributes.get("outcome", "")
        elif tag == "RunInfo":
            self._in_run_error = attributes.get("outcome") in _RUN_FAILURES
        elif tag == "Text" and self._in_run_error:
            self._stream.collect_text()

    def _end(self, tag: str) -> None:
        tag = self._stream.leave(tag)
        if tag in _RESULTS:
            result = self._open.pop()
            if result.texts:
                result.fields["failure_text"] = failure_text(
                    result.fields.get("message"),
                    result.texts.pop("StackTrace", None),
                    outputs=result.texts.items(),
                )
            has_failed = result.fields["outcome"] in ("failed", "ungradable")
            if self._open:
                self._open[-1].holds_failure |= has_failed or result.holds_failure
            if not result.is_summary or (has_failed and not result.holds_failure):
                self.results.append(result)
        elif tag == "Text" and self._in_run_error:
            self.errors.append(self._stream.take_text())
        elif tag == "ErrorInfo":
            self._in_error = False
        elif tag == "Message" and self._in_error:
            fields = self._open[-1].fields
            fields["message"] = self._stream.take_text()
            if fields["outcome"] == "failed" and (exception := _EXCEPTION(fields["message"])):
                fields["failure_class"] = exception[1]
        elif self._is_text_of_failure(tag):
            self._open[-1].texts[tag] = self._stream.take_text()

    def _is_text_of_failure(self, tag: str) -> bool:
        is_text = tag in ("StackTrace", "StdOut", "StdErr") and bool(self._open)
        return is_text and self._open[-1].fields["outcome"] in ("failed", "ungradable")

    def _result(self, attributes: Attributes) -> _Result:
        try:
            fields = _fields(attributes)
        except InputError as error:
            self._stream.fail(error)
        line = self._stream.parser.CurrentLineNumber
        return _Result(line, attributes.get("testName", ""), attributes.get("testId", ""), fields)


def _fields(attributes: Attributes) -> dict[str, Any]:
    # The schema's default, which writers leave out.
    verdict = (attributes.get("outcome") or "Error").lower()
    fields: dict[str, Any] = {"outcome": _OUTCOMES.get(verdict, "failed")}
    if fields["outcome"] in ("failed", "ungradable"):
        fields["failure_class"] = "failure" if verdict == "failed" else verdict
    if duration := attributes.get("duration"):
        fields["duration_s"] = clock_seconds(duration)
        if fields["duration_s"] is None and not duration.startswith("-"):
            raise InputError(f"expected a duration such as 00:00:01.5, got {shown(duration)}")
    if (start := attributes.get("startTime")) and not start.startswith("0001-"):
        fields["started_at"] = clean_time(start)
    return fields


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    report, occurrences = _Report(source), Occurrences()
    # The file's order changes from run to run, and namesakes are numbered by order.
    report.results.sort(key=lambda result: result.fields.get("started_at", "").rstrip("Z"))
    options.doubts.scopes["project"] = set(filter(None, report.projects.values()))
    projects: dict[str, str] = {}
    for result in report.results:
        classname = report.classes.get(result.test_id, "")
        name = result.name.removeprefix(f"{classname}.") if classname else result.name
        project = report.projects.get(result.test_id, "")
        name = case_name(classname, name) or UNNAMED
        if projects.setdefault(name, project) != project:
            options.doubts.note_namesakes("project", name)
        if project and "project" in options.name_by:
            name = case_name(name, f"[{project}]")
        case_id = occurrences.case_id(name)
        yield result.line, {"case_id": case_id, "run_id": report.id, **result.fields}
    if failure := _failure_outside_tests(report):
        yield "ResultSummary", failure


def _failure_outside_tests(report: _Report) -> dict[str, Any] | None:
    """A host that died, or any failure of the run that no test explains."""
    is_explained = any(result.fields["outcome"] == "failed" for result in report.results)
    causes = list(filter(_CRASH, report.errors)) if is_explained else report.errors
    if report.verdict not in _RUN_FAILURES or (is_explained and not causes):
        return None
    fields = failed_run(report.verdict, run_id=report.id)
    if report.results:
        fields["started_at"] = report.results[-1].fields.get("started_at")
    return fields | {"message": "\n".join(causes) or fields["message"]}


def _project(storage: str) -> str:
    """`shop.tests net8.0`, from the path of the assembly."""
    path = storage.replace("\\", "/").lower()
    assembly = path.rpartition("/")[2].removesuffix(".dll").removesuffix(".exe")
    return " ".join([assembly, *_FRAMEWORK(path)[-1:]])


FORMAT = Format(name="trx", recognise=lambda source: root_name(source) == "TestRun", read=_read)
