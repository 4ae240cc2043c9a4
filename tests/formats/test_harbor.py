import json

import pytest

from tests.formats.opening import trials_in, values, write

TIMEOUT = {"exception_type": "AgentTimeoutError", "exception_message": "900 s"}


def trial(number, rewards, **more):
    model = {"name": "small", "provider": "local"}
    return {
        "id": f"t{number}",
        "task_name": "sort",
        "trial_name": f"sort__{number}",
        "task_checksum": "c",
        "config": {"job_id": "j", "agent": {"kwargs": {"temperature": 0.5}}},
        "agent_info": {"name": "terminus-2", "version": "2.0", "model_info": model},
        "verifier_result": rewards and {"rewards": rewards},
        **more,
    }


@pytest.mark.parametrize(
    ("rewards", "more", "expected"),
    [
        ({"style": 0, "reward": 1}, {"exception_info": TIMEOUT}, ("passed", None)),
        ({"accuracy": 0.5}, {"exception_info": TIMEOUT}, ("failed", "AgentTimeoutError")),
        (None, {"exception_info": TIMEOUT}, ("ungradable", "AgentTimeoutError")),
        ({"reward": 0}, {"reward_valid": False}, ("ungradable", "no_score")),
    ],
)
def test_verdicts(tmp_path, rewards, more, expected):
    trials = trials_in(tmp_path, json.dumps(trial(1, rewards, **more)))
    assert values(trials, "outcome", "failure_class") == [expected]


def test_the_subject_and_the_cost_of_steps(tmp_path):
    steps = [{"agent_result": {"cost_usd": 0.25}}] * 2
    trials = trials_in(tmp_path, json.dumps(trial(1, {"reward": 1}, step_results=steps)))
    assert values(trials, "case_id", "model", "cli_version", "params", "cost_usd") == [
        ("sort", "local/small", "2.0", {"agent": "terminus-2", "temperature": "0.5"}, 0.5)
    ]


@pytest.mark.parametrize("lists_trials", [True, False])
def test_a_job_counts_each_trial_once(tmp_path, cli, lists_trials):
    trials = [trial(number, {"reward": 1}) for number in (1, 2)]
    for each in trials:
        write(tmp_path / "job" / each["trial_name"] / "result.json", json.dumps(each))
    job = {"n_total_trials": 2, "stats": {}} | ({"trial_results": trials} if lists_trials else {})
    write(tmp_path / "job/result.json", json.dumps(job))
    assert cli("import", tmp_path / "job", "--format", "json").json["appended"] == 2
