"""Rejections, and failures that say nothing about the model."""

import errno
import json
import socket
from types import SimpleNamespace

import attrs
import pytest

from ledger.agents.harness import sandbox
from ledger.agents.harness.proxy import Exchange
from ledger.agents.harness.scripted import reject
from ledger.agents.suite import fixture_runner
from ledger.agents.suite.faults import Fault, fault_of
from ledger.agents.suite.settings import Rejection
from tests.agents.suite.scripts import DONE, MEND, SOLVE, shell

ONCE = {"rejection": {"tries": 1}}
NO_CREDIT = "Your credit balance is too low to access the API."
UNPARSED = "error parsing tool call: raw='insufficient funds', err=invalid character 'i'"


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


@pytest.mark.slow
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


def error(message, **more):
    return {"error": {"message": message, **more}}


def ending(reason, **more):
    return {"choices": [{"finish_reason": reason, **more}]}


@pytest.mark.parametrize(
    ("status", "body", "action"),
    [
        (400, error(NO_CREDIT), "stop"),
        (400, error("'max_tokens' is not supported", code="unsupported_parameter"), "stop"),
        (400, error("library/tiny does not support tools"), "stop"),
        (400, [error("API key not valid. Please pass a valid API key.")], "stop"),
        (400, error("Provider returned error", metadata={"raw": NO_CREDIT}), "stop"),
        (422, {"object": "error", "message": {"detail": [{"type": "extra_forbidden"}]}}, "stop"),
        (429, error("You exceeded your current quota", type="insufficient_quota"), "stop"),
        (402, "<html>", "stop"),
        (429, error("You exceeded your current quota; see your billing details"), "retry"),
        (400, error("max_tokens is too large: the maximum context length is 8192"), "grade"),
        (400, error("Unknown parameter in the call", code="tool_use_failed"), "grade"),
        (500, error(UNPARSED), "grade"),
        (500, {"error": "XML syntax error on line 7: unexpected EOF"}, "grade"),
        (500, error("llama runner process has terminated"), "retry"),
        (200, ending("error"), "retry"),
        (200, ending("stop", **error("Provider disconnected", code=502)), "retry"),
        (200, f"data: {json.dumps(ending('error') | error(NO_CREDIT))}\n\n", "stop"),
        (200, ending("stop", error=None, message={"content": NO_CREDIT}), None),
    ],
)
def test_an_error_is_routed_by_its_words(status, body, action):
    said = (body if isinstance(body, str) else json.dumps(body)).encode()
    last = Exchange(
        path="/v1/chat/completions", request_body=b"", status=status, response_body=said
    )
    finished = SimpleNamespace(exit_code=0, timed_out=False)
    fault = fault_of(SimpleNamespace(exchanges=[last], finished=finished))
    assert (fault and fault.action(Rejection())) == action


@pytest.mark.slow
def test_an_empty_balance_stops_the_run_and_costs_it_no_trial(cli, serve, suite, trials):
    path = suite(serve([reject(400, NO_CREDIT), *SOLVE]), "m", **ONCE)
    assert "credit balance is too low" in " ".join(cli("run", path, code=3).out.split())
    assert [trial["outcome"] for trial in trials()] == ["ungradable"]
    cli("run", path)
    assert [trial["outcome"] for trial in trials()] == ["ungradable", "passed"]


@pytest.mark.slow
def test_a_reply_that_ends_in_an_error_is_ungradable(play):
    trial = play([attrs.evolve(DONE, finish_reason="error")], **ONCE)
    assert (trial["outcome"], trial["failure_class"]) == ("ungradable", "rejected")


@pytest.mark.slow
def test_a_tool_call_that_cannot_be_parsed_is_the_models_failure(play):
    trial = play([MEND, reject(500, UNPARSED)])
    assert (trial["outcome"], trial["retry"]) == ("failed", 0)
    assert trial["scores"]["tool_reliability"] == 0.5
    assert "insufficient funds" not in trial["message"]
