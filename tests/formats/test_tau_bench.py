from tests.formats.eval_files import assert_cut_file_is_located, column, format_of, write_json
from tests.formats.reading import read

RUNNER_NAME = "tool-calling-coder-4.1-0.0_range_0--1_user-talker-llm_0304101500.json"


def result(task, reward, trial=0, policy="Be helpful."):
    traj = [{"role": "system", "content": policy}]
    return {"task_id": task, "reward": reward, "info": {}, "traj": traj, "trial": trial}


def test_domain_and_model_come_from_the_name(tmp_path):
    results = [result(0, 1.0), result(0, 0.5, trial=1)]
    airline = read(write_json(tmp_path / "coder-4-airline.json", results), "tau-bench")
    retail = read(write_json(tmp_path / "coder-4-retail.json", results), "tau-bench", pass_mark=0.5)
    assert column(airline + retail, "case_id") == ["airline::0"] * 2 + ["retail::0"] * 2
    assert column(airline + retail, "outcome") == ["passed", "failed", "passed", "passed"]
    assert column(airline, "repetition") == [1, 2]
    assert (airline[1]["model"], airline[1]["scores"]) == ("coder-4", {"reward": 0.5})


def test_the_runners_own_name_lacks_the_domain_and_its_prompt_has_it(tmp_path):
    broken = {"task_id": 1, "reward": 0.0, "info": {"error": "rate limit"}, "traj": [], "trial": 0}
    results = [broken, result(2, 1.0, policy="# Retail agent policy\nBe brief.")]
    trials = read(write_json(tmp_path / RUNNER_NAME, results), "tau-bench")
    assert column(trials, "case_id") == ["retail::1", "retail::2"]
    assert column(trials, "outcome") == ["ungradable", "passed"]
    assert (trials[0]["message"], trials[0].get("scores")) == ("rate limit", None)
    assert (trials[0]["model"], trials[0]["run_id"]) == ("coder-4.1", RUNNER_NAME[:-5])
    assert trials[0]["params"] == {
        "strategy": "tool-calling",
        "temperature": "0",
        "user": "talker-llm",
    }


def test_what_cannot_be_known_is_warned_of(tmp_path, caplog):
    (trial,) = read(write_json(tmp_path / "out.json", [result(7, 1)]), "tau-bench")
    assert trial["case_id"] == "7"
    assert "the domain is unknown" in caplog.text
    assert "the model is unknown" in caplog.text


def test_a_file_that_other_tools_have_rewritten(tmp_path):
    (trial,) = read(write_json(tmp_path / "m-retail.JSON", [result(3.0, "1", "1")]), "tau-bench")
    assert (trial["case_id"], trial["model"]) == ("retail::3", "m")
    assert (trial["repetition"], trial["outcome"]) == (2, "passed")


def test_a_table_of_rewards_is_not_claimed(tmp_path):
    table = [{"task_id": 1, "reward": 1, "info": "none"}]
    assert format_of(write_json(tmp_path / "table.json", table)) != "tau-bench"


def test_cut(tmp_path):
    path = write_json(tmp_path / "m-retail.json", [result(0, 1), result(1, 0)])
    assert_cut_file_is_located(path, "tau-bench")
