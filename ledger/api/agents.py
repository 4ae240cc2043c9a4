"""Running agents on frozen fixtures, and checking their harnesses."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ledger
from ledger.api.base import Base, PathLike


class AgentMethods(Base):
    def run(
        self,
        suite: PathLike,
        *,
        plan: bool = False,
        run_id: str | None = None,
        candidates: Sequence[str] = (),
        repetitions: int | None = None,
        registration: str | None = None,
        max_trials: int | None = None,
        keep_prose: bool | None = None,
        on_trial: Callable[[dict[str, Any]], object] | None = None,
    ) -> "ledger.SuiteRun":
        """Run a suite file's candidates on its fixtures, and store each trial as it ends.

        Trials that the run has already are not repeated, so calling it again resumes. With
        `plan`, nothing is run or written. `on_trial` is given each new trial's row.
        """
        from ledger.agents.suite.run import SuiteRunner
        from ledger.agents.suite.settings import read_suite

        runner = SuiteRunner(
            self._reader,
            read_suite(suite, repetitions=repetitions, keep_prose=keep_prose),
            run_id=run_id,
            candidates=[candidates] if isinstance(candidates, str) else candidates,
            registration=registration,
        )
        return runner.plan() if plan else runner.execute(max_trials, on_trial)

    def check_fixtures(self, suite: PathLike) -> list[dict[str, Any]]:
        """Grade each fixture's own solutions with no agent, and store nothing.

        A row is `ok` if the reference solution passed, or another one failed.
        """
        from ledger.agents.suite.fixture_check import check_fixtures
        from ledger.agents.suite.settings import read_suite

        return list(check_fixtures(read_suite(suite)))

    def conform(
        self,
        command: Sequence[PathLike] = (),
        *,
        opencode: PathLike | None = None,
        scenarios: Sequence[str] = (),
        gate_tier: str = "P0",
        timeout: float = 90,
        isolation: str = "auto",
        readable: Sequence[PathLike] = (),
        shell_tool: str = "bash",
        fields: Mapping[str, Any] | None = None,
        here: bool = False,
        dry_run: bool = False,
    ) -> "ledger.Decision":
        """Drive a harness, a `command` or `opencode`, through the scenarios, and judge its reports.

        Stores a trial for each scenario, and the decision. `fields` are set on every trial:
        `{"cli_version": "2.1"}`. A scenario left out of `scenarios` is not fulfilled.
        """
        from ledger.agents.conform.conformance import Conformance, conform, find_harness
        from ledger.decisions.rule import read_policy
        from ledger.rules.conform.current import RULE

        asked = Conformance(
            harness=find_harness(command, opencode, shell_tool),
            scenarios=scenarios,
            policy=read_policy(RULE, None, gate_tier=gate_tier),
            timeout=timeout,
            isolation=isolation,
            readable=readable,
            fields=fields or {},
            here=here,
        )
        return conform(self._reader, asked, dry_run=dry_run)
