"""`pytest --report-log`: a line for each phase of each test, folded into one trial."""

from collections.abc import Iterator
from typing import Any

import attrs

from ledger.errors import shown
from ledger.formats.base import Fields, Format, ReadOptions, Row
from ledger.formats.common import evals, reports, verdicts
from ledger.formats.common.project_paths import project_path
from ledger.formats.common.pytest_names import junit_case_id
from ledger.sources.source import Source

_TYPE = "$report_type"
# The words of pytest-rerunfailures and pytest-retry.
_WILL_RERUN = ("rerun", "retried")
_OUTCOMES = {
    "passed": "passed",
    "skipped": "skipped",
    **dict.fromkeys(("failed", *_WILL_RERUN), "failed"),
}
# Failed, broke, and was misused. An interrupted test is a trial already, and 5 is an empty run.
_FAILED_EXITS = (1, 3, 4)


@attrs.define
class _Attempt:
    """The reports of one execution so far."""

    line: int
    nodeid: str
    outcome: str | None = None
    start: float | None = None
    duration: float = 0
    failure_class: str | None = None
    message: str | None = None
    failure_text: str | None = None
    will_rerun: bool = False

    def add(self, report: Any) -> None:
        verdict = verdicts.verdict(report.get("outcome"), _OUTCOMES)
        outcome = verdict["outcome"]
        if report[_TYPE] == "SubTestReport":
            if outcome != "failed":
                return
        else:
            self.start = self.start or reports.measured(report.get("start"))
            self.duration += reports.measured(report.get("duration")) or 0
        self.will_rerun |= report.get("outcome") in _WILL_RERUN
        is_call = report.get("when") == "call"
        if self.outcome == "failed" or (outcome == "passed" and not is_call):
            return
        self.outcome, self.message = outcome, _message(report) if outcome != "passed" else None
        if outcome == "failed":
            trace = "\n".join(_trace_lines(report.get("longrepr")))
            self.failure_text = reports.failure_text(trace, outputs=report.get("sections") or ())
            self.failure_class = verdict["failure_class"] if is_call else reports.OUTSIDE_TESTS

    def fields(self) -> Fields:
        return {
            "case_id": junit_case_id(self.nodeid) or "(collection)",
            "outcome": self.outcome or "ungradable",
            "started_at": reports.epoch_time(self.start),
            "duration_s": round(self.duration, 6),
            "failure_class": self.failure_class if self.outcome else "interrupted",
            "message": self.message,
            "failure_text": self.failure_text,
            "labels": {"file": project_path(self.nodeid.partition("::")[0])},
        }


def _recognise(source: Source) -> bool:
    if first := source.first_object:
        return _TYPE in first
    return source.head.startswith('{"pytest_version"')


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    failed_exits: list[Row] = []
    rows = _rows(source, failed_exits)
    return reports.with_failed_run(rows, lambda: failed_exits[0] if failed_exits else None)


def _rows(source: Source, failed_exits: list[Row]) -> Iterator[Row]:
    executions = reports.Executions()
    to_rerun: dict[str, bool] = {}
    for attempt in _attempts(source, failed_exits):
        fields = attempt.fields()
        case_id = fields["case_id"]
        fields |= executions.number(case_id, is_retry=to_rerun.get(case_id, False))
        yield attempt.line, fields
        to_rerun[case_id] = attempt.will_rerun


def _attempts(source: Source, failed_exits: list[Row]) -> Iterator[_Attempt]:
    # By node id and xdist worker, whose reports interleave.
    running: dict[tuple[str, object], _Attempt] = {}
    number, in_session = 0, False
    passed_over = {"CollectReport", "WarningMessage"}
    for number, report in source.json_lines():
        kind = report.get(_TYPE)
        if kind is None:
            raise source.error(number, f"{_TYPE} is missing")
        if kind in ("TestReport", "SubTestReport"):
            with evals.errors_at(source, number):
                ended = list(_add_report(number, report, running))
            yield from ended
        elif kind == "CollectReport" and report.get("outcome") != "passed":
            with evals.errors_at(source, number):
                attempt = _Attempt(number, report["nodeid"])
                attempt.add(report)
            yield attempt
        elif kind in ("SessionStart", "SessionFinish"):
            in_session = kind == "SessionStart"
            if evals.as_score(report.get("exitstatus")) in _FAILED_EXITS:
                failed_exits.append((number, {"said": f"exit status {report['exitstatus']}"}))
            yield from running.values()
            running.clear()
        elif kind not in passed_over:
            passed_over.add(kind)
            source.warn(number, f"the unknown report {shown(kind)} is passed over")
    if in_session:
        raise source.error(number, "the log ends before the session does; it was cut short")
    yield from running.values()


def _add_report(
    number: int, report: Any, running: dict[tuple[str, object], _Attempt]
) -> Iterator[_Attempt]:
    """Fold in one report, and give the attempts that it ends."""
    nodeid, phase = report.get("nodeid") or reports.UNNAMED, report["when"]
    key = nodeid, report.get("worker_id")
    crashed = phase not in ("setup", "call", "teardown")
    if crashed:
        # xdist reports a dead worker's test itself, and not under that worker's id.
        key = next((other for other in running if other[0] == nodeid), key)
    if key in running and running[key].will_rerun and phase != "teardown":
        # pytest-retry and older pytest-rerunfailures log no teardown before they retry.
        yield running.pop(key)
    attempt = running.setdefault(key, _Attempt(number, nodeid))
    attempt.add(report)
    if crashed or phase == "teardown":
        yield running.pop(key)


def _message(report: Any) -> str | None:
    if "wasxfail" in report:
        return f"expected to fail: {report['wasxfail']}".removesuffix(": ")
    match report.get("longrepr"):
        case str(text) | [_, _, str(text)] | {"reprcrash": {"message": str(text)}}:
            # A failure to collect is a whole traceback, whose `E` lines hold the cause.
            causes = [line[1:].strip() for line in text.splitlines() if line.startswith("E  ")]
            return "\n".join(causes) or text
        case {"errorstring": str(text)}:
            return text
    return None


def _trace_lines(part: object) -> Iterator[str]:
    """The traceback, from the parts in which pytest serialises it."""
    match part:
        case str(text) | {"errorstring": str(text)}:
            yield text
        case {"chain": [_, *_] as chain}:
            for traceback, _, joint in chain:
                yield from _trace_lines(traceback)
                yield from _trace_lines(joint)
        case {"reprtraceback": inner} | {"data": inner}:
            yield from _trace_lines(inner)
        case {"reprentries": entries}:
            for entry in entries:
                yield from _trace_lines(entry)
        case {"lines": lines, "reprfileloc": {"path": path, "lineno": line, "message": message}}:
            yield from [*lines, f"{path}:{line}: {message}", ""]
        case {"lines": lines}:
            yield from lines


FORMAT = Format(name="pytest-reportlog", recognise=_recognise, read=_read)
