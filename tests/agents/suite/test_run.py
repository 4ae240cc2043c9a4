"""The loop: order, budgets, resuming, and cascades."""

import hashlib
import os
import subprocess
import threading

import attrs
import pytest

from ledger import InputError
from ledger.agents.harness.chat import messages
from ledger.agents.harness.scripted import reject
from tests.agents.suite.scripts import (
    CLAIM,
    DONE,
    IDLE,
    MEND,
    SOLVE,
    VALIDATE,
    answer,
    by_model,
    shell,
)
from tests.commands import LEDGER


def order(rows):
    return " ".join(f"{row['candidate']}:{row['case_id'][0]}{row['repetition']}" for row in rows)


def test_a_plan_interleaves_and_writes_nothing(cli, serve, suite, store):
    server = serve(IDLE)
    path = suite(server, "a", "b", fixtures=["cases/*"], repetitions=2)
    planned = cli("run", path, "--plan", "--format", "json").json
    assert order(planned["trials"]) == "a:o1 b:o1 b:t1 a:t1 a:o2 b:o2 b:t2 a:t2"
    assert "8 trials to go" in cli("run", path, "--plan").out
    path = suite(server, "a", "b", "c", repetitions=2, order="by-candidate")
    narrowed = ("--candidate", "a", "--candidate", "c", "--format", "json")
    assert order(cli("run", path, "--plan", *narrowed).json["trials"]) == "a:t1 a:t2 c:t1 c:t2"
    assert not store.exists()
    assert not server.exchanges


def test_candidates_are_asked_alike_and_a_second_call_repeats_nothing(cli, serve, suite):
    server = serve(IDLE)
    path = suite(server, "a", "b")
    first = cli("run", path, "--max-trials", "1", code=3)
    assert "Stopped early" in first.out
    assert "a on typo #1: failed (no-answer)" in first.err
    assert "Stored 1 new trial " in cli("run", path).out
    assert "complete already" in cli("run", path).out
    one, other = (each.request | {"model": None} for each in server.exchanges)
    assert one == other


@pytest.mark.slow
def test_a_kill_neither_repeats_nor_loses_a_trial(book, serve, suite, trials, store, tmp_path):
    in_second_trial, killed = threading.Event(), threading.Event()

    def script(request):
        if len(server.exchanges) == 1:
            in_second_trial.set()
            killed.wait()
        return DONE

    server = serve(script)
    path = suite(server, "m", repetitions=3)
    command = [LEDGER, "run", path, "--store", store]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as runner:
        try:
            assert in_second_trial.wait(120)
            with pytest.raises(InputError, match="another process"):
                book.run(path)
        finally:
            runner.kill()
            killed.set()
    [survivor] = trials()
    assert book.run(path).appended == 2
    assert [each["repetition"] for each in trials()] == [1, 2, 3]
    assert trials()[0] == survivor
    assert book.verify().ok


@pytest.mark.slow
def test_termination_leaves_no_sandbox(serve, suite, store, tmp_path):
    asked = threading.Event()

    def script(_):
        asked.set()
        return shell("sleep 600")

    (scratch := tmp_path / "scratch").mkdir()
    command = [LEDGER, "run", suite(serve(script), "m"), "--store", store]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}) as runner:
        try:
            assert asked.wait(120)
            assert list(scratch.iterdir())
        finally:
            runner.terminate()
    assert (runner.returncode, list(scratch.iterdir())) == (130, [])


def test_a_run_that_graded_nothing_is_too_little_evidence(cli, serve, suite):
    assert "ungradable (rejected)" in cli("run", suite(serve([reject(404)]), "m"), code=3).err


@pytest.mark.slow
def test_only_what_changed_or_was_retracted_runs_again(book, serve, suite, trials):
    path = suite(serve(IDLE), "m", fixtures=["cases/*"])
    book.run(path)
    outage, typo = trials()
    (path.parent / "cases/typo/oracle/expected.txt").write_text("43\n")
    assert book.run(path).appended == 1
    assert trials()[-1]["series_identity"] != typo["series_identity"]
    book.retract(outage["id"], reason="The server was misconfigured")
    assert book.run(path).appended == 1
    assert (trials()[-1]["case_id"], trials()[-1]["attempt"]) == ("outage", 2)
    assert book.run(path).appended == 0
    assert not book.run(path, run_id="again", plan=True).complete


def test_the_harness_record_holds_its_project_and_lock_files(book, serve, suite, trials):
    path = suite(serve(IDLE), "m")
    (path.parent / "pyproject.toml").write_text("[project]\n")
    for lock in ("one", "two", "one"):
        (path.parent / "uv.lock").write_text(lock)
        book.run(path)
    assert [each["harness_version"] for each in trials()] == ["1", "2"]
    files = book.get(trials()[1]["harness"])["files"]
    assert sorted(files) == ["harness.json", "pyproject.toml", "uv.lock"]
    assert book.get(files["uv.lock"]["blob"])["sha256"] == hashlib.sha256(b"two").hexdigest()


def priced(server):
    prices = {"input": 5000, "output": 10000}
    return [{"model": "m", "endpoint": server.url, "usd_per_million_tokens": prices}]


def test_the_cost_budget_covers_the_whole_run(book, serve, suite, trials):
    server = serve(IDLE)
    path = suite(server, candidate=priced(server), repetitions=9, budget={"cost_usd": 1})
    assert book.run(path).stopped == "the run has cost $1.20, of a budget of $1.00"
    assert book.run(path).appended == 0
    assert [each["cost_usd"] for each in trials()] == [0.6, 0.6]


def test_a_cost_that_cannot_be_known_stops_a_budgeted_run(book, serve, suite, trials):
    server = serve([attrs.evolve(DONE, tokens=None)])
    path = suite(server, candidate=priced(server), repetitions=9, budget={"cost_usd": 1})
    assert "reports no tokens" in book.run(path).stopped
    [trial] = trials()
    assert "cost_usd" not in trial
    assert "input_tokens" not in trial["usage"]


def test_no_trial_starts_once_the_time_budget_is_spent(book, serve, suite):
    ran = book.run(suite(serve(IDLE), "m", budget={"time_s": 1e-9}))
    assert (ran.appended, ran.stopped) == (0, "the budget of 1e-09 s is spent")


@pytest.mark.slow
def test_a_cascade_hands_its_work_on(book, serve, suite, trials):
    unsure = [MEND, answer("typo", "failed", confidence=0.3), DONE]
    finish = [shell("cat previous-answer.json; git diff"), VALIDATE, CLAIM, DONE]
    server = serve(by_model(small=unsure, large=finish))
    cascade = [{"stages": ["small", "large"], "escalate_if": "scores.confidence < 0.8"}]
    book.run(suite(server, "small", "large", cascade=cascade), candidates=["small -> large"])
    [trial] = trials()
    assert (trial["model"], trial["outcome"]) == ("small -> large", "passed")
    assert trial["labels"]["stage"] == "large"
    assert (trial["usage"]["stages"], trial["usage"]["model_calls"]) == (2, 7)
    handed = messages(server.exchanges[-1].request, "tool")[0]["content"]
    assert '"confidence":0.3' in handed
    assert "+42" in handed


def test_a_cascade_ends_at_the_stage_that_suffices(book, serve, suite, trials):
    server = serve(by_model(small=SOLVE))
    cascade = [{"name": "both", "stages": ["small", "large"]}]
    book.run(suite(server, "small", "large", cascade=cascade), candidates=["both"])
    assert (trials()[0]["outcome"], trials()[0]["usage"]["stages"]) == ("passed", 1)
