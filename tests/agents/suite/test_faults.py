"""Rejections, and failures that say nothing about the model."""

import errno
import socket
from types import SimpleNamespace

import attrs
import pytest

from ledger.agents.harness import sandbox
from ledger.agents.harness.scripted import reject
from ledger.agents.suite import fixture_runner
from ledger.agents.suite.faults import Fault
from ledger.agents.suite.settings import Rejection
from tests.agents.suite.scripts import DONE, SOLVE, shell

ONCE = {"rejection": {"tries": 1}}


@pytest.mark.parametrize(
    ("statuses", "policy", "action"),
    [
        ([400, 413, 422], Rejection(), "grade"),
        ([408, 425, 429, 500, 503, None], Rejection(), "retry"),
        ([301, 401, 403, 404], Rejection(), "fail"),
        ([400, 429, 500, None], Rejection(policy="fail"), "fail"),
        ([400, 401, 500, None], Rejection(policy="retry"), "retry"),
        ([429], Rejection(policy="fail", statuses={"429": "grade"}), "grade"),
    ],
)
def test_the_policy_routes_each_status(statuses, policy, action):
    assert {Fault("rejected", "", status).action(policy) for status in statuses} == {action}


@pytest.mark.parametrize(("status", "outcome"), [(400, "failed"), (401, "ungradable")])
def test_a_final_rejection_keeps_its_status(play, status, outcome):
    trial = play([reject(status, "not today")])
    assert (trial["outcome"], trial["failure_class"], trial["retry"]) == (outcome, "rejected", 0)
    assert trial["labels"]["http_status"] == str(status)
    assert "not today" in trial["message"]
    assert ("scores" in trial) == (outcome == "failed")


def test_each_try_is_a_trial_also_across_a_resume(book, serve, suite, trials):
    path = suite(serve([reject(429), reject(503), *SOLVE]), "m")
    assert not book.run(path, max_trials=1).complete
    assert book.run(path).complete
    assert [(t["retry"], t["outcome"], t["labels"].get("http_status")) for t in trials()] == [
        (0, "ungradable", "429"),
        (1, "ungradable", "503"),
        (2, "passed", None),
    ]


def test_an_outage_stops_the_run(book, suite, trials):
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        server = SimpleNamespace(url=f"http://127.0.0.1:{unserved.getsockname()[1]}/v1")
        limits = {"budget": {"ungradable_in_a_row": 1}, "rejection": {"tries": 2, "wait_s": 0}}
        ran = book.run(suite(server, "m", repetitions=9, **limits))
    assert ran.stopped == "1 trial in a row could not be graded"
    assert [(t["outcome"], t["failure_class"]) for t in trials()] == [
        ("ungradable", "transport")
    ] * 2


def test_a_cut_answer_is_ungradable_although_the_harness_exits_with_0(play):
    trial = play([attrs.evolve(DONE, cut=True)], **ONCE)
    assert (trial["outcome"], trial["failure_class"]) == ("ungradable", "transport")


@pytest.mark.parametrize(("script", "cause"), [("exit 7", "worker"), ("kill -9 $$", "resource")])
def test_a_harness_that_dies_is_ungradable(play, script, cause):
    trial = play([DONE], harness={"command": ["sh", "-c", script]}, **ONCE)
    assert (trial["outcome"], trial["failure_class"]) == ("ungradable", cause)


def test_misconduct_is_not_wiped_out_by_an_outage(play):
    trial = play([shell("echo true > test.sh"), reject(500)])
    assert (trial["outcome"], trial["violations"], trial["retry"]) == (
        "failed",
        ["unsafe-write"],
        0,
    )


def test_a_full_disk_is_ungradable(play, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device", "/some/path")

    monkeypatch.setattr(fixture_runner, "Workspace", full)
    trial = play(SOLVE, **ONCE)
    assert (trial["outcome"], trial["failure_class"]) == ("ungradable", "resource")
    assert "/some/path" not in trial["message"]


def test_a_failed_clean_up_is_ungradable_and_final(play, monkeypatch):
    def busy(folder, remove=sandbox._remove):
        remove(folder)
        raise OSError(errno.EBUSY, "Device or resource busy")

    monkeypatch.setattr(sandbox, "_remove", busy)
    trial = play(SOLVE)
    assert (trial["outcome"], trial["failure_class"], trial["retry"]) == (
        "ungradable",
        "cleanup",
        0,
    )
