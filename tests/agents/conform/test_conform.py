import json
import shutil
import tempfile
from pathlib import Path

import pytest

from ledger import Ledger
from ledger.errors import InputError
from ledger.rules.conform.v1.suite import SCENARIOS
from tests.agents.conform.test_checks import LOSSY
from tests.agents.harness.support import AGENT, PYTHON, usable
from tests.support import installed

FAITHFUL = [*PYTHON, str(AGENT)]
UNCONFINED = ("conform", "--isolation", "none")


def verdicts(decision):
    return {each.subject: each.verdict for each in decision.findings}


def blob(book, trial, name):
    (path,) = book.path.glob(f"objects/*/{trial['artifacts'][name]}")
    return json.loads(path.read_bytes())


@pytest.mark.slow
def test_a_faithful_harness_fulfils_all_nine_with_its_witnesses_stored(book):
    fields = {"labels": {"team": "a"}, "cli_version": "2.1"}
    decision = book.conform(FAITHFUL, isolation="none", gate_tier="P1", fields=fields)
    assert (decision.verdict, decision.figures["harness"]) == ("fulfilled", "agent.py 2.1")
    assert verdicts(decision) == dict.fromkeys(SCENARIOS, "fulfilled")
    trials = {each.subject: book.get(*each.cites) for each in decision.findings}
    assert [each["status"] for each in blob(book, trials["retry_429"], "model_calls")] == [
        *(200, 429, 429, 200)
    ]
    assert (
        "Scripted rejection" in blob(book, trials["retry_500"], "model_calls")[1]["response_body"]
    )
    witness = blob(book, trials["verifier_failure"], "witness")
    assert witness["verifier"] == {"kind": "repair", "reward": 0}
    (reported,) = blob(book, trials["verifier_failure"], "transcript")["tool_calls"]
    assert witness["commands"][0]["tokens"][0] in reported["output"]
    assert trials["model_error"]["labels"] == {
        "team": "a",
        "tier": "P0",
        "isolation": "none",
        "ending": "error",
        "http_status": "400",
    }
    assert book.verify().ok


@pytest.mark.slow
def test_a_lossy_harness_fails_all_nine(cli):
    losses = ["renames_tools", "always_completes", "trims_answer"]
    ran = cli(*UNCONFINED, "--format", "json", "--", *LOSSY, *losses, code=1)
    assert {each["verdict"] for each in ran.json["findings"]} == {"not_fulfilled"}
    assert len(ran.json["findings"]) == 9
    counted = cli("sql", "SELECT DISTINCT outcome, failure_class FROM trials", "--format", "json")
    assert counted.json == [{"outcome": "failed", "failure_class": "nonconforming"}]


def test_a_harness_that_only_claims_success_exercises_nothing(cli):
    claim = """echo '{"type": "end", "status": "completed"}'"""
    ran = cli(*UNCONFINED, "--dry-run", "--", "sh", "-c", claim, code=1)
    assert "fulfils 0 of 8 P0 scenarios. Outside the gate: 0 of 1" in ran.out
    assert ran.out.count("the harness never called the model") == 1
    assert not Path("store").exists()


def test_a_subset_is_no_conformance(cli):
    ran = cli(*UNCONFINED, "--scenario", "model_error", "--", *FAITHFUL, code=1)
    assert "fulfils 1 of 8" in ran.out
    assert "Not played." in ran.out


def test_a_failed_clean_up_is_ungradable_and_not_fulfilled(book, monkeypatch, tmp_path):
    def remove(path, real=shutil.rmtree, **more):
        if "ledger-sandbox" in str(path):
            raise OSError(16, "Device or resource busy")
        real(path, **more)

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(shutil, "rmtree", remove)
    decision = book.conform(FAITHFUL, isolation="none", scenarios=["model_error"])
    assert verdicts(decision)["model_error"] == "not_fulfilled"
    stored = book.sql("SELECT outcome, failure_class FROM trials").fetchall()
    assert stored == [("ungradable", "cleanup")]


def test_a_program_that_cannot_be_executed_is_ungradable(book):
    Path("agent").write_text("#!/no/such/interpreter\n")
    Path("agent").chmod(0o755)
    decision = book.conform(["./agent"], isolation="none", scenarios=["tool_success"])
    assert decision.findings[0].reason.startswith("Could not be played: cannot start")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name one harness"),
        (["--opencode", "sh", "--", "sh"], "name one harness"),
        (["--", "no-such-program"], "no such program"),
        (["--scenario", "retry429", "--", "sh"], "did you mean 'retry_429'"),
        (["--timeout", "nan", "--", "sh"], "timeout: expected seconds"),
        (["--readable", "absent", "--", "sh"], "absent: no such file"),
    ],
)
def test_bad_input_writes_nothing(cli, words, message):
    assert message in cli(*UNCONFINED, *words, code=2).err
    assert not Path("store").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"command": "sh agent.sh"}, "command: expected a list"),
        ({"gate_tier": "P9"}, "gate_tier: expected 'P0' or 'P1'"),
        ({"fields": {"outcome": "passed"}}, "outcome cannot be set"),
    ],
)
def test_bad_arguments_are_refused(book, settings, message):
    with pytest.raises(InputError, match=message):
        book.conform(**{"command": ["sh"], **settings})


@pytest.mark.programs
def test_real_opencode_fulfils_all_nine(store):
    with Ledger.open(store, create=True) as book:
        program, isolation = installed("opencode"), usable("bubblewrap")
        decision = book.conform(opencode=program, isolation=isolation, timeout=300)
        assert [each.reason for each in decision.findings if each.verdict != "fulfilled"] == []
        assert decision.figures["harness"] == "opencode 1.18.10"
        assert (decision.verdict, decision.figures["isolation"]) == ("fulfilled", ["bubblewrap"])
        assert book.verify().ok
