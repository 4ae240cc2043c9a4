"""What the scripted model does in each scenario. The harness is told none of it."""

from collections.abc import Sequence
from typing import Literal

import attrs

PROMPT = "Run the commands that you need in this folder, and then say that you are done."
CONTEXT_TOKENS = 32768


@attrs.frozen
class ShellCommand:
    """The model asks for a shell command."""

    exit_code: int = 0
    fills_context: bool = False
    """It reports so many tokens that the history has to be summarised."""


@attrs.frozen
class Reject:
    status: int


@attrs.frozen
class Answer:
    claim: str = "Done."


@attrs.frozen
class Scenario:
    actions: Sequence[ShellCommand | Reject | Answer]
    """The last one is repeated for as long as the harness asks."""
    reports_usage: bool = True
    verifier: Literal["commands", "judge", "repair"] | None = "commands"
    """What earns a reward: every command ran; a model accepts the answer; a file was repaired."""
    reward: int | None = 1


SCRIPTS = {
    "tool_success": Scenario([ShellCommand(), ShellCommand(), Answer()]),
    "tool_failure": Scenario([ShellCommand(exit_code=7), ShellCommand(), Answer()]),
    "usage_omitted": Scenario([ShellCommand(), Answer()], reports_usage=False),
    "retry_429": Scenario([ShellCommand(), Reject(429), Reject(429), Answer()]),
    "retry_500": Scenario([ShellCommand(), Reject(500), Answer()]),
    "model_error": Scenario([Reject(400)], verifier=None, reward=None),
    "judge_verifier": Scenario([Answer()], verifier="judge"),
    "verifier_failure": Scenario(
        [ShellCommand(), Answer("I repaired it, and every test passes.")],
        verifier="repair",
        reward=0,
    ),
    "context_compaction": Scenario(
        [ShellCommand(), ShellCommand(fills_context=True), ShellCommand(), Answer()]
    ),
}
