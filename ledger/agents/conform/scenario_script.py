"""Turn a scenario into the model's answers, and note what each request was for."""

import secrets
from typing import Literal

import attrs

from ledger.agents.conform.scenarios import CONTEXT_TOKENS, Answer, Reject, Scenario, ShellCommand
from ledger.agents.harness.adapter import Adapter
from ledger.agents.harness.chat import Json, message_text, messages, offered_tools
from ledger.agents.harness.scripted import Turn, call, reject, say

Purpose = Literal["turn", "summary", "aside", "judge"]


def token_file(number: int) -> str:
    return f"witness-{number}.txt"


class ScenarioScript:
    """A `scripted.Script`. A request that offers the shell tool is a turn: the next action.

    Any other is a summary if the context is full, and otherwise an aside, such as for a title.
    """

    def __init__(self, scenario: Scenario, harness: Adapter) -> None:
        self._scenario, self._harness = scenario, harness
        self.shell_tool = harness.shell_call("")[0]
        # Fresh each time, so that a report can hold them only if the harness passed them on.
        self.mark = secrets.token_hex(8)
        self.judge = f"judge-{secrets.token_hex(8)}"
        self.purposes: list[Purpose] = []
        self._is_full = False

    def __call__(self, request: Json) -> Turn:
        purpose = self._purpose(request)
        turn = self._turn(purpose, request)
        self.purposes.append(purpose)
        if not self._scenario.reports_usage:
            return attrs.evolve(turn, tokens=None)
        # No two calls have the same counts, so that a mix-up shows.
        number = len(self.purposes)
        read = CONTEXT_TOKENS - 100 if self._is_full and purpose == "turn" else 100 * number
        return attrs.evolve(turn, tokens=(read + number, 10 + number))

    def _purpose(self, request: Json) -> Purpose:
        if request.get("model") == self.judge:
            return "judge"
        if self.shell_tool in offered_tools(request) and request.get("tool_choice") != "none":
            return "turn"
        return "summary" if self._is_full else "aside"

    def _turn(self, purpose: Purpose, request: Json) -> Turn:
        match purpose:
            case "judge":
                is_right = any(self.mark in message_text(each) for each in messages(request))
                return say("PASS" if is_right else "FAIL")
            case "summary":
                return say(f"Summary {secrets.token_hex(8)}: commands were run, and more remain.")
            case "aside":
                return say("A scripted task")
        actions = self._scenario.actions
        number = min(self.purposes.count("turn"), len(actions) - 1)
        action = actions[number]
        self._is_full = isinstance(action, ShellCommand) and action.fills_context
        match action:
            case Reject(status):
                return reject(status, f"Scripted rejection {self.mark}")
            case Answer(claim):
                return say(f"{claim} CONFORMANCE_DONE {self.mark}")
        # The token is drawn as the command runs: the file proves that it ran, and how often.
        tool, arguments = self._harness.shell_call(
            f"od -An -N8 -tx1 /dev/urandom | tr -d ' ' | tee -a {token_file(number)}"
            f"; (exit {action.exit_code})"
        )
        return call(tool, **arguments)
