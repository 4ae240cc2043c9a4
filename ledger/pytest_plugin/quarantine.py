"""`--ledger-quarantine`: show a quarantined case's failure as an expected one."""

from collections.abc import Generator
from typing import Any

import pytest

from ledger.pytest_plugin.case_ids import case_id_of
from ledger.pytest_plugin.subtests import forget_failed_subtests

WORKER_INPUT = "ledger_quarantine"


class Quarantine:
    """Acts when a report is logged, so a quarantined test still gets its reruns."""

    def __init__(self, config: pytest.Config, reasons: dict[str, str]) -> None:
        self._config, self._reasons = config, reasons
        self._excused: set[str] = set()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """A worker needs the list too, since it counts failures itself for `-x`."""
        node.workerinput[WORKER_INPUT] = self._reasons

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, None, None]:
        if report.failed and (case_id := case_id_of(report.nodeid, self._config)) in self._reasons:
            report.outcome = "skipped"
            report.wasxfail = f"quarantined: {self._reasons[case_id]}"
            vars(report)["ledger_quarantined"] = True
        if hasattr(report, "ledger_quarantined"):
            self._excused.add(report.nodeid)
            forget_failed_subtests(self._config, report)
        return (yield)

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        for nodeid in sorted(self._excused):
            reason = self._reasons[case_id_of(nodeid, self._config)]
            terminalreporter.write_line(f"ledger: {nodeid} failed in quarantine: {reason}")
