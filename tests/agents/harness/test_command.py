import json
import sys
from pathlib import Path

import pytest

from ledger.agents.harness.command import Command
from ledger.agents.harness.episode import run_episode
from ledger.agents.harness.proxy import Model
from ledger.agents.harness.sandbox import Sandbox
from ledger.agents.harness.scripted import ScriptedModel, call, say
from ledger.agents.harness.transcript import Step
from ledger.errors import InputError
from tests.agents.harness.support import AGENT, EACH_ISOLATION, PYTHON, usable

DONE = '{"type": "end", "status": "completed"}'


def episode_of(argv, turns=(), isolation="none", timeout_s=60, **settings):
    with ScriptedModel(turns) as server, Sandbox(isolation=usable(isolation)) as box:
        model = Model(name="m", endpoint=server.url, api_key="made-up-key")
        harness = Command.find([str(word) for word in argv])
        return run_episode(harness, box, "Fix “it”.", model, timeout_s=timeout_s, **settings)


@pytest.mark.parametrize("isolation", EACH_ISOLATION)
def test_an_agent_works_without_the_key(isolation):
    turns = [call("bash", command="env; exit 3"), call("edit"), say("Done.")]
    episode = episode_of([*PYTHON, AGENT], turns, isolation)
    said = episode.transcript
    assert (said.ending, said.final_text) == ("completed", "Done.")
    assert [(c.status, c.exit_code) for c in said.tool_calls] == [("failed", 3), ("error", None)]
    assert said.tokens == {"input_tokens": 300, "output_tokens": 30}
    assert "OPENAI_API_KEY=unused" in said.tool_calls[0].output
    assert b"made-up-key" not in episode.stdout
    assert episode.exchanges[0].request["messages"][0]["content"] == "Fix “it”."


def test_a_loop_ends_at_the_limit_of_requests():
    episode = episode_of([*PYTHON, AGENT], [call("bash", command=":")], max_requests=3)
    assert [each.refused for each in episode.exchanges] == [None, None, None, "limit"]
    assert (episode.transcript.ending, episode.transcript.http_status) == ("error", 400)


@pytest.mark.parametrize(
    ("script", "ending", "error"),
    [
        (f"echo '{DONE}'", "completed", ""),
        (f"echo '{DONE}'; echo oops >&2; exit 4", "crashed", "exit status 4: oops"),
        ("true", "crashed", "exit status 0"),
    ],
)
def test_completing_takes_both_the_event_and_the_exit_status(script, ending, error):
    said = episode_of(["sh", "-c", script]).transcript
    assert (said.ending, said.error) == (ending, error)


def test_the_time_limit_overrules_the_harness():
    episode = episode_of(["sh", "-c", f"echo '{DONE}'; sleep 99"], timeout_s=0.2)
    assert episode.transcript.ending == "timed_out"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_noise_is_counted_and_what_is_malformed_is_unknown(encoding):
    step = {"type": "model_call", "input_tokens": 5, "output_tokens": -1}
    lines = [json.dumps(step), "", "Starting…", "[1]", '{"type": "end", "status": []}', DONE]
    Path("events").write_bytes("\r\n".join(lines).encode(encoding))
    said = episode_of(["cat", "events"]).transcript
    assert (said.ending, said.unreadable_lines) == ("completed", 3)
    assert said.steps == [Step(input_tokens=5, output_tokens=None)]
    assert said.tokens == {"input_tokens": 5}


def test_the_version_follows_the_files_and_words_but_not_their_place(tmp_path):
    def version(folder, text, *more):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "agent.sh").write_text(text)
        return Command.find(["sh", "agent.sh", *more], folder=tmp_path / folder).version()

    assert version("a", "one") == version("b", "one")
    assert len({version("a", "one"), version("a", "two"), version("a", "one", "x" * 5000)}) == 3


@pytest.mark.parametrize("isolation", EACH_ISOLATION)
def test_a_script_brings_its_interpreter_and_a_shim_is_seen_through(isolation):
    code = f"import attrs; print({DONE!r})"
    for name, text in {
        "agent": f"#!{sys.executable}\n{code}",
        "python3": f'#!/bin/sh\nexec {sys.executable} "$@"',
    }.items():
        Path(name).write_text(text)
        Path(name).chmod(0o755)
    assert episode_of(["./agent"], isolation=isolation).transcript.ending == "completed"
    assert Command.find(["./python3"]).argv == [sys.executable]


@pytest.mark.parametrize("argv", [[], ["no-such-program"], ["./absent"]])
def test_a_command_that_cannot_start_is_bad_input(argv):
    with pytest.raises(InputError, match=r"expected a program|no such program"):
        Command.find(argv)
