import json

from tests.formats.runner_samples import histories, read_text


def entry(title, **more):
    return {"fullTitle": title, "file": "/app/test/a.js", "currentRetry": 0, "err": {}, **more}


def histories_of(folder, tests, passes=(), pending=(), failures=(), counted=0):
    lists = {"tests": tests, "passes": passes, "pending": pending, "failures": failures}
    text = json.dumps({"stats": {"failures": counted}, **lists})
    return histories(read_text(folder, "mocha-json", text))


def test_outcomes_and_retries(tmp_path):
    flaky, later = entry("a", currentRetry=2, speed="fast"), entry("a")
    late, lost = entry("late", err={"message": "done twice"}), entry("")
    assert histories_of(tmp_path, [flaky, later, late, lost], [flaky, late], [later], [late]) == {
        "test/a.js::a": "failed failed passed",
        "test/a.js::a #2": "skipped",
        "test/a.js::late": "failed",
        "test/a.js::(unnamed)": "failed",
    }


def test_failures_outside_tests(tmp_path):
    hook = entry('cart "before each" hook: open for "adds"', err={"message": "no"})
    found = histories_of(tmp_path, [], failures=[hook], counted=1)
    assert found == {'test/a.js::cart "before each" hook: open': "failed"}
    assert histories_of(tmp_path, [entry("a")], [entry("a")], counted=1)["(run)"] == "failed"
