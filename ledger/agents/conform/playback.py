"""Play one scenario: the scripted model, the harness in its sandbox, and then the verifier."""

import re
from pathlib import Path

import httpx

from ledger.agents.conform.scenario_script import ScenarioScript, token_file
from ledger.agents.conform.scenarios import CONTEXT_TOKENS, PROMPT, Scenario, ShellCommand
from ledger.agents.conform.witness import Execution, Served, Witness
from ledger.agents.harness.adapter import Adapter
from ledger.agents.harness.chat import read_reply
from ledger.agents.harness.episode import Episode, run_episode
from ledger.agents.harness.proxy import Model
from ledger.agents.harness.sandbox import Sandbox
from ledger.agents.harness.scripted import ScriptedModel
from ledger.agents.harness.trees import plain_bytes

MOST_REQUESTS = 25


def play(
    scenario: Scenario, harness: Adapter, box: Sandbox, timeout_s: float
) -> tuple[Episode, Witness]:
    script = ScenarioScript(scenario, harness)
    with ScriptedModel(script) as server:
        model = Model(name="scripted", endpoint=server.url, context_tokens=CONTEXT_TOKENS)
        episode = run_episode(
            harness, box, PROMPT, model, timeout_s=timeout_s, max_requests=MOST_REQUESTS
        )
        tokens = {
            number: _tokens(box.work / token_file(number))
            for number, action in enumerate(scenario.actions)
            if isinstance(action, ShellCommand)
        }
        reward = None
        match scenario.verifier:
            case "commands":
                reward = int(all(tokens.values()))
            case "judge":
                reward = _judged(server.url, script.judge, episode.transcript.final_text)
            case "repair":
                reward = int(bool(_tokens(box.work / "repaired.txt")))
    served = list(map(Served, script.purposes, server.exchanges))
    turns = [each.exchange for each in served if each.purpose == "turn"]
    executions = [
        Execution(call=turn.reply.tool_calls[0], exit_code=action.exit_code, tokens=tokens[number])
        for number, (action, turn) in enumerate(zip(scenario.actions, turns, strict=False))
        if isinstance(action, ShellCommand)
    ]
    return episode, Witness(
        scenario=scenario,
        shell_tool=script.shell_tool,
        mark=script.mark,
        served=served,
        executions=executions,
        reward=reward,
    )


def _tokens(path: Path) -> list[str]:
    content = plain_bytes(path) or b""
    return re.findall(r"^[0-9a-f]{16}$", content.decode("latin-1"), re.MULTILINE)


def _judged(url: str, judge: str, answer: str) -> int:
    """Asked directly, not through the proxy: the call is the verifier's, not the harness's."""
    question = {"role": "user", "content": f"Say PASS if this answer is right:\n{answer}"}
    with httpx.Client(trust_env=False, verify=False, timeout=None) as client:
        asked = client.post(
            f"{url}/chat/completions", json={"model": judge, "messages": [question]}
        )
    return int(read_reply(asked.content).text == "PASS")
