"""`jest --json` and `vitest --reporter=json`."""

from collections.abc import Iterator
from typing import Any

from ledger.formats.base import Fields, Format, Occurrences, ReadOptions, Row, case_name
from ledger.formats.common import evals, reports, verdicts
from ledger.formats.common.project_paths import paths_in_ids
from ledger.sources.source import Source

_OUTCOMES = {
    "passed": "passed",
    "failed": "failed",
    **dict.fromkeys(("pending", "skipped", "todo", "disabled"), "skipped"),
}
_FILE_FAILURE = "Test suite failed to run"


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    return reports.with_failed_run(_rows(source, options), lambda: _failed_run(source.outline))


def _failed_run(report: Any) -> Row | None:
    """Such as for an error that no test caught."""
    if report.get("success") is not False:
        return None
    return "success", {
        "said": "success: false",
        "started_at": reports.epoch_time(report.get("startTime")),
    }


def _rows(source: Source, options: ReadOptions) -> Iterator[Row]:
    if source.outline.get("wasInterrupted"):
        source.warn(None, "the run was interrupted, so tests may be missing")
    paths = paths_in_ids(_paths_and_names(source), options)
    occurrences = Occurrences()

    def common_fields(file: Any, name: str, start: float | None) -> Fields:
        path = paths[file.get("name") or "", name]
        return {
            "case_id": occurrences.case_id(case_name(path, name) or reports.UNNAMED),
            "started_at": reports.epoch_time(start or file.get("startTime")),
            "labels": {"file": path},
        }

    for index, file in enumerate(source.outline["testResults"]):
        for number, test in enumerate(file["assertionResults"]):
            place = f"testResults[{index}].assertionResults[{number}]"
            with evals.errors_at(source, place):
                shared = common_fields(file, _full_name(test), test.get("startAt"))
                attempts = _attempts(test)
            yield from reports.attempt_rows(place, shared, attempts)
        if failure := _failure_outside_tests(file):
            yield f"testResults[{index}]", common_fields(file, "", None) | failure


def _paths_and_names(source: Source) -> Iterator[tuple[str, str]]:
    """The empty name stands for a file's own failure."""
    for index, file in enumerate(source.outline["testResults"]):
        with evals.errors_at(source, f"testResults[{index}]"):
            path, names = file.get("name") or "", list(map(_full_name, file["assertionResults"]))
        yield from ((path, name) for name in ["", *names])


def _full_name(test: Any) -> str:
    titles = [*(test.get("ancestorTitles") or ()), test.get("title") or ""]
    name: str = test.get("fullName") or " ".join(titles)
    return name.strip()


def _verdict(test: Any) -> Fields:
    return verdicts.verdict(test.get("status"), _OUTCOMES)


def _attempts(test: Any) -> list[Fields]:
    verdict = _verdict(test)
    outcome, errors = verdict["outcome"], list(test.get("failureMessages") or ())
    if outcome == "skipped":
        earlier: list[object] = []
    elif "invocations" in test:
        retries = reports.retry_count(int(test["invocations"] or 1) - 1)
        reasons = test.get("retryReasons") or []
        earlier = list(reasons) if len(reasons) == retries else [None] * retries
    elif outcome == "passed":
        # Vitest counts no attempts, but keeps the errors of those that failed.
        earlier = errors
    else:
        # One attempt can raise several errors, but seldom the very same one twice.
        earlier = [error for error in errors[1:] if error == errors[0]]
    last = verdict | {
        "duration_s": reports.seconds(test.get("duration")),
        "message": "\n".join(dict.fromkeys(errors)) if outcome == "failed" else None,
    }
    attempts: list[Fields] = [*({"outcome": "failed", "message": error} for error in earlier), last]
    return [_with_text(each) if each["message"] else each for each in attempts]


def _with_text(failure: Fields) -> Fields:
    """Jest's message has the stack too, which is often more than a trial's message holds."""
    return failure | {"failure_text": failure["message"]}


def _failure_outside_tests(file: Any) -> Fields | None:
    """The failure of a file that did not load, or whose hook threw."""
    if file.get("status") != "failed":
        return None
    _, marker, message = (file.get("message") or "").rpartition(_FILE_FAILURE)
    is_explained = any(_verdict(test)["outcome"] == "failed" for test in file["assertionResults"])
    return None if is_explained and not marker else verdicts.failure_outside_tests(message)


FORMAT = Format(
    name="jest-json",
    recognise=reports.document_recogniser(
        r'"(?:num(?:Failed|Total)TestSuites|assertionResults)"\s*:',
        lambda report: "testResults" in report,
    ),
    read=_read,
)
