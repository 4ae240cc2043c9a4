"""What a harness says happened, in one shape for all harnesses. None of it is proof."""

from typing import Literal

import attrs

from ledger.agents.harness.chat import Json

Ending = Literal["completed", "error", "cut", "stopped", "timed_out", "crashed"]
Status = Literal["completed", "failed", "error"]


@attrs.frozen(kw_only=True)
class ToolCall:
    id: str
    name: str
    input: Json
    output: str
    status: Status
    """`failed`: it ran, and exited with other than 0. `error`: it was refused or malformed."""
    exit_code: int | None = None


@attrs.frozen(kw_only=True)
class Step:
    """One answered model call. A count that the model did not give is `None`."""

    input_tokens: int | None
    output_tokens: int | None
    compaction: bool = False
    """It summarised the history, and so is no turn of the agent's."""


@attrs.define(kw_only=True)
class Transcript:
    ending: Ending = "crashed"
    """`completed`: the model gave its last word. `error`: the harness gave up, and said why.
    `cut`: a reply broke off. `stopped`: a limit or a refused permission ended it.
    `timed_out`: the time limit did. `crashed`: it exited without saying how it ended."""
    http_status: int | None = None
    """The status of the rejection that ended it."""
    error: str = ""
    recovered_from: list[str] = attrs.field(factory=list)
    """Errors that it reported and then got over. They account for an exit status of 1."""
    final_text: str = ""
    tool_calls: list[ToolCall] = attrs.field(factory=list)
    steps: list[Step] = attrs.field(factory=list)
    unreadable_lines: int = 0

    @property
    def tokens(self) -> dict[str, int]:
        """`input_tokens` and `output_tokens` in all, each only if every step has it."""
        counts = {
            "input_tokens": [step.input_tokens for step in self.steps],
            "output_tokens": [step.output_tokens for step in self.steps],
        }
        return {n: sum(filter(None, c)) for n, c in counts.items() if c and None not in c}
