"""The commands that decide, and those that look at decisions."""

import csv
import io

import pytest

from tests.commands import run_installed
from tests.rules.gate.histories import on_main, proposed
from tests.stores import kept_files
from tests.support import ROOT

REPORTS = ROOT / "fixtures" / "example" / "reports"
SELECTION = ROOT / "fixtures" / "model-selection"
TEN = "P" * 10


@pytest.mark.slow
def test_the_installed_gate_judges_the_newest_of_a_folder_of_reports():
    run_installed("import", REPORTS)
    ran = run_installed("gate", code=1)
    assert "broken  test_shop::test_discount" in ran.out
    assert "quarantine  test_shop::test_checkout_in_time" in ran.out
    assert "15 files of the newest import counted as earlier runs" in ran.err
    assert "1 decision replayed" in run_installed("verify").out


@pytest.mark.parametrize("flags", [("--commit", "4f2a91c"), ("--branch", "topic")])
def test_reports_of_one_commit_or_pull_request_are_one_run(cli, flags):
    cli("import", REPORTS, *flags)
    assert "16 files imported together" in cli("gate", code=1).out


@pytest.mark.parametrize(
    ("cases", "verdict", "code"),
    [({"b": "P"}, "pass", 0), ({"b": "F"}, "fail", 1), ({}, "insufficient", 3)],
)
def test_gate_in_every_format(book, cli, cases, verdict, code):
    on_main(book, a=TEN, b=TEN)
    proposed(book, a="P", **cases)
    assert "healthy  a" in cli("gate", "--all", code=code).out
    decision = cli("gate", "--format", "json", code=code).json
    assert (decision["rule"], decision["verdict"]) == ("gate", verdict)
    assert decision["findings"][0].keys() >= {"subject", "verdict", "reason", "figures"}
    rows = csv.DictReader(io.StringIO(cli("gate", "--format", "csv", code=code).out))
    assert [row["decision"] for row in rows] == [decision["id"]] * 2


def test_gate_names_what_was_not_graded_and_says_a_shared_reason_once(book, cli):
    on_main(book, a=TEN, b=TEN, c=TEN)
    proposed(book, a="U", new="P")
    printed = cli("gate", code=3).out
    assert "missing  b\nmissing  c\n  Recent runs on main had it" in printed
    assert "insufficient  a\n  1 of 1 trial could not be graded" in printed
    assert "insufficient  new" not in printed


def test_bad_usage_writes_nothing(book, cli, store, tmp_path):
    on_main(book, a=TEN)
    (tmp_path / "gate.toml").write_text("min_pass_rate = 95")
    files = kept_files(store)
    for words, named in [
        (("gate", "--policy", "gate.toml"), "gate.toml: min_pass_rate"),
        (("gate", "--policy", "absent.toml"), "absent.toml"),
        (("gate", "--run", "nightly"), "nightly"),
        (("quarantine", "a", "--reason", "slow"), "--owner"),
        (("quarantine", "a", "--release", "--reason", "mended"), "not in quarantine"),
        (("select", "--policy", "gate.toml"), "unknown key 'min_pass_rate'"),
        (("compare", "x", "y", "--metric", "charm"), "charm"),
    ]:
        assert named in cli(*words, code=2).err
    assert "was not stored" in cli("gate", "--dry-run").out
    assert kept_files(store) == files


def test_quarantine_and_release(book, cli):
    on_main(book, a=TEN)
    proposed(book, a="F")
    cli("quarantine", "a", "--owner", "payments", "--reason", "[bold]races", "--tracking", "PAY-7")
    assert all(word in cli("quarantine").out for word in ("payments", "[bold]races", "PAY-7"))
    cli("gate")
    cli("quarantine", "a", "--release", "--reason", "mended")
    assert cli("quarantine", "--format", "json").json == []
    cli("gate", code=1)


def test_show_gives_reasons_and_trials_and_log_says_what_is_stale(book, cli):
    on_main(book, a=TEN)
    (failure,) = proposed(book, {"run_id": "pr", "message": "no token"}, a="F")
    decision = book.gate()
    shown = cli("show", decision.id[:8]).out
    assert "Failed (no token). On main it passed 10 of 10." in shown
    assert f"{failure[:12]}  failed  a  run pr  on topic  no token" in shown
    assert cli("show", decision.id, "--format", "json").json == book.get(decision.id)
    assert "current" in cli("log", "--kind", "decision").out
    book.retract(failure, reason="an outage")
    why = "it rests on 1 retracted record: an outage"
    assert f"stale: {why}" in cli("log", "--kind", "decision").out
    assert cli("log", "--kind", "decision", "--format", "json").json[0]["stale"] == [why]
    assert f"Stale: {why}" in cli("show", decision.id).out


@pytest.mark.slow
def test_compare_and_select_print_what_the_manual_shows(cli):
    cli("import", SELECTION / "trials.csv")
    compared = cli(
        "compare", "B", "A", "--metric", "scores.quality", "--also", "duration_s", code=3
    )
    selected = cli("select", "--policy", SELECTION / "policy.toml")
    for page, printed in (("compare", compared), ("select", selected)):
        manual = (ROOT / "docs" / f"{page}.md").read_text("utf-8")
        assert printed.out.split("\n\n")[1] in manual
    assert (SELECTION / "policy.toml").read_text() in manual
    assert "violated unbounded-loop" in cli("show", selected.out.split("Decision ")[1][:12]).out
    assert "2 decisions replayed" in cli("verify").out


def test_compare_says_what_it_left_out(book, cli):
    proposed(book, {"model": "old"}, a="F", b="P", only_old="P")
    proposed(book, {"model": "new"}, a="PU", b="P")
    printed = cli("compare", "old", "new", code=3).out
    assert "1 case improved" in printed
    assert "Left out: 1 case that only one arm ran: only_old" in printed
    assert "Left out: 1 ungradable trial." in printed


@pytest.mark.slow
def test_compare_takes_prompts_by_name(book, cli):
    stock, tuned = (book.add("prompt", text=name, name=name) for name in ("stock", "tuned"))
    proposed(book, {"prompt": stock}, **dict.fromkeys("abcdef", "F"))
    proposed(book, {"prompt": tuned}, **dict.fromkeys("abcdef", "P"))
    printed = cli("compare", "stock", "tuned", "--by", "prompt").out
    assert f"tuned ({tuned[:8]}) is better than stock ({stock[:8]}): " in printed
    decision = book.compare(stock[:8], tuned, by="prompt")
    assert decision.id[:12] in printed
    book.add("prompt", text="again", name="tuned")
    assert "give its id" in cli("compare", "stock", "tuned", "--by", "prompt", code=2).err
    assert book.verify().ok
    assert "cost_usd" not in cli("show", decision.id).out
