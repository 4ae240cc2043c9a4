import json

import pytest

from tests.rules.gate.histories import finding, on_main, proposed, verdicts

TEN = "P" * 10


def test_a_dead_shard_is_no_pass(book):
    last = on_main(book, a=TEN, b=TEN)[-1]
    proposed(book, a="P")
    decision = book.gate()
    assert (decision.verdict, verdicts(decision)["b"]) == ("insufficient", "missing")
    assert finding(decision, "b").cites == [last]
    assert book.gate(retired=["b*"]).verdict == "pass"


@pytest.mark.parametrize(
    ("letters", "verdict"), [("PPPPPPPP--", "insufficient"), ("PPPPPPP---", "pass")]
)
def test_a_case_is_expected_while_one_of_three_runs_had_it(book, letters, verdict):
    on_main(book, a=TEN, b=letters)
    proposed(book, a="P")
    assert book.gate().verdict == verdict


@pytest.mark.slow
def test_a_shard_that_skipped_everything_is_no_pass(book):
    on_main(book, a=TEN, b=TEN, never="S" * 10)
    proposed(book, a="PPP", b="SSS", never="SSS")
    decision = book.gate()
    assert decision.verdict == "insufficient"
    assert decision.summary == "3 of 6 trials could not be graded, or are newly skipped."
    assert finding(decision, "b").reason.startswith("Skipped. Recent runs on main ran it.")
    assert book.gate(retired=["b"]).verdict == book.gate(max_ungradable=0.5).verdict == "pass"
    assert book.verify().ok


def test_a_new_version_does_not_hide_a_dead_leg_of_the_matrix(book):
    def leg(run, model, version):
        fields = {"run_id": run, "model": model, "cli_version": version}
        proposed(book, fields | {"branch": run}, a="P")
        return book.gate(min_trials=1)

    leg("main", "large", "1")
    leg("main", "small", "1")
    missing = [each for each in leg("pr", "small", "2").findings if each.verdict == "missing"]
    assert [each.figures["tried_on"] for each in missing] == ["model=large cli_version=1"]
    assert leg("pr", "large", "2").verdict == "pass"


def test_a_cached_result_is_no_fresh_trial(book):
    on_main(book, a=TEN, b=TEN)
    proposed(book, {"run_id": "pr"}, a="P")
    proposed(book, {"run_id": "pr", "cached": True}, b="P")
    assert verdicts(book.gate())["b"] == "missing"


def test_a_test_that_always_failed_cannot_just_vanish(book):
    on_main(book, a=TEN, b="F" * 10)
    proposed(book, a="P")
    assert verdicts(book.gate())["b"] == "missing"


def test_another_suites_cases_are_not_expected(book):
    on_main(book, unit=TEN)
    on_main(book, nightly="PPP")
    proposed(book, unit="P")
    assert verdicts(book.gate()) == {"unit": "healthy"}


@pytest.mark.parametrize(
    ("fields", "cases"),
    [
        pytest.param({}, {"test": "-", "Suite": "F"}, id="it hid its tests"),
        pytest.param({"failure_class": "error"}, {"test": "P", "file": "F"}, id="a hook threw"),
        pytest.param({}, {"test": "P", "Suite": "F"}, id="a class's tear-down threw"),
    ],
)
def test_a_mended_file_is_not_missing(book, fields, cases):
    cases = {name.replace("test", "Suite::test"): letter for name, letter in cases.items()}
    on_main(book, **{"Suite::test": TEN, "other": TEN})
    on_main(book, fields, other="P", **cases)
    assert book.gate().verdict == "fail"
    proposed(book, **{"Suite::test": "P", "other": "P"})
    assert verdicts(book.gate()) == {"Suite::test": "healthy", "other": "healthy"}


def test_a_file_is_broken_only_while_it_keeps_failing(book):
    on_main(book, a="P" * 13, file="----------FFF")
    assert verdicts(book.gate())["file"] == "broken"
    on_main(book, a="P")
    proposed(book, a="P", file="F")
    assert verdicts(book.gate())["file"] == "failed"
    on_main(book, a="PP", file="FF")
    assert verdicts(book.gate())["file"] == "failed"
    on_main(book, a="P", file="F")
    assert "failed the last 3 runs" in finding(book.gate(), "file").reason


def test_a_go_package_that_builds_again(book, tmp_path):
    def run(name, *events):
        lines = ({"Package": "shop/cart", **each} for each in ({"Action": "start"}, *events))
        (path := tmp_path / f"{name}.json").write_text("\n".join(map(json.dumps, lines)) + "\n")
        book.import_files([path], fields={"run_id": name, "branch": "main"})
        return book.gate(min_trials=1)

    sound = [{"Action": each, "Test": "TestTotal"} for each in ("run", "pass")]
    assert run("1", *sound, {"Action": "pass"}).verdict == "pass"
    assert verdicts(run("2", {"Action": "fail"}))["shop/cart"] == "failed"
    assert run("3", *sound, {"Action": "pass"}).verdict == "pass"
