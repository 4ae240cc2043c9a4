"""Each fault of a harness trips the checks that are there for it, and no others."""

from pathlib import Path

import attrs
import pytest

from ledger.agents.conform.checks import CHECKS
from ledger.agents.conform.playback import play
from ledger.agents.conform.scenarios import SCRIPTS
from ledger.agents.conform.trial import faults
from ledger.agents.harness.command import Command
from ledger.agents.harness.sandbox import Sandbox
from ledger.rules.conform.v1.suite import SCENARIOS
from tests.agents.harness.support import AGENT, PYTHON

LOSSY = [*PYTHON, str(Path(__file__).with_name("lossy.py")), str(AGENT)]
CAUGHT = [
    ("tool_success", "renumbers_calls", "tool_identity tool_status feedback"),
    ("tool_success", "renames_tools", "tool_identity"),
    ("tool_success", "runs_twice", "tool_execution"),
    ("tool_success", "runs_nothing", "history tool_execution feedback reward"),
    ("tool_success", "withholds_output", "history feedback"),
    ("tool_success", "trims_output", "feedback"),
    ("tool_success", "forgets_history", "history"),
    ("tool_success", "drops_steps", "steps tokens"),
    ("tool_success", "offers_no_tools", "exercised"),
    ("tool_failure", "hides_failures", "tool_status"),
    ("tool_failure", "flattens_exit_codes", "tool_status"),
    ("usage_omitted", "invents_usage", "tokens"),
    ("retry_429", "changes_retries", "retries"),
    ("retry_429", "gives_up", "exercised"),
    ("retry_500", "counts_retries", "steps tokens"),
    ("model_error", "always_completes", "ending"),
    ("model_error", "loses_status", "ending"),
    ("model_error", "loses_error", "ending"),
    ("model_error", "retries_for_ever", "model_calls"),
    ("judge_verifier", "trims_answer", "ending reward"),
    ("verifier_failure", "drops_calls", "tool_identity tool_status feedback"),
    ("context_compaction", "hides_compaction", "compaction"),
    ("context_compaction", "discards_summary", "compaction"),
    ("context_compaction", "never_compacts", "compaction"),
]


def played(scenario, *harness_faults):
    with Sandbox(isolation="none") as box:
        return play(SCRIPTS[scenario], Command.find([*LOSSY, *harness_faults]), box, 60)


def failed(scenario, episode, seen):
    return " ".join(check for check, fault in faults(scenario, episode, seen).items() if fault)


@pytest.mark.parametrize(("scenario", "fault", "checks"), CAUGHT)
@pytest.mark.slow
def test_a_fault_is_caught(scenario, fault, checks):
    assert failed(scenario, *played(scenario, fault)) == checks


def test_every_scenario_has_a_script_and_every_check_can_fail():
    assert list(SCRIPTS) == list(SCENARIOS)
    assert {scenario for scenario, _, _ in CAUGHT} == SCENARIOS.keys()
    demanded = {check for each in SCENARIOS.values() for check in each.checks}
    assert {check for _, _, checks in CAUGHT for check in checks.split()} == demanded == {*CHECKS}


def test_a_reported_aside_is_no_fault():
    episode, seen = played("tool_success", "asks_for_a_title")
    assert [each.purpose for each in seen.served] == ["aside", "turn", "turn", "turn"]
    assert failed("tool_success", episode, seen) == ""


def test_losing_one_of_two_identical_retries_is_caught():
    episode, seen = played("retry_429")
    assert [each.status for each in episode.exchanges] == [200, 429, 429, 200]
    del episode.exchanges[1]
    assert failed("retry_429", episode, seen) == "model_calls"


def test_the_judge_is_no_step_of_the_harness():
    episode, seen = played("judge_verifier")
    assert ([each.purpose for each in seen.served], seen.reward) == (["turn", "judge"], 1)
    assert len(episode.exchanges) == 1
    episode.transcript.steps.append(attrs.evolve(episode.transcript.steps[0], input_tokens=202))
    assert failed("judge_verifier", episode, seen) == "steps tokens"
