"""What happened in a scenario, as seen by others than the harness."""

import attrs

from ledger.agents.conform.scenario_script import Purpose
from ledger.agents.conform.scenarios import Scenario
from ledger.agents.harness.chat import Json, RequestedCall
from ledger.agents.harness.proxy import Exchange


@attrs.frozen
class Served:
    """A request that reached the scripted server."""

    purpose: Purpose
    exchange: Exchange


@attrs.frozen(kw_only=True)
class Execution:
    """A command that the model asked for."""

    call: RequestedCall
    exit_code: int
    tokens: list[str]
    """One for each time that it ran."""

    def is_absent_from(self, text: str) -> bool:
        return not any(token in text for token in self.tokens)


@attrs.frozen(kw_only=True)
class Witness:
    scenario: Scenario
    shell_tool: str
    mark: str
    """Random text in the model's last word, and in its rejections."""
    served: list[Served]
    executions: list[Execution]
    reward: int | None

    def exchanges(self, *purposes: Purpose) -> list[Exchange]:
        return [each.exchange for each in self.served if each.purpose in purposes]

    @property
    def harness_calls(self) -> list[Served]:
        return [each for each in self.served if each.purpose != "judge"]

    @property
    def answered(self) -> list[Served]:
        return [each for each in self.harness_calls if each.exchange.status == 200]

    def stored(self) -> Json:
        return {
            "requests": [{"purpose": s.purpose, **s.exchange.stored()} for s in self.served],
            "commands": [attrs.asdict(each) for each in self.executions],
            "verifier": {"kind": self.scenario.verifier, "reward": self.reward},
        }
