import pytest

from ledger.errors import InputError
from tests.formats.runner_samples import histories, json_lines, read_text


def event(action, test=None, output=None, **more):
    fields = {"Action": action, "Package": "p", "Test": test, "Output": output, **more}
    return json_lines({name: value for name, value in fields.items() if value is not None})


def ran(test, verdict):
    return event("run", test) + event(verdict, test)


def package(verdict, *events):
    return event("start") + "".join(events) + event(verdict)


def read(folder, *parts):
    return read_text(folder, "go-test-json", "".join(parts))


def test_interleaved_tests_keep_their_own_fields(tmp_path):
    log = package(
        "fail",
        event("run", "TestA", Time="2026-03-01T13:00:00.123456789+01:00"),
        event("run", "TestB"),
        event("output", "TestA", "=== RUN   TestA\n"),
        event("output", "TestB", "chatter\n"),
        event("output", "TestA", "    a_test.go:5: cold\n"),
        event("pass", "TestB"),
        event("fail", "TestA", Elapsed=0.25),
    )
    assert read(tmp_path, log) == [
        {
            "case_id": "p::TestA",
            "outcome": "failed",
            "started_at": "2026-03-01T12:00:00.123456Z",
            "duration_s": 0.25,
            "message": "a_test.go:5: cold",
        },
        {"case_id": "p::TestB", "outcome": "passed"},
    ]


def test_count_repeats_and_a_later_run_retries(tmp_path):
    first = package("fail", *[ran("TestA", "fail"), ran("TestB", "pass")] * 2)
    again = package("pass", ran("TestA", "pass"), ran("TestB", "pass"))
    assert histories(read(tmp_path, first, again)) == {
        "p::TestA": "failed, failed passed",
        "p::TestB": "passed, passed, passed",
    }


@pytest.mark.parametrize("ending", [event("fail"), ""])
def test_a_panic_fails_the_running_test_and_not_the_waiting_one(tmp_path, ending):
    waiting = event("run", "TestA") + event("pause", "TestA")
    panic = event("run", "TestB") + event("output", "TestB", "panic: full\n")
    trials = read(tmp_path, waiting, panic, ending)
    assert histories(trials) == {"p::TestA": "ungradable", "p::TestB": "failed"}
    assert (trials[1]["failure_class"], trials[1]["message"]) == ("panic", "panic: full")


def test_noise_is_passed_over_but_an_old_build_failure_is_not(tmp_path):
    noise = 'go: downloading x v1\n{"level": "info"}\n{1 2}\n'
    failure = "q.go:3: undefined: y\nFAIL\tq [build failed]\n"
    trials = read(tmp_path, noise, package("pass", "warning: ", ran("TestA", "pass")), failure)
    assert histories(trials) == {"p::TestA": "passed", "q": "failed"}
    assert "undefined: y" in trials[1]["message"]


def test_a_package_that_fails_after_its_tests_pass_is_a_trial(tmp_path):
    trials = read(tmp_path, package("fail", ran("TestA", "pass"), event("output", None, "leak\n")))
    assert histories(trials) == {"p::TestA": "passed", "p": "failed"}
    assert trials[1]["message"] == "leak"


def test_benchmarks_and_empty_packages_are_no_trials(tmp_path):
    assert read(tmp_path, package("pass", event("run", "BenchmarkA")), package("skip")) == []


def test_a_replay_from_the_cache_is_marked(tmp_path):
    log = package("pass", ran("TestA", "pass"), event("output", None, "ok  \tp\t(cached)\n"))
    assert read(tmp_path, log)[0]["cached"] is True


def test_a_package_that_never_ends_is_a_cut_log(tmp_path):
    with pytest.raises(InputError, match="line 3: package p never ends"):
        read(tmp_path, event("start"), ran("TestA", "pass"))


def test_an_unknown_action_is_mentioned_once(tmp_path, caplog):
    trials = read(tmp_path, package("pass", ran("TestA", "pass"), event("novel", "TestA") * 2))
    assert histories(trials) == {"p::TestA": "passed"}
    assert caplog.messages == ["report: line 4: the unknown action 'novel' is passed over"]
