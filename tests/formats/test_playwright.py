import json

import pytest

from tests.formats.runner_samples import histories, read_text


def run(*statuses, project="", expected="passed"):
    results = [{"status": status, "retry": n, "duration": -1} for n, status in enumerate(statuses)]
    return {"projectName": project, "expectedStatus": expected, "results": results}


def spec(*tests, line=1):
    return {"title": "pays", "file": "helper.ts", "line": line, "tests": tests}


def read(folder, *specs, errors=()):
    suite = {"title": "e\\a.ts", "file": "e\\a.ts", "suites": [{"title": "cart", "specs": specs}]}
    report = {"config": {"rootDir": "C:/ci/web"}, "suites": [suite], "errors": errors}
    return read_text(folder, "playwright-json", json.dumps(report))


@pytest.mark.parametrize(
    ("test", "history"),
    [
        (run("timedOut", "failed", "passed"), "failed failed passed"),
        (run("failed", expected="failed"), "passed"),
        (run("passed", expected="failed"), "failed"),
        (run("timedOut", expected="failed"), "failed"),
        (run("skipped", "passed"), "skipped passed"),
        (run("interrupted"), "ungradable"),
        (run("Passed"), "passed"),
        (run(), "skipped"),
    ],
)
def test_outcomes(tmp_path, test, history):
    assert histories(read(tmp_path, spec(test))) == {"e/a.ts::cart::pays": history}


def test_fields(tmp_path):
    test = run("timedOut", project="webkit")
    test["results"][0] |= {
        "duration": 250,
        "startTime": "2026-03-01T12:00:00.000Z",
        "errors": [{"message": "too slow"}],
    }
    assert read(tmp_path, spec(test)) == [
        {
            "case_id": "e/a.ts::cart::pays::[webkit]",
            "outcome": "failed",
            "started_at": "2026-03-01T12:00:00Z",
            "duration_s": 0.25,
            "failure_class": "timeout",
            "message": "too slow",
            "labels": {"file": "e/a.ts"},
        }
    ]


def test_one_test_again_is_a_repetition_and_a_namesake_is_another_case(tmp_path):
    trials = read(
        tmp_path, spec(run("failed", "passed")), spec(run("passed")), spec(run("failed"), line=9)
    )
    assert histories(trials) == {
        "e/a.ts::cart::pays": "failed passed, passed",
        "e/a.ts::cart::pays #2": "failed",
    }


def test_errors_outside_tests_are_kept(tmp_path):
    notice = {"message": "Testing stopped early after 1 maximum allowed failures."}
    errors = [{"message": "bad", "location": {"file": "C:\\ci\\web\\e\\b.ts"}}, notice]
    assert histories(read(tmp_path, errors=errors)) == {"e/b.ts": "failed", "(run)": "ungradable"}
