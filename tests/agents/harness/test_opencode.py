import attrs
import pytest

from ledger.agents.harness.chat import message_text, messages
from ledger.agents.harness.episode import run_episode
from ledger.agents.harness.opencode import OpenCode
from ledger.agents.harness.proxy import Model
from ledger.agents.harness.sandbox import Sandbox
from ledger.agents.harness.scripted import ScriptedModel, call, reject, say
from ledger.errors import InputError
from tests.agents.harness.support import usable
from tests.support import installed


@pytest.mark.programs
def test_real_tool_errors_and_a_cut_stream_are_not_taken_for_success():
    harness = OpenCode.find(installed("opencode"), settings={"agent": {"build": {"prompt": "Hi."}}})
    turns = [
        call("grep", pattern="needle"),
        call("edit", filePath="file", oldString="absent", newString="x"),
        call("no_such_tool"),
        attrs.evolve(say("It is fi"), cut=True),
    ]
    prompt = '--help is "not" an option.\n$HOME'
    with ScriptedModel(turns) as server, Sandbox(isolation=usable("bubblewrap")) as box:
        box.plant(box.work / "file", "a needle\n")
        model = Model(name="org/m:1b", endpoint=server.url)
        episode = run_episode(harness, box, prompt, model, timeout_s=300)
    said, first = episode.transcript, episode.exchanges[0].request
    assert (episode.finished.exit_code, said.ending, episode.exchanges[-1].cut) == (0, "cut", True)
    assert [each.status for each in said.tool_calls] == ["completed", "error", "error"]
    assert "a needle" in said.tool_calls[0].output
    system, user = map(message_text, messages(first))
    assert (first["model"], system[:3], user) == ("org/m:1b", "Hi.", prompt)


@pytest.mark.programs
def test_recovering_from_a_full_context_is_completing_despite_the_exit_status():
    overflow = reject(400, "This model's maximum context length is 32768 tokens.")
    turns = [call("grep", pattern="x"), overflow, say("A summary."), say("Done.")]
    with ScriptedModel(turns) as server, Sandbox(isolation="none") as box:
        harness, model = OpenCode.find(installed("opencode")), Model(name="m", endpoint=server.url)
        episode = run_episode(harness, box, "Fix it.", model, timeout_s=300)
    said = episode.transcript
    assert (episode.finished.exit_code, said.ending, said.final_text) == (1, "completed", "Done.")
    assert [step.compaction for step in said.steps] == [False, True, False]
    assert len(said.recovered_from) == 1


@pytest.mark.programs
def test_the_launcher_of_npm_leads_to_the_program():
    launcher = installed("opencode") / "node_modules" / ".bin" / "opencode"
    assert OpenCode.find(launcher) == OpenCode.find(installed("opencode"))


def test_a_program_that_is_not_opencode_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="no such program"):
        OpenCode.find(tmp_path)
    with pytest.raises(InputError, match="does not tell its version"):
        OpenCode.find("false").version()


@pytest.mark.parametrize(
    ("reason", "ending"), [("stop", "completed"), ("tool-calls", "stopped"), ("unknown", "cut")]
)
def test_the_last_step_tells_the_ending(tmp_path, reason, ending):
    tokens = {"total": 15, "input": 1, "output": 2, "reasoning": 4, "cache": {"read": 8}}
    finish = {"type": "step_finish", "part": {"reason": reason, "tokens": tokens}}
    harness = OpenCode(program=tmp_path)
    said = harness.read([{"type": "step_start"}, finish])
    assert (said.ending, said.tokens) == (ending, {"input_tokens": 9, "output_tokens": 6})
    assert harness.read([finish, {"type": "step_start"}]).ending == "crashed"
