"""Turn a session's reports into stored trials. Under xdist, only the controller has one."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from ledger.errors import LedgerError, counted
from ledger.formats.common.reports import Executions
from ledger.ingest.provenance import RunFields, merge_fields
from ledger.pytest_plugin.attempts import Attempt, Attempts, worker_of
from ledger.pytest_plugin.case_ids import case_id_of
from ledger.pytest_plugin.termination import OnTermination, uninterrupted
from ledger.pytest_plugin.trial_buffer import TrialBuffer
from ledger.query.reader import Reader
from ledger.records.trial import OUTCOMES

_WRITE_EVERY_S = 1.0


@contextmanager
def _keeping_warnings(messages: list[str]) -> Iterator[None]:
    """Keep the library's warnings for the summary; pytest would capture and drop them."""

    def keep(record: logging.LogRecord) -> bool:
        messages.append(record.getMessage())
        return False

    logging.getLogger("ledger").addFilter(keep)
    try:
        yield
    finally:
        logging.getLogger("ledger").removeFilter(keep)


class Recorder:
    def __init__(self, config: pytest.Config, reader: Reader, run: RunFields) -> None:
        self._config, self._reader, self._run = config, reader, run
        self._buffer = TrialBuffer(reader)
        self._attempts = Attempts()
        self._ended: list[Attempt] = []
        self._executions: defaultdict[str, Executions] = defaultdict(Executions)
        self._to_rerun: set[tuple[str, str]] = set()
        self._interrupted_workers: set[str] = set()
        self._each_worker_runs_all = getattr(config.option, "dist", None) == "each"
        self._termination = OnTermination(self._write_all)
        self._written_at = 0.0
        self._store_problem: Exception | None = None
        self._refused: list[str] = []
        self._warnings: list[str] = []

    def pytest_sessionstart(self) -> None:
        self._termination.install()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            attempt = Attempt(report.nodeid)
            attempt.add(report)
            self._ended.append(attempt)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._interrupted_workers and worker_of(report) in self._interrupted_workers:
            return  # xdist reports the test of an interrupted worker as crashed
        self._ended += self._attempts.add(report)
        # The report's clock is one that a test cannot have frozen.
        if report.when == "teardown" and abs(report.stop - self._written_at) > _WRITE_EVERY_S:
            self._written_at = report.stop
            self._write()

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error == "keyboard-interrupt":
            self._interrupted_workers.add(node.gateway.id)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._write_all()
        self._termination.remove()
        self._reader.close()
        self._reader.store.close()
        if (self._buffer.waiting or self._refused) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.INTERNAL_ERROR

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        for warning in self._warnings:
            terminalreporter.write_line(f"ledger: warning: {warning}", yellow=True)
        for problem in self._refused:
            terminalreporter.write_line(f"ledger: {problem}", red=True)
        if waiting := self._buffer.waiting:
            total = counted(self._buffer.outcomes.total(), "trial")
            lost = f"{waiting:,} of {total} could not be stored: {self._store_problem}"
            terminalreporter.write_line(f"ledger: {lost}", red=True)
        else:
            terminalreporter.write_line(f"ledger: {self._summary()}")

    def _trial(self, attempt: Attempt) -> dict[str, Any]:
        case_id, file = case_id_of(attempt.nodeid, self._config), attempt.nodeid.partition("::")[0]
        trial = self._run.trial(case_id, file) | attempt.fields()
        trial["labels"] = {"file": file, **trial.get("labels", {})}
        if self._each_worker_runs_all and attempt.worker:
            trial["part"] += f":{attempt.worker}"
        key = trial["part"], case_id
        trial |= self._executions[trial["part"]].number(case_id, is_retry=key in self._to_rerun)
        if attempt.will_rerun:
            self._to_rerun.add(key)
        else:
            self._to_rerun.discard(key)
        return merge_fields(trial, attempt.notes) if attempt.notes else trial

    def _write(self) -> None:
        with uninterrupted(), _keeping_warnings(self._warnings):
            # Trials are made in bulk: between tests, the processor's caches are cold.
            ended, self._ended = self._ended, []
            for attempt in ended:
                try:
                    self._buffer.add(self._trial(attempt))
                except LedgerError as error:
                    self._refused.append(f"{attempt.nodeid} was not stored: {error}")
            try:
                self._buffer.write()
            except (LedgerError, OSError) as error:
                self._store_problem = error

    def _write_all(self) -> None:
        self._ended += self._attempts.unfinished()
        self._write()

    def _summary(self) -> str:
        outcomes, store = self._buffer.outcomes, self._reader.store.layout.root
        tally = ", ".join(f"{outcomes[each]:,} {each}" for each in OUTCOMES if outcomes[each])
        if store.is_relative_to(self._config.invocation_params.dir):
            store = store.relative_to(self._config.invocation_params.dir)
        total = counted(outcomes.total(), "trial")
        summary = f"stored {total} ({tally}) in {store}" if tally else f"stored {total} in {store}"
        if any(getattr(self._config.option, name, None) for name in ("xmlpath", "report_log")):
            return f"{summary}; importing this run's report too would count them twice"
        return summary
