import pytest

from ledger import Ledger
from tests.pytest_plugin.projects import Project

NOTING = """
    import itertools, os, numpy

    tries = itertools.count()

    @pytest.fixture
    def billed(ledger_trial):
        yield
        ledger_trial.record(cost_usd=1e-7)

    def test_full(ledger_trial, billed):
        ledger_trial.record(scores={"a": numpy.float32(0.5)}, model="big", params={"t": 0.7})
        ledger_trial.record(scores={"b": 1}, counts={"tp": numpy.int64(3)}, usage={"tokens": 9})
    def test_text(ledger_trial): ledger_trial.record(prompt_text="Name the step.")
    def test_id(ledger_trial): ledger_trial.record(prompt=os.environ["PROMPT"][:8])
    def test_outage(ledger_trial):
        ledger_trial.ungradable("the API is down")
        raise ConnectionError
    @pytest.mark.flaky(reruns=1)
    def test_rerun(ledger_trial):
        number = next(tries)
        ledger_trial.record(scores={f"try{number}": 1})
        assert number
    @pytest.mark.parametrize("bad", [
        {"scores": {"a": float("nan")}},
        {"counts": {"tp": 1.5}},
        {"cost_usd": -1},
        {"prompt": "0000"},
        {"prompt_text": 3},
        {"params": {"a": object}},
    ], ids=lambda bad: [*bad][0])
    def test_bad(ledger_trial, bad):
        ledger_trial.record(usage={"kept": 1})
        ledger_trial.record(**bad)
"""


@pytest.fixture(scope="module", params=[[], ["-n", "1"]], ids=["plain", "xdist"])
def project(request, tmp_path_factory):
    made = Project(tmp_path_factory.mktemp("notes"), test_a=NOTING)
    with Ledger.open(made.folder / "store", create=True) as book:
        made.prompt = book.add("prompt", text="Be brief.")
    flags = ["--ledger-model=small", "--ledger-param=os=linux", *request.param]
    made.run(*flags, code=1, PROMPT=made.prompt)
    return made


@pytest.mark.slow
def test_notes_join_each_other_and_the_sessions_fields(project):
    assert project.cases("scores, counts, usage, cost_usd, model, params")["test_full"] == [
        ({"a": 0.5, "b": 1}, {"tp": 3}, {"tokens": 9}, 1e-7, "big", {"os": "linux", "t": "0.7"})
    ]


def test_a_prompt_is_cited_by_id_or_stored_from_its_text(project):
    prompts = project.cases("prompt")
    assert prompts["test_id"] == [project.prompt]
    with Ledger.open(project.folder / "store") as book:
        assert book.add("prompt", text="Name the step.") == prompts["test_text"][0]
        assert book.verify().ok


def test_ungradable_outweighs_the_failure(project):
    assert project.cases("outcome, message")["test_outage"] == [("ungradable", "the API is down")]


def test_each_retry_has_its_own_notes(project):
    assert project.cases("scores")["test_rerun"] == [{"try0": 1}, {"try1": 1}]


def test_a_bad_value_fails_its_test_and_names_its_field(project):
    cases = project.cases("outcome, usage, message")
    for field in ("scores", "counts", "cost_usd", "prompt", "prompt_text", "params"):
        [(outcome, usage, message)] = cases[f"test_bad[{field}]"]
        assert (outcome, usage) == ("failed", {"kept": 1})
        assert f"ledger_trial: {field}: " in message
