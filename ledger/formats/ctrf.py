"""The Common Test Report Format, which many runners write through a plugin."""

from collections.abc import Iterator
from typing import Any

from ledger.formats.base import Fields, Format, Occurrences, ReadOptions, Row, case_name
from ledger.formats.common import evals, reports, verdicts
from ledger.formats.common.project_paths import paths_in_ids
from ledger.sources.large_json import LISTS
from ledger.sources.source import Source

_OUTCOMES = {
    "passed": "passed",
    "failed": "failed",
    "skipped": "skipped",
    "pending": "skipped",
    "other": "ungradable",
}


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    # Some reporters count a failed attempt in the summary, so any such explains it.
    has_failure = False
    for row in _rows(source, options):
        has_failure |= row[1]["outcome"] == "failed"
        yield row
    summary = source.outline["results"].get("summary") or {}
    if not has_failure and reports.measured(summary.get("failed")):
        started_at = reports.epoch_time(summary.get("start"))
        said = f"failed: {summary['failed']}"
        yield "summary", reports.failed_run(said, started_at=started_at, **_run(source.outline))


def _run(report: Any) -> Fields:
    environment = report["results"].get("environment") or {}
    return {
        "run_id": report.get("runId"),
        "commit_sha": environment.get("commit"),
        "branch": environment.get("branchName"),
    }


def _rows(source: Source, options: ReadOptions) -> Iterator[Row]:
    results = source.outline["results"]
    tests = results["tests"]
    run = _run(source.outline)
    run_start = (results.get("summary") or {}).get("start")
    names = []
    for index, test in enumerate(tests):
        with evals.errors_at(source, f"tests[{index}]"):
            names.append((test.get("filePath") or "", _name(test)))
    paths = paths_in_ids(names, options)
    projects: dict[str, object] = {}
    occurrences = Occurrences()
    for index, (test, (path, name)) in enumerate(zip(tests, names, strict=True)):
        place, file = f"tests[{index}]", paths[path, name]
        case_id = case_name(file, name) or reports.UNNAMED
        if project := test.get("browser") or test.get("device"):
            options.doubts.scopes.setdefault("project", set()).add(str(project))
            if projects.setdefault(case_id, project) != project:
                options.doubts.note_namesakes("project", case_id)
            if "project" in options.name_by:
                case_id = case_name(case_id, f"[{project}]")
        shared = {
            **run,
            "case_id": occurrences.case_id(case_id),
            "labels": {"file": file, "browser": test.get("browser")},
        }
        with evals.errors_at(source, place):
            shared["started_at"] = reports.epoch_time(test.get("start") or run_start)
            attempts = [_fields(attempt) for attempt in [*_earlier_attempts(test), test]]
        yield from reports.attempt_rows(place, shared, attempts)


def _name(test: Any) -> str:
    suite = test.get("suite") or []
    # Older reporters join the suites into one string.
    return case_name(*(suite.split(" > ") if isinstance(suite, str) else suite), test.get("name"))


def _earlier_attempts(test: Any) -> list[Any]:
    listed = list(test.get("retryAttempts") or ())
    retries = reports.retry_count(test.get("retries"))
    if listed and _ends_with_final_attempt(test, listed):
        listed.pop()
    return [{"status": "failed"}] * (retries - len(listed)) + listed


def _ends_with_final_attempt(test: Any, listed: list[Any]) -> bool:
    """Some reporters list only the earlier attempts, and some the final one too."""
    last, retries = listed[-1], evals.ordinal(test, "retries")
    if last.get("status") != test.get("status"):
        return False
    # A pass ends the retries, except in Playwright's serial groups, whose attempts have no number.
    if last.get("status") == "passed" and ("attempt" in last or retries is None):
        return True
    return retries is not None and max(len(listed), evals.ordinal(last, "attempt") or 0) > retries


def _fields(attempt: Any) -> Fields:
    fields = verdicts.verdict(attempt.get("status"), _OUTCOMES)
    fields["duration_s"] = reports.seconds(attempt.get("duration"))
    if fields["outcome"] == "ungradable":
        fields["failure_class"] = None  # `other` names no cause
    if fields["outcome"] != "passed":
        fields["message"] = attempt.get("message") or attempt.get("trace")
        fields["failure_text"] = reports.failure_text(
            *map(attempt.get, ("message", "snippet", "trace")),
            outputs=[(name, _joined(attempt.get(name))) for name in ("stdout", "stderr")],
        )
    if started_at := reports.epoch_time(attempt.get("start")):
        fields["started_at"] = started_at
    return fields


def _joined(output: object) -> object:
    return "\n".join(map(str, output)) if isinstance(output, LISTS) else output


FORMAT = Format(
    name="ctrf",
    recognise=reports.document_recogniser(
        r'"reportFormat"\s*:\s*"CTRF"|"results"\s*:\s*\{\s*"(?:tool|summary|tests|environment)"',
        lambda report: report.get("reportFormat") == "CTRF" or "tool" in report["results"],
    ),
    read=_read,
)
