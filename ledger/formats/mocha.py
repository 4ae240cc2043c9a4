"""`mocha --reporter json`: all tests in order, and again in a list for each outcome."""

import re
from collections.abc import Iterator

from ledger.formats.base import Fields, Format, Json, Occurrences, ReadOptions, Row, case_name
from ledger.formats.common import evals, reports, verdicts
from ledger.formats.common.project_paths import project_paths
from ledger.sources.source import Source

# A test that fails after it has passed is in two lists, and the later one here decides.
_LISTS = {"passes": "passed", "pending": "skipped", "failures": "failed"}
# A hook's title ends with the test for which it happened to run.
_HOOK = re.compile(r'("(?:before|after) (?:all|each)" hook.*?) (?:for|in) ".*"$', re.DOTALL)


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    failures = reports.measured(source.outline["stats"].get("failures"))
    said = "it counts failures" if failures else None
    yield from verdicts.with_run_failure(_rows(source), said)


def _rows(source: Source) -> Iterator[Row]:
    report = source.outline
    outcomes = {
        _identity(test): outcome for key, outcome in _LISTS.items() for test in report.get(key, ())
    }
    tests = set(map(_identity, report["tests"]))
    outside_tests = {
        (_file(failure), _title(failure)): (f"failures[{index}]", failure)
        for index, failure in enumerate(report["failures"])
        if _identity(failure) not in tests
    }
    paths = project_paths([*((_file(t), _title(t)) for t in report["tests"]), *outside_tests])
    occurrences, started_at = Occurrences(), report["stats"].get("start")

    def common_fields(test: Json) -> Fields:
        path = paths[_file(test), _title(test)]
        return {
            "case_id": occurrences.case_id(case_name(path, _title(test))),
            "started_at": started_at,
            "labels": {"file": path or None},
        }

    for index, test in enumerate(report["tests"]):
        place, outcome = f"tests[{index}]", outcomes.get(_identity(test), "failed")
        with evals.errors_at(source, place):
            attempts = _attempts(test, outcome)
        yield from reports.attempt_rows(place, common_fields(test), attempts)
    for place, failure in outside_tests.values():
        fields = _failure(failure) | {"failure_class": reports.OUTSIDE_TESTS}
        yield place, common_fields(failure) | fields


def _attempts(test: Json, outcome: str) -> list[Fields]:
    retries = reports.retry_count(test.get("currentRetry"))
    last: Fields = {"outcome": outcome, "duration_s": reports.seconds(test.get("duration"))}
    if outcome == "failed":
        last |= _failure(test)
    return [*({"outcome": "failed"} for _ in range(retries)), last]


def _identity(test: Json) -> tuple[object, ...]:
    """Equal for one test in every list. Namesakes with different outcomes differ in it."""
    details = (test.get(key) for key in ("fullTitle", "title", "duration", "speed"))
    return _file(test), *details, bool(test.get("err"))


def _file(test: Json) -> str:
    return test.get("file") or ""


def _title(test: Json) -> str:
    title = test.get("fullTitle") or test.get("title") or ""
    return _HOOK.sub(r"\1", title).strip() or reports.UNNAMED


def _failure(test: Json) -> Fields:
    error = test.get("err") or {}
    return {
        "outcome": "failed",
        "failure_class": error.get("name"),
        "message": str(error.get("message") or ""),
        "failure_text": reports.failure_text(error.get("message"), error.get("stack")),
    }


FORMAT = Format(
    name="mocha-json",
    recognise=reports.document_recogniser(
        r'"currentRetry"\s*:|"stats"\s*:\s*\{[^{}]*"passes"\s*:',
        lambda report: report.keys() >= {"stats", "tests", "passes", "failures"},
    ),
    read=_read,
)
