import pytest

from ledger.errors import InputError
from ledger.records.trial import key_bytes
from tests.formats.eval_files import assert_cut_file_is_located, column, format_of, write_lines
from tests.formats.reading import read


def rollout(task, index=0, reward=1.0, asks=None, **more):
    questions = asks or [f"Question {task}"]
    return {
        "responses_create_params": {
            "input": [{"role": "user", "content": question} for question in questions],
            "temperature": 0.6,
        },
        "response": {
            "id": f"resp-{questions}-{index}",
            "created_at": 1770000000.0,
            "model": "acme/small",
            "usage": {"input_tokens": 5, "output_tokens": 2, "total_tokens": 7},
        },
        "reward": reward,
        "agent_ref": {"name": "sums"},
        "_ng_task_index": task,
        "_ng_rollout_index": index,
        **more,
    }


def failure(task, **more):
    place = {"_ng_task_index": task, "_ng_rollout_index": 0}
    return {**place, "_ng_failure_class": "transport", "_ng_failure_message": "503", **more}


def read_lines(tmp_path, *lines, name="run.jsonl", **options):
    return read(write_lines(tmp_path / name, lines), "nemo-gym", **options)


def keys(trials):
    return set(map(key_bytes, trials))


def test_a_rollout(tmp_path):
    (trial,) = read_lines(tmp_path, rollout(4, index=2, reward=-1.0))
    assert trial["case_id"].startswith("sums::4::")
    assert (trial["outcome"], trial["scores"], trial["repetition"]) == ("failed", {"reward": -1}, 3)
    assert (trial["model"], trial["params"]) == ("acme/small", {"temperature": "0.6"})
    assert trial["usage"] == {"input_tokens": 5, "output_tokens": 2, "total_tokens": 7}
    assert trial["started_at"] == "2026-02-02T02:40:00Z"


@pytest.mark.parametrize(
    ("change", "mark", "outcome"),
    [
        ({"reward": 0.5}, None, "failed"),
        ({"reward": 0.5}, 0.5, "passed"),
        ({"reward": None}, None, "ungradable"),
        ({"reward": float("nan")}, None, "ungradable"),
        ({"mask_sample": True, "failure_kind": "judge_failed"}, None, "ungradable"),
        ({"evaluation_completed": False}, None, "ungradable"),
        ({"verification_skipped": True}, None, "ungradable"),
        ({"_ng_failure_class": "judge_failed", "reward": 0.0}, None, "ungradable"),
        ({"_ng_failure_class": "limit", "_ng_failure_counts_as_zero": True}, None, "failed"),
    ],
)
def test_outcome(tmp_path, change, mark, outcome):
    (trial,) = read_lines(tmp_path, {**rollout(0), **change}, pass_mark=mark)
    assert trial["outcome"] == outcome
    assert ("scores" in trial) == (outcome != "ungradable")


@pytest.mark.parametrize("numbered", [True, False])
def test_failures_come_with_the_rollouts_and_join_their_series(tmp_path, numbered):
    second, third = ({"_ng_attempt_index": n} if numbered else {} for n in (1, 2))
    broken = [failure(0), failure(0, **second), failure(1)]
    failures = write_lines(tmp_path / "run_failures.jsonl", broken)
    trials = read_lines(tmp_path, rollout(0, **third))
    assert column(trials, "outcome") == ["ungradable"] * 3 + ["passed"]
    assert column(trials, "retry") == [0, 1, 0, 2]
    assert column(trials, "model") == ["acme/small"] * 4
    assert column(trials, "case_id").count(trials[3]["case_id"]) == 3
    assert (trials[0]["failure_class"], trials[0]["message"]) == ("transport", "503")
    assert read(failures, "nemo-gym") == trials[:3]


def test_an_empty_failures_file_and_a_lone_one(tmp_path, caplog):
    (tmp_path / "run_failures.jsonl").touch()
    assert column(read_lines(tmp_path, rollout(0)), "outcome") == ["passed"]
    lone = read_lines(tmp_path, failure(0), name="lost_failures.jsonl")
    assert column(lone, "outcome") == ["ungradable"]
    assert "lost_failures.jsonl: the model is unknown" in caplog.text


def test_a_damaged_failures_file_is_named(tmp_path):
    (tmp_path / "run_failures.jsonl").write_text('{"_ng_failure_class": "tran')
    with pytest.raises(InputError, match=r"run_failures\.jsonl: line 1: not valid JSON"):
        read_lines(tmp_path, rollout(0))


def test_resuming_or_regrading_keeps_the_keys(tmp_path):
    first = read_lines(tmp_path, rollout(0))
    assert keys(first) < keys(read_lines(tmp_path, rollout(0), rollout(1)))
    assert keys(first) == keys(read_lines(tmp_path, rollout(0, reward=0.0)))


def test_two_datasets_share_neither_case_nor_part(tmp_path):
    (sums,) = read_lines(tmp_path, rollout(0))
    (other,) = read_lines(tmp_path, rollout(0, asks=["Something else"]))
    assert sums["case_id"] != other["case_id"]
    assert sums["part"] != other["part"]


def test_an_environments_random_move_does_not_split_a_task(tmp_path):
    lines = [rollout(0, index, asks=["Play.", f"You drew {index}."]) for index in (0, 1)]
    assert len(set(column(read_lines(tmp_path, *lines), "case_id"))) == 1


def test_without_indices_the_question_names_the_case(tmp_path):
    lines = [rollout(None, None, asks=[question]) for question in "aba"]
    trials = read_lines(tmp_path, *lines)
    assert column(trials, "repetition") == [1, 1, 2]
    assert trials[1]["case_id"] == read_lines(tmp_path, lines[1])[0]["case_id"]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"note": "hello"}, "expected a rollout"),
        ({**rollout(1), "_ng_rollout_index": "first"}, "_ng_rollout_index: expected a whole"),
        ({**rollout(1), "response": "text"}, "a field has the wrong type"),
    ],
)
def test_a_bad_line_is_located(tmp_path, bad, cause):
    with pytest.raises(InputError, match=f"run.jsonl: line 2: {cause}"):
        read_lines(tmp_path, rollout(0), bad)


def test_the_collectors_inputs_are_no_results(tmp_path):
    line = {name: value for name, value in rollout(0).items() if name not in ("response", "reward")}
    assert format_of(write_lines(tmp_path / "run_materialized_inputs.jsonl", [line])) is None


def test_cut_in_its_first_line(tmp_path):
    assert_cut_file_is_located(write_lines(tmp_path / "a.jsonl", [rollout(0)]), "nemo-gym")
