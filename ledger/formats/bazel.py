"""Bazel's build events, from `bazel test --build_event_json_file`. A case is a test target."""

import re
from collections import defaultdict
from collections.abc import Iterator

import attrs

from ledger.formats.base import Fields, Format, Json, Occurrences, ReadOptions, Row, case_name
from ledger.formats.common import evals, reports, verdicts
from ledger.sources.source import Source

_OUTCOMES = {
    **dict.fromkeys(("passed", "flaky"), "passed"),
    **dict.fromkeys(
        ("no_status", "incomplete", "remote_failure", "tool_halted_before_testing"), "ungradable"
    ),
    "failed": "failed",
    "skipped": "skipped",
}
_FIRST_EVENT = re.compile(r'\{(?:[^\n]*,)?\s*"id"\s*:\s*\{\s*"started"\s*:\s*\{').match
_BROKEN = ("ANALYSIS_FAILURE", "LOADING_FAILURE")
_NO_FAILURE = ("SUCCESS", "NO_TESTS_FOUND")
_MAIN_REPOSITORY = re.compile(r"^@+(?=//)")


@attrs.define
class _Build:
    run_id: str | None = None
    exit_name: str | None = None
    results: defaultdict[tuple[str, str], list[Row]] = attrs.field(
        factory=lambda: defaultdict(list)
    )
    """By name and configuration."""
    broken: dict[str, Row] = attrs.field(factory=dict)
    summaries: dict[str, Row] = attrs.field(factory=dict)

    def add(self, line: int, event: Json) -> None:
        ((kind, subject),) = event["id"].items()
        label = _MAIN_REPOSITORY.sub("", subject.get("label") or reports.UNNAMED)
        aborted = event.get("aborted") or {}
        if "started" in event:
            self.run_id = event["started"].get("uuid")
        elif kind == "buildFinished":
            self.exit_name = _exit_name(event.get("finished") or {})
        elif "testResult" in event:
            # Shards run different tests, so as one case they would look flaky.
            shard = evals.ordinal(subject, "shard") or 1
            name = case_name(label, f"shard {shard}" if shard > 1 else None)
            configuration = (subject.get("configuration") or {}).get("id", "")
            self.results[name, configuration].append((line, _attempt(subject, event["testResult"])))
        elif kind == "testSummary":
            status = (event.get("testSummary") or {}).get("overallStatus")
            status = "skipped" if aborted.get("reason") == "SKIPPED" else status
            self.summaries[label] = line, verdicts.verdict(status, _OUTCOMES)
        elif kind in ("targetConfigured", "targetCompleted") and _did_not_build(event):
            detail = (event.get("completed") or {}).get("failureDetail") or {}
            message = detail.get("message") or aborted.get("description")
            self.broken[label] = line, verdicts.failure_outside_tests(message)

    def rows(self) -> Iterator[Row]:
        occurrences = Occurrences()
        for (name, _), attempts in sorted(self.results.items()):
            case_id = occurrences.case_id(name)
            for line, fields in attempts:
                yield line, {"case_id": case_id, **fields}
        tested = {name for name, _ in self.results}
        for label, (line, fields) in (self.summaries | self.broken).items():
            if label not in tested:
                yield line, {"case_id": case_name(label), **fields}


def _exit_name(finished: Json) -> str:
    default = "SUCCESS" if finished.get("overallSuccess") else "a failure"
    return str((finished.get("exitCode") or {}).get("name", default))


def _did_not_build(event: Json) -> bool:
    if "completed" in event:
        return not event["completed"].get("success")
    return (event.get("aborted") or {}).get("reason") in _BROKEN


def _attempt(subject: Json, result: Json) -> Fields:
    run, attempt = evals.ordinal(subject, "run") or 1, evals.ordinal(subject, "attempt") or 1
    is_remote_hit = (result.get("executionInfo") or {}).get("cachedRemotely")
    # Times in milliseconds are the older spelling.
    start = reports.epoch_time(result.get("testAttemptStartMillisEpoch"))
    duration = reports.seconds(result.get("testAttemptDurationMillis"))
    if "testAttemptDuration" in result:
        duration = reports.measured(result["testAttemptDuration"].removesuffix("s"))
    return verdicts.verdict(result.get("status"), _OUTCOMES) | {
        "repetition": run if run > 1 else None,
        "retry": attempt - 1 or None,
        "cached": bool(result.get("cachedLocally") or is_remote_hit),
        "started_at": result.get("testAttemptStart") or start,
        "duration_s": duration,
        "message": result.get("statusDetails"),
    }


def _recognise(source: Source) -> bool:
    if not _FIRST_EVENT(source.head):
        return False
    return source.first_object.get("started", {}).get("command", "test") in ("test", "coverage")


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    build, line = _Build(), 0
    for line, event in source.json_lines():
        with evals.errors_at(source, line):
            build.add(line, event)
    if build.exit_name is None:
        raise source.error(line, "the build never ends; the log was cut short")
    said = None if build.exit_name in _NO_FAILURE else f"Bazel ended with {build.exit_name}"
    for place, fields in verdicts.with_run_failure(build.rows(), said):
        yield place, {"run_id": build.run_id, **fields}


FORMAT = Format(name="bazel-events", recognise=_recognise, read=_read)
