import json

import pytest

from tests.formats.opening import trials_at, values, write

VERDICTS = {"a": (True, "agent_timeout"), "b": (False, "unset"), "c": (None, "parse_error")}


def write_run(folder, attempts):
    trials = [
        {
            "id": f"{task}{attempt}",
            "trial_name": f"{task}.{attempt}-of-{attempts}.v1.2",
            "task_id": task,
            "is_resolved": resolved,
            "failure_mode": mode,
            "trial_started_at": "2026-03-01T12:00:00+00:00",
            "trial_ended_at": "2026-03-01T12:01:30+00:00",
        }
        for attempt in range(1, attempts + 1)
        for task, (resolved, mode) in VERDICTS.items()
    ]
    for trial in trials:
        write(folder / trial["task_id"] / trial["trial_name"] / "results.json", json.dumps(trial))
    lists = {"resolved_ids": ["a"] * attempts, "unresolved_ids": ["b", "c"] * attempts}
    write(folder / "run_metadata.json", '{"agent_name": "terminus", "model_name": "small"}')
    return write(folder / "results.json", json.dumps({"id": "r", "results": trials, **lists}))


def test_trials(tmp_path):
    trials = trials_at(tmp_path, write_run(tmp_path / "run", 2))
    assert values(trials, "case_id", "outcome", "failure_class", "repetition")[2:5] == [
        ("c", "ungradable", "parse_error", 1),
        ("a", "passed", None, 2),
        ("b", "failed", None, 2),
    ]
    shared = values(trials, "model", "params", "run_id", "duration_s")
    assert shared == [("small", {"agent": "terminus"}, "v1.2", 90)] * 6


@pytest.mark.parametrize(
    ("attempts", "flags", "formats"),
    [
        (2, [], {"terminal-bench"}),
        (1, [], {"swe-bench"}),
        (1, ["--from", "terminal-bench"], {"terminal-bench"}),
    ],
)
def test_a_folder_counts_each_trial_once(tmp_path, cli, attempts, flags, formats):
    write_run(tmp_path / "run", attempts)
    imported = cli("import", tmp_path / "run", *flags, "--format", "json").json
    assert imported["appended"] == 3 * attempts
    assert {file["format"] for file in imported["files"]} == formats


def test_a_first_trial_without_its_task_loses_no_run(tmp_path):
    trial = {"trial_name": "a.1-of-1.r", "is_resolved": True, "failure_mode": "unset"}
    path = write(tmp_path / "results.json", json.dumps({"results": [trial]}))
    assert values(trials_at(tmp_path, path), "case_id", "outcome") == [("a.1-of-1.r", "passed")]
