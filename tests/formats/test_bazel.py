import pytest

from ledger.errors import InputError
from tests.formats.runner_samples import first_of, histories, json_lines, read_text

STARTED = {"id": {"started": {}}, "started": {"uuid": "u1", "command": "test"}}


def result(label, status, cached=False, **numbers):
    details = {"status": status, "cachedLocally": cached, "testAttemptDuration": "1.5s"}
    return {"id": {"testResult": {"label": label, **numbers}}, "testResult": details}


def event(kind, label, **payload):
    return {"id": {kind: {"label": label}}, **payload}


def trials_of(folder, *events, exit="TESTS_FAILED"):
    end = {"id": {"buildFinished": {}}, "finished": {"exitCode": {"name": exit}}}
    return read_text(folder, "bazel-events", json_lines(STARTED, *events, end))


def test_attempts_runs_and_shards(tmp_path):
    trials = trials_of(
        tmp_path,
        *(result("//a:flaky", "TIMEOUT"), result("//a:flaky", "PASSED", attempt=2)),
        *(result("//a:twice", "FAILED", run=2), result("//a:twice", "PASSED", run=1)),
        *(result("@@//a:big", "PASSED", cached=True), result("@@//a:big", "MELTED", shard=2)),
        result(None, "REMOTE_FAILURE"),
    )
    assert histories(trials) == {
        "//a:flaky": "failed passed",
        "//a:twice": "passed, failed",
        "//a:big": "passed",
        "//a:big::shard 2": "failed",
        "(unnamed)": "ungradable",
    }
    big = first_of(trials, "//a:big")
    assert (big["cached"], big["run_id"], big["duration_s"]) == (True, "u1", 1.5)


def test_targets_that_never_ran(tmp_path):
    trials = trials_of(
        tmp_path,
        event("targetCompleted", "//a:lib", completed={"success": True}),
        event("targetCompleted", "//a:typo", completed={"failureDetail": {"message": "gcc"}}),
        event("testSummary", "//a:typo", aborted={"reason": "INCOMPLETE"}),
        event("targetConfigured", "//a:cycle", aborted={"reason": "ANALYSIS_FAILURE"}),
        event("testSummary", "//a:dep", testSummary={"overallStatus": "FAILED_TO_BUILD"}),
        event("testSummary", "//a:mac", aborted={"reason": "SKIPPED"}),
        event("testSummary", "//a:waiting", aborted={"reason": "INCOMPLETE"}),
    )
    assert histories(trials) == {
        **dict.fromkeys(("//a:typo", "//a:cycle", "//a:dep"), "failed"),
        "//a:mac": "skipped",
        "//a:waiting": "ungradable",
    }
    assert first_of(trials, "//a:typo")["message"] == "gcc"


def test_a_failed_build_whose_tests_pass(tmp_path):
    flaky = result("//a:t", "FAILED"), result("//a:t", "PASSED", attempt=2)
    assert histories(trials_of(tmp_path, *flaky, exit="BUILD_FAILURE"))["(run)"] == "failed"
    assert "(run)" not in histories(trials_of(tmp_path, *flaky, exit="SUCCESS"))


def test_a_cut_log_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 2: the build never ends"):
        read_text(tmp_path, "bazel-events", json_lines(STARTED, result("//a:t", "PASSED")))
