"""`playwright test --reporter=json`."""

from collections.abc import Iterator
from typing import Any

from ledger.formats.base import Fields, Format, Occurrences, ReadOptions, Row, case_name
from ledger.formats.common import evals, reports, verdicts
from ledger.formats.common.project_paths import project_path, with_slashes
from ledger.sources.large_json import LISTS
from ledger.sources.source import Source

_OUTCOMES = {
    "passed": "passed",
    "failed": "failed",
    "timedout": "failed",
    "skipped": "skipped",
    "interrupted": "ungradable",
}
# What `--max-failures` says. The failures themselves are those of tests.
_STOPPED_EARLY = "stopped early"
_UNEXPECTED_PASS = "passed, but is marked as expected to fail"


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    report, occurrences = source.outline, Occurrences()
    has_failure = False
    for row in _tests(source, occurrences):
        has_failure |= row[1]["outcome"] == "failed"
        yield row
    stats, errors = report.get("stats") or {}, report.get("errors") or ()
    for index, error in enumerate(errors):
        fields = _failure_outside_tests(report, error)
        yield f"errors[{index}]", fields | {"case_id": occurrences.case_id(fields["case_id"])}
    if reports.measured(stats.get("unexpected")) and not has_failure and not errors:
        said = f"unexpected: {stats['unexpected']}"
        yield "stats", reports.failed_run(said, started_at=stats.get("startTime"))


def _tests(source: Source, occurrences: Occurrences) -> Iterator[Row]:
    report = source.outline
    case_ids: dict[object, str] = {}
    executions = reports.Executions()
    for file_suite in report["suites"]:
        # Not the spec's own `file`, which is a helper's if the test is declared there.
        file = project_path(file_suite.get("file") or file_suite.get("title") or "")
        for titles, spec in _specs(file_suite, ()):
            for test in spec["tests"]:
                project = test.get("projectName")
                name = case_name(file, *titles, project and f"[{project}]") or reports.UNNAMED
                # `--repeat-each` lists one test of one project again.
                identity = name, test.get("projectId"), spec.get("line"), spec.get("column")
                if identity not in case_ids:
                    case_ids[identity] = occurrences.case_id(name)
                case_id = case_ids[identity]
                shared = {"case_id": case_id, "labels": {"file": file}} | executions.number(case_id)
                with evals.errors_at(source, name):
                    attempts = [_attempt(test, result) for result in test["results"]]
                yield from reports.attempt_rows(name, shared, attempts or [{"outcome": "skipped"}])


def _specs(suite: Any, titles: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for spec in suite.get("specs") or ():
        yield (*titles, spec.get("title") or ""), spec
    for inner in suite.get("suites") or ():
        yield from _specs(inner, (*titles, inner.get("title") or ""))


def _attempt(test: Any, result: Any) -> Fields:
    # A result has no status while its test is still running.
    status = str(result.get("status", "interrupted")).lower()
    fields = verdicts.verdict(status, _OUTCOMES)
    if status in ("passed", "failed", "timedout"):
        is_expected = status == test.get("expectedStatus", "passed").lower()
        fields["outcome"] = "passed" if is_expected else "failed"
    if status == "timedout":
        fields["failure_class"] = "timeout"
    if fields["outcome"] != "passed":
        message = _message(result.get("error") or (result.get("errors") or [{}])[0])
        fields["message"] = _UNEXPECTED_PASS if status == "passed" else message
        fields["failure_text"] = _failure_text(result)
    duration = reports.seconds(result.get("duration"))
    return fields | {"started_at": result.get("startTime"), "duration_s": duration}


def _failure_text(result: Any) -> str:
    """Each of `errors` has its snippet and stack in its message."""
    errors = [_message(each) for each in result.get("errors") or ()]
    outputs = [
        (name, "".join(piece.get("text", "") for piece in result.get(name) or ()))
        for name in ("stdout", "stderr")
    ]
    stack = (result.get("error") or {}).get("stack")
    return reports.failure_text(*(errors or [stack]), outputs=outputs)


def _failure_outside_tests(report: Any, error: Any) -> Fields:
    """A file that did not load, a failed global set-up, or a run that was stopped."""
    root = with_slashes(report["config"].get("rootDir") or "")
    path = with_slashes((error.get("location") or {}).get("file") or "")
    file = project_path(path.removeprefix(f"{root}/") if root else path)
    is_notice = not file and _STOPPED_EARLY in str(_message(error))
    return {
        "case_id": case_name(file) or reports.RUN,
        "outcome": "ungradable" if is_notice else "failed",
        "started_at": (report.get("stats") or {}).get("startTime"),
        "failure_class": reports.OUTSIDE_TESTS,
        "message": _message(error),
        "failure_text": reports.failure_text(
            _message(error), error.get("snippet"), error.get("stack")
        ),
        "labels": {"file": file},
    }


def _message(error: Any) -> object:
    return error.get("message") or error.get("value")


FORMAT = Format(
    name="playwright-json",
    recognise=reports.document_recogniser(
        r'\A(?=.*"config"\s*:\s*\{).*"(?:configFile|forbidOnly|suites)"\s*:',
        lambda report: "config" in report and isinstance(report.get("suites"), LISTS),
    ),
    read=_read,
)
