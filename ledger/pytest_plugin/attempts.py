"""Fold pytest's reports into executions: one for each time that a test ran."""

from collections.abc import Iterator
from typing import Any

import attrs
import pytest

from ledger.formats.common.reports import OUTSIDE_TESTS, epoch_time, failure_text

Report = pytest.TestReport | pytest.CollectReport

_PHASES = ("setup", "call", "teardown")


@attrs.define
class Attempt:
    nodeid: str
    worker: str | None = None
    outcome: str | None = None
    start: float | None = None
    duration: float = 0
    failure_class: str | None = None
    message: str | None = None
    failure_text: str | None = None
    will_rerun: bool = False
    notes: dict[str, Any] = attrs.field(factory=dict)

    def add(self, report: Report) -> None:
        extras = vars(report)
        outcome = _true_outcome(report)
        self.notes = extras.get("ledger_notes", self.notes)
        self.will_rerun |= extras["outcome"] == "rerun"
        if not _is_subtest(report):
            self.start = self.start or extras.get("start")
            self.duration += extras.get("duration", 0)
        elif outcome != "failed":
            return
        if self.outcome == "failed" or (outcome == "passed" and report.when != "call"):
            return
        self.outcome = outcome
        self.message = None if outcome == "passed" else message_of(report, outcome)
        if outcome == "failed":
            self.failure_class = extras.get("ledger_exception") or _kind_of_failure(report)
            self.failure_text = failure_text(report.longreprtext, outputs=report.sections)

    def fields(self) -> dict[str, Any]:
        """An execution with no verdict yet was cut off, which says nothing about the test."""
        return {
            "outcome": self.outcome or "ungradable",
            "started_at": epoch_time(self.start),
            "duration_s": max(round(self.duration, 6), 0) if self.start else None,
            "failure_class": self.failure_class if self.outcome else "interrupted",
            "message": self.message,
            "failure_text": self.failure_text,
        }


class Attempts:
    """The executions in progress: one for each xdist worker, whose reports interleave."""

    def __init__(self) -> None:
        self._running: dict[tuple[str, str | None], Attempt] = {}

    def add(self, report: pytest.TestReport) -> Iterator[Attempt]:
        """Fold in one report, and give the executions that it ends."""
        key = report.nodeid, worker_of(report)
        attempt = self._running.get(key)
        if attempt and attempt.will_rerun and (report.when == "setup" or _is_subtest(report)):
            # Older pytest-rerunfailures logs no teardown for an attempt that it repeats.
            yield self._running.pop(key)
            attempt = None
        if attempt is None:
            attempt = self._running[key] = Attempt(*key)
        attempt.add(report)
        if report.when == "teardown" or report.when not in _PHASES:
            yield self._running.pop(key)

    def unfinished(self) -> list[Attempt]:
        running, self._running = self._running, {}
        return list(reversed(running.values()))


def worker_of(report: Report) -> str | None:
    gateway = getattr(vars(report).get("node"), "gateway", None)
    return gateway.id if gateway else None


def _is_subtest(report: Report) -> bool:
    return "context" in vars(report)


def _true_outcome(report: Report) -> str:
    extras = vars(report)
    if extras["outcome"] == "rerun" or "ledger_quarantined" in extras:
        return "failed"
    return "skipped" if report.failed and "wasxfail" in extras else report.outcome


def _kind_of_failure(report: Report) -> str:
    if report.when == "call":
        return "failure"
    return OUTSIDE_TESTS if report.when in (*_PHASES, "collect") else "crash"


def message_of(report: Report, outcome: str) -> str:
    if outcome == "skipped" and hasattr(report, "wasxfail"):
        return f"expected to fail: {report.wasxfail}".removesuffix(": ")
    if isinstance(report.longrepr, tuple):
        _file, _line, reason = report.longrepr
        return reason.removeprefix("Skipped: ")
    if crash := getattr(report.longrepr, "reprcrash", None):
        return str(crash.message)
    # A failure to collect is a whole traceback, whose `E` lines hold the cause.
    text = str(report.longrepr or "")
    return "\n".join(line[1:].strip() for line in text.splitlines() if line[:3] == "E  ") or text
