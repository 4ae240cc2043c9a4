"""Suite and fixture files: bad ones are refused before anything is written."""

import pytest

from ledger.agents.suite.settings import read_suite
from tests.agents.suite.scripts import IDLE
from tests.support import ROOT


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"repetitons": 2}, "unknown key 'repetitons' (did you mean 'repetitions'?)"),
        ({"limits": {"time_s": 0}}, "limits.time_s: expected more than 0"),
        (
            {"budget": {"model_memory": "a lot"}},
            "budget.model_memory: expected a number, or a size",
        ),
        ({"budget": {"cost_usd": 1}}, "no candidate has usd_per_million_tokens"),
        ({"rejection": {"statuses": {"often": "retry"}}}, "expected an HTTP status"),
        ({"candidate": [{"model": "m"}]}, "give either ollama or endpoint"),
        ({"candidate": [{"model": "m", "endpoint": "here"}]}, "expected an http or https address"),
        ({"candidate": [{"ollama": "here"}]}, "model: this key is required"),
        ({"cascade": [{"stages": ["m", "n"]}]}, "the stage 'n' is not a candidate"),
        ({"fixtures": ["nowhere/*"]}, "no folder fits 'nowhere/*'"),
        ({"fixtures": ["cases"]}, "fixture.toml: cannot be read"),
        ({"prompt": "absent.md"}, "absent.md: cannot be read"),
        ({"harness": {"command": ["./absent"]}}, "no such program"),
        ({"harness": {"command": ["sh"], "files": ["uv.lock"]}}, "'uv.lock' is no file"),
    ],
)
def test_a_bad_suite_is_refused(cli, serve, suite, store, settings, complaint):
    assert complaint in cli("run", suite(serve(IDLE), "m", **settings), code=2).err
    assert not store.exists()


@pytest.mark.parametrize(
    ("declared", "complaint"),
    [
        ('diagnosis = "typo"', "a repair needs a command that proves it"),
        ('validate = "true"\nrequires = "no-such-program"', "needs 'no-such-program'"),
    ],
)
def test_a_bad_fixture_is_refused(cli, serve, suite, declared, complaint):
    path = suite(serve(IDLE), "m")
    (path.parent / "cases/typo/fixture.toml").write_text(declared)
    assert complaint in cli("run", path, code=2).err


def test_a_missing_key_or_candidate_is_named(cli, serve, suite):
    server = serve(IDLE)
    keyed = [{"model": "small", "endpoint": server.url, "api_key_env": "NO_SUCH_KEY"}]
    path = suite(server, candidate=keyed)
    assert "NO_SUCH_KEY holds no API key" in cli("run", path, code=2).err
    assert "did you mean 'small'" in cli("run", path, "--candidate", "smal", code=2).err


def test_a_suite_as_windows_saves_it_reads_alike(tmp_path):
    original, saved = ROOT / "fixtures/nix-repair/suite.toml", tmp_path / "suite.toml"
    saved.write_text(original.read_text(), "utf-16", newline="\r\n")
    assert read_suite(saved).settings == read_suite(original).settings


def test_an_unsound_fixture_is_found(cli, serve, suite):
    path = suite(serve(IDLE), "m")
    assert "solutions/reference is missing" in cli("run", path, "--check-fixtures", code=1).out
    for name in ("reference", "wrong"):
        (folder := path.parent / "cases/typo/solutions" / name).mkdir(parents=True)
        (folder / "value.txt").write_text("42\n")
        (folder / "answer.json").write_text('{"diagnosis": "typo"}')
    rows = cli("run", path, "--check-fixtures", "--format", "json", code=1).json
    found = [(row["solution"], row["ok"]) for row in rows]
    assert found == [("reference", True), ("(nothing)", True), ("wrong", False)]
