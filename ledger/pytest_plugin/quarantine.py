"""`--ledger-quarantine`: show a quarantined case's failure as an expected one."""

from collections.abc import Generator
from typing import Any

import pytest

from ledger.pytest_plugin.attempts import message_of
from ledger.pytest_plugin.case_ids import case_id_of
from ledger.pytest_plugin.subtests import forget_failed_subtests
from ledger.records.values import clean_message
from ledger.rules.gate.quarantine import Shields, excuse

WORKER_INPUT = "ledger_quarantine"


class Quarantine:
    """Acts when a report is logged, so a quarantined test still gets its reruns."""

    def __init__(self, config: pytest.Config, shields: Shields) -> None:
        self._config, self._shields = config, shields
        self._excused: dict[str, str] = {}

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """A worker needs the list too, since it counts failures itself for `-x`."""
        node.workerinput[WORKER_INPUT] = self._shields

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, None, None]:
        if report.failed and (reason := self._excuse(report)):
            report.outcome = "skipped"
            report.wasxfail = f"quarantined: {reason}"
            vars(report)["ledger_quarantined"] = reason
        if reason := vars(report).get("ledger_quarantined"):
            self._excused[report.nodeid] = reason
            forget_failed_subtests(self._config, report)
        return (yield)

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        for nodeid, reason in sorted(self._excused.items()):
            terminalreporter.write_line(f"ledger: {nodeid} failed in quarantine: {reason}")

    def _excuse(self, report: pytest.TestReport) -> str | None:
        message = clean_message(message_of(report, "failed"))
        return excuse(self._shields, case_id_of(report.nodeid, self._config), message)
