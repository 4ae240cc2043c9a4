"""Checking an agent harness."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ledger.api.base import Base, PathLike
from ledger.errors import InputError, shown

if TYPE_CHECKING:
    from ledger.decisions.decision import Decision


class Conforming(Base):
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
    ) -> "Decision":
        """Drive a harness, a `command` or `opencode`, through the scenarios, and judge its reports.

        Stores a trial for each scenario, and the decision. `fields` are set on every trial:
        `{"cli_version": "2.1"}`. A scenario left out of `scenarios` is not fulfilled.
        """
        from ledger.agents.conform.session import Conformance, conform, find_harness
        from ledger.decisions.rule import read_policy
        from ledger.rules.conform.v1.rule import RULE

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
