"""Running the arms of a registration."""

import pytest

from ledger import InputError
from ledger.agents.harness.chat import message_text, messages
from ledger.agents.harness.scripted import reject
from tests.agents.conversations import in_each_conversation
from tests.agents.suite.scripts import DONE, IDLE, SOLVE, shell


@pytest.fixture
def register(book, suite, tmp_path):
    def make(stock, challenger, **settings):
        fixture = book.add("fixture", tmp_path / "bench/cases/typo")
        book.split([{"case_id": "typo", "fixture": fixture}], {"final": 1}, seal=["final"])
        protocol = {
            "lineage": "mender",
            "splits": ["final"],
            "stock": stock,
            "challenger": challenger,
            "metric": "pass_rate",
            "ungradable": "exclude",
            "require": [{"above": 0}],
        }
        return book.register(protocol | settings).id

    return make


@pytest.mark.slow
def test_two_prompts_are_run_resumed_and_certified(book, cli, serve, suite, register, trials):
    def script(request):
        is_told = message_text(messages(request)[0]) == "Write 42."
        return in_each_conversation(SOLVE if is_told else IDLE)(request)

    path = suite(serve(script), "m", fixtures=["cases/*"])
    vague, exact = (book.add("prompt", text=text) for text in ("Try.", "Write 42."))
    registration = register({"prompt": vague}, {"prompt": exact})
    cli("run", path, "--registration", registration[:12], "--max-trials", "1", code=3)
    cli("run", path, "--registration", registration[:12])
    found = [(each["prompt"], each["outcome"], each["registration"]) for each in trials()]
    assert found == [(vague, "failed", registration), (exact, "passed", registration)]
    assert book.certify(registration).verdict == "promote"


@pytest.mark.slow
def test_a_void_run_is_repeated_within_the_budget(book, serve, suite, register, trials):
    server = serve([reject(503), shell("echo $LEDGER_PARAM_EFFORT"), DONE, reject(503)])
    arms = [{"params": {"effort": effort}} for effort in ("low", "high")]
    registration = register(*arms, reruns=2, budget={"evaluations": 3})
    ran = book.run(suite(server, "m"), registration=registration)
    assert ran.stopped == "3 of the budget of 3 evaluations is used"
    assert [(t["params"]["effort"], t["attempt"], t["retry"], t["outcome"]) for t in trials()] == [
        ("low", 1, 0, "ungradable"),
        ("high", 1, 0, "failed"),
        ("low", 2, 0, "ungradable"),
    ]
    assert messages(server.exchanges[2].request, "tool")[0]["content"] == "high\n"


@pytest.mark.parametrize(
    ("stock", "challenger", "complaint"),
    [
        ({"model": "x"}, {"model": "y"}, "none of the candidates"),
        ({"policy_version": "1"}, {"policy_version": "2"}, "both arms would run alike"),
        ({"policy_version": "1"}, {"model": "m"}, "register it for both arms"),
    ],
)
def test_arms_that_cannot_be_run_are_refused(
    book, serve, suite, register, stock, challenger, complaint
):
    with pytest.raises(InputError, match=complaint):
        book.run(suite(serve(IDLE), "m"), registration=register(stock, challenger))


def test_a_fixture_that_changed_after_sealing_is_refused(book, serve, suite, register):
    path = suite(serve(IDLE), "a", "b")
    registration = register({"model": "a"}, {"model": "b"})
    (path.parent / "cases/typo/tree/value.txt").write_text("4\n")
    with pytest.raises(InputError, match="not as it was sealed"):
        book.run(path, registration=registration)
