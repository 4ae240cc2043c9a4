import json

import pytest

from tests.formats.runner_samples import histories, read_text


def read(folder, *tests, environment=None, **more):
    results = {"tool": {"name": "any"}, "tests": tests, "environment": environment}
    return read_text(folder, "ctrf", json.dumps({"results": results, **more}))


def numbered(*statuses):
    return [{"attempt": number, "status": status} for number, status in enumerate(statuses, 1)]


@pytest.mark.parametrize(
    ("status", "retries", "listed", "history"),
    [
        ("pending", 0, None, "skipped"),
        ("other", None, None, "ungradable"),
        ("passed", 2, None, "failed failed passed"),
        ("passed", 2, numbered("failed", "failed"), "failed failed passed"),
        ("passed", 2, numbered("failed", "failed", "passed"), "failed failed passed"),
        ("passed", 2, numbered("failed", "passed"), "failed failed passed"),
        ("passed", None, numbered("failed", "passed"), "failed passed"),
        ("failed", 1, numbered("failed"), "failed failed"),
        ("failed", 1, numbered("failed", "failed"), "failed failed"),
        ("passed", 1, [{"status": "passed"}], "passed passed"),
    ],
)
def test_attempts(tmp_path, status, retries, listed, history):
    test = {"name": "x", "status": status, "retries": retries, "retryAttempts": listed}
    assert histories(read(tmp_path, test)) == {"x": history}


@pytest.mark.parametrize(
    "spelling",
    [
        {"suite": ["cart", "tax"], "start": 1772366400000, "filePath": "e2e/a.ts"},
        {"suite": "cart > tax", "start": 1772366400, "filePath": "C:\\ci\\e2e\\a.ts"},
    ],
)
def test_fields(tmp_path, spelling):
    test = {"name": "adds", "status": "failed", "duration": 20, "message": "off", **spelling}
    environment = {"commit": "abc123", "branchName": "main"}
    assert read(tmp_path, test, environment=environment, runId="r1") == [
        {
            "case_id": "e2e/a.ts::cart::tax::adds",
            "outcome": "failed",
            "run_id": "r1",
            "commit_sha": "abc123",
            "branch": "main",
            "started_at": "2026-03-01T12:00:00Z",
            "duration_s": 0.02,
            "message": "off",
            "labels": {"file": "e2e/a.ts"},
        }
    ]


def test_a_repeated_name_is_its_own_case(tmp_path):
    tests = [{"name": "x", "status": "passed", "filePath": path} for path in ("a", "b", "a")]
    assert list(histories(read(tmp_path, *tests))) == ["a::x", "b::x", "a::x #2"]


@pytest.mark.parametrize(("duration", "seconds"), [("250", 0.25), (-1, None), (float("nan"), None)])
def test_odd_durations(tmp_path, duration, seconds):
    [trial] = read(tmp_path, {"name": "x", "status": "passed", "duration": duration})
    assert trial.get("duration_s") == seconds
