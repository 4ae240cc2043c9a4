"""Running agents on frozen fixtures, and checking their harnesses."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import ledger
from ledger.api.base import Base, PathLike
from ledger.errors import InputError, shown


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
        from ledger.agents.suite.run import Run
        from ledger.agents.suite.settings import read_suite

        run = Run(
            self._reader,
            read_suite(suite, repetitions=repetitions, keep_prose=keep_prose),
            run_id=run_id,
            candidates=[candidates] if isinstance(candidates, str) else candidates,
            registration=registration,
        )
        return run.planned() if plan else run.execute(max_trials, on_trial)

    def check_fixtures(self, suite: PathLike) -> list[dict[str, Any]]:
        """Grade each fixture's own solutions with no agent, and store nothing.

        A row is `ok` if the reference solution passed, or another one failed.
        """
        from ledger.agents.suite.settings import read_suite
        from ledger.agents.suite.soundness import check_fixtures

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
        from ledger.agents.conform.session import Conformance, conform, find_harness
        from ledger.decisions.rule import read_policy
        from ledger.rules.conform.current import RULE

        lists = {"command": command, "scenarios": scenarios, "readable": readable}
        for name, given in lists.items():
            if isinstance(given, str | os.PathLike):
                raise InputError(f"{name}: expected a list, got {shown(given)}")
        program = None if opencode is None else os.fspath(opencode)
        asked = Conformance(
            harness=find_harness([os.fspath(word) for word in command], program, shell_tool),
            scenarios=scenarios,
            policy=read_policy(RULE, None, gate_tier=gate_tier),
            timeout=timeout,
            isolation=isolation,
            readable=[Path(each) for each in readable],
            fields=fields or {},
            here=here,
        )
        return conform(self._reader, asked, dry_run=dry_run)
