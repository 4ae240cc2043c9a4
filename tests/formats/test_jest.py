import json

import pytest

from ledger.errors import InputError
from tests.formats.runner_samples import histories, read_text


def check(name, status="passed", **more):
    return {"fullName": name, "status": status, "failureMessages": [], **more}


def file(*tests, name="/ci/src/a.js", **more):
    return {"name": name, "startTime": 1772366400500, "assertionResults": tests, **more}


def read(folder, *files, **more):
    report = {"numTotalTestSuites": len(files), "testResults": files, **more}
    return read_text(folder, "jest-json", json.dumps(report))


def test_fields(tmp_path):
    test = check("boils", "failed", duration=1500, failureMessages=["\x1b[31mcold\x1b[0m"])
    assert read(tmp_path, file(test, status="failed")) == [
        {
            "case_id": "src/a.js::boils",
            "outcome": "failed",
            "started_at": "2026-03-01T12:00:00.500000Z",
            "duration_s": 1.5,
            "message": "cold",
            "labels": {"file": "src/a.js"},
        }
    ]


@pytest.mark.parametrize(
    ("test", "history"),
    [
        (check("x", "todo"), "skipped"),
        (check("x", "pending", invocations=0), "skipped"),
        (check("x", invocations=3), "failed failed passed"),
        (check("x", invocations="2"), "failed passed"),
        (check("x", "failed", invocations=1, failureMessages=["a", "a"]), "failed"),
        (check("x", failureMessages=["a", "b"]), "failed failed passed"),
        (check("x", "failed", failureMessages=["a", "b"]), "failed"),
        (check("x", "failed", failureMessages=["a", "b", "a", "b"]), "failed failed"),
    ],
)
def test_attempts(tmp_path, test, history):
    assert histories(read(tmp_path, file(test))) == {"src/a.js::x": history}


def test_a_repeated_name_is_its_own_case(tmp_path):
    trials = read(tmp_path, file(check("row"), check("row", "failed")))
    assert histories(trials) == {"src/a.js::row": "passed", "src/a.js::row #2": "failed"}


def test_ids_do_not_depend_on_the_order_of_files(tmp_path):
    web = file(check("x"), name="/ci/web/src/a.js")
    api = file(check("x", "failed"), name="/ci/api/src/a.js")
    expected = {"web/src/a.js::x": "passed", "api/src/a.js::x": "failed"}
    assert histories(read(tmp_path, web, api)) == histories(read(tmp_path, api, web)) == expected


@pytest.mark.parametrize("tests", [[], [check("x")], [check("x", "failed")]])
def test_a_failure_outside_tests_is_a_trial_of_the_file(tmp_path, tests):
    message = "  ● Test suite failed to run\n\n    no module"
    last = read(tmp_path, file(*tests, status="failed", message=message))[len(tests)]
    assert (last["case_id"], last["outcome"], last["message"]) == (
        "src/a.js",
        "failed",
        "no module",
    )


def test_an_interrupted_run_is_mentioned(tmp_path, caplog):
    read(tmp_path, file(check("x")), wasInterrupted=True)
    assert "interrupted" in caplog.text


def test_a_bad_value_is_located(tmp_path):
    with pytest.raises(InputError, match=r"assertionResults\[1\]: expected 0 to"):
        read(tmp_path, file(check("good"), check("x", invocations=10**9)))
