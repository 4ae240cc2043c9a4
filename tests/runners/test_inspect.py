"""Real Inspect, with its mock model."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from unittest.mock import ANY

import pytest

from ledger.records.trial import key_bytes, result_bytes
from tests.formats.reading import outcomes, read
from tests.support import unavailable

pytestmark = pytest.mark.programs

TASKS = """
import os

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import includes, match
from inspect_ai.solver import solver


def say_paris(*request):
    output = ModelOutput.from_content("mockllm", "Paris, I think")
    # Without a usage, the mock downloads a tokeniser to count with.
    output.usage = ModelUsage(input_tokens=7, output_tokens=3, total_tokens=10)
    return output


@solver
def ask(cache=False):
    async def solve(state, generate):
        if state.sample_id == "peru" and os.environ.get("OUTAGE"):
            raise ConnectionError("the provider is down")
        get_model().api.outputs = say_paris
        return await generate(state, cache=cache)

    return solve


def samples(**targets):
    return [Sample(id=id, input=f"Capital of {id}?", target=city) for id, city in targets.items()]


@task
def capitals(region="all"):
    dataset = samples(france="Paris", spain="Madrid", peru="Lima")
    return Task(dataset, solver=ask(), scorer=[includes(), match()])


@task
def replayed():
    return Task(samples(france="Paris"), solver=[ask(cache=True)], scorer=includes())


@task
def limited():
    return Task(samples(france="Lyon"), solver=ask(), scorer=includes(), token_limit=5)
"""
MOCK = ("--model", "mockllm/model")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inspect")
    (folder / "tasks.py").write_text(TASKS)
    return folder


@pytest.fixture(scope="module")
def inspect(folder):
    runners = os.environ.get("LEDGER_TEST_PROGRAMS")
    if not runners or not (program := Path(runners, "inspect/bin/inspect")).exists():
        unavailable("Inspect is not installed under LEDGER_TEST_PROGRAMS")
    homes = {"XDG_DATA_HOME": str(folder / "data"), "XDG_CACHE_HOME": str(folder / "cache")}

    def run(*arguments, **variables):
        environment = {**os.environ, **homes, "INSPECT_DISPLAY": "none", **variables}
        command = [program, *map(str, arguments)]
        subprocess.run(command, cwd=folder, env=environment, check=True, timeout=300)

    return run


@pytest.fixture(scope="module")
def logs(inspect, folder):
    """Three tasks launched together, while the provider is down for one sample."""
    options = ("--epochs", 2, "--temperature", 0.5, "--no-fail-on-error", "--log-dir", "first")
    inspect("eval", "tasks.py", *MOCK, *options, OUTAGE="1")
    return {path.name.split("_")[1]: path for path in (folder / "first").glob("*.eval")}


def results(trials):
    return {key_bytes(trial): result_bytes(trial) for trial in trials}


def test_epochs_scores_and_a_sample_error(logs):
    trials = read(logs["capitals"], "inspect-eval")
    assert {(t["case_id"], t["repetition"]): t["outcome"] for t in trials} == {
        (f"capitals::{country}", epoch): outcome
        for country, outcome in [("france", "passed"), ("spain", "failed"), ("peru", "ungradable")]
        for epoch in (1, 2)
    }
    by_outcome = {trial["outcome"]: trial for trial in trials}
    assert "the provider is down" in by_outcome["ungradable"]["message"]
    passed = by_outcome["passed"]
    params = {"temperature": "0.5", "plan": ANY}
    assert (passed["model"], passed["params"]) == ("mockllm/model", params)
    assert passed["scores"] == {"includes": 1, "match": 0}
    assert passed["usage"] == {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}
    assert passed["duration_s"] > 0


def test_tasks_launched_together_are_runs_of_their_own(logs):
    assert len({read(log, "inspect-eval")[0]["run_id"] for log in logs.values()}) == 3


def test_a_token_limit_is_a_failure(logs):
    trials = read(logs["limited"], "inspect-eval")
    assert {(t["outcome"], t["failure_class"]) for t in trials} == {("failed", "token_limit")}


def test_both_containers_give_the_same_trials(inspect, logs, folder):
    inspect("log", "convert", logs["capitals"], "--to", "json", "--output-dir", "converted")
    (converted,) = (folder / "converted").glob("*.json")
    from_json = sorted(read(converted, "inspect-json"), key=key_bytes)
    assert from_json == sorted(read(logs["capitals"], "inspect-eval"), key=key_bytes)


def test_a_replay_is_cached(inspect, logs, folder):
    options = ("--temperature", 0.5, "--log-format", "json", "--log-dir", "again")
    inspect("eval", "tasks.py@replayed", *MOCK, *options)
    (again,) = (folder / "again").glob("*replayed*.json")
    assert [trial.get("cached") for trial in read(again, "inspect-json")] == [True]
    assert [trial.get("cached") for trial in read(logs["replayed"], "inspect-eval")] == [None] * 2


def test_a_retry_adds_only_what_it_ran(inspect, folder):
    options = ("-T", "region=west", "--top-p", 0.9, "--max-samples", 1, "--log-dir", "retried")
    inspect("eval", "tasks.py@capitals", *MOCK, *options, OUTAGE="1")
    (broken,) = (folder / "retried").glob("*.eval")
    before = read(broken, "inspect-eval")
    inspect("eval-retry", broken, "--log-dir", "finished")
    (finished,) = (folder / "finished").glob("*.eval")
    after = read(finished, "inspect-eval")

    assert outcomes(before) == {"passed": 1, "failed": 1, "ungradable": 1}
    assert outcomes(after) == {"passed": 1, "failed": 2}
    assert len(results(before).items() & results(after).items()) == 2
    assert len(results(before) | results(after)) == 4
    assert after[0]["params"] == {
        "task_region": "west",
        "top_p": "0.9",
        "plan": before[0]["params"]["plan"],
    }


def test_rescoring_keeps_each_key_and_changes_the_result(inspect, logs, folder):
    rescored = folder / "rescored.eval"
    options = ("--scorer", "exact", "--action", "overwrite", "--output-file", rescored)
    inspect("score", logs["capitals"], *options)
    before, after = read(logs["capitals"], "inspect-eval"), read(rescored, "inspect-eval")
    assert results(after).keys() == results(before).keys()
    assert outcomes(after) == {"failed": 4, "ungradable": 2}


def test_the_hook_stores_the_trials_that_an_import_would(inspect, folder, book, tmp_path):
    # Puts this installation on Inspect's path, behind its own packages.
    ours = sysconfig.get_path("purelib")
    (tmp_path / "sitecustomize.py").write_text(f"import site; site.addsitedir({ours!r})")
    variables = {"PYTHONPATH": str(tmp_path), "LEDGER_INSPECT_STORE": str(book.path)}
    options = ("--epochs", 2, "--system-message", "Be brief.", "--no-fail-on-error")
    inspect("eval", "tasks.py", *MOCK, *options, "--log-dir", "hooked", OUTAGE="1", **variables)

    stored = [book.get(each) for (each,) in book.sql("SELECT id FROM trials").fetchall()]
    logged = [trial for log in folder.glob("hooked/*.eval") for trial in read(log, "inspect-eval")]
    assert len(stored) == 10
    assert results(stored) == results(logged)
    imported = book.import_files(folder / "hooked")
    assert (imported.appended, imported.duplicates) == (0, 10)


def test_unasked_the_hook_loads_nothing():
    code = (
        "import sys; from importlib.metadata import entry_points;"
        " entry_points(group='inspect_ai')['ledger'].load();"
        " print(*sorted(name for name in sys.modules if name.startswith(('ledger', 'inspect_ai'))))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert loaded.split() == ["ledger", "ledger.inspect_hook"]
