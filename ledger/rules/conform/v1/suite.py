"""What version 1 of the rule demands. `agents.conform` plays these scenarios and checks."""

from typing import Literal, NamedTuple

Tier = Literal["P0", "P1"]

CASE_PREFIX = "conform/"


class Demand(NamedTuple):
    tier: Tier
    checks: tuple[str, ...]


_ALWAYS = ("exercised", "model_calls", "steps", "tokens", "history", "ending")
_TOOLS = (*_ALWAYS, "tool_identity", "tool_execution", "tool_status", "feedback", "reward")

SCENARIOS = {
    "tool_success": Demand("P0", _TOOLS),
    "tool_failure": Demand("P0", _TOOLS),
    "usage_omitted": Demand("P0", _TOOLS),
    "retry_429": Demand("P0", (*_TOOLS, "retries")),
    "retry_500": Demand("P0", (*_TOOLS, "retries")),
    "model_error": Demand("P0", (*_ALWAYS, "tool_identity")),
    "judge_verifier": Demand("P0", (*_ALWAYS, "tool_identity", "reward")),
    "verifier_failure": Demand("P0", _TOOLS),
    "context_compaction": Demand("P1", (*_TOOLS, "compaction")),
}
