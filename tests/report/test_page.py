"""What the page holds, without a browser."""

import html
import re
from pathlib import Path

import pytest

from ledger import Trial
from ledger.decisions.display import Interval
from ledger.render.html import interval_chart
from tests.commands import git
from tests.report.samples import embedded, history, shop, two_models
from tests.support import ROOT


def written(book, **options):
    return Path(book.report("page.html", **options)["output"]).read_text("utf-8")


def section(page, name):
    markup = re.search(f'<section id="{name}".*?</section>', page, re.DOTALL)[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def test_the_command_writes_one_file_that_names_no_other(book, cli, tmp_path):
    shop(book)
    done = cli("report", "--output", "out/page.html", "--format", "json").json
    page = (tmp_path / "out/page.html").read_text("utf-8")
    assert (done["cases"], done["trials"], done["decisions"]) == (4, 64, 1)
    assert [each.name for each in (tmp_path / "out").iterdir()] == ["page.html"]
    assert {link[0] for link in re.findall(r'(?:src|href)="([^"]+)"', page)} == {"#", "d"}


@pytest.mark.parametrize("ungradable", ["exclude", "fail"])
@pytest.mark.slow
def test_its_figures_are_those_of_rates(book, ungradable):
    shop(book)
    book.extend(history("steady", "PUS", first_day=13, model="other"))
    tracks = embedded(written(book, ungradable=ungradable), "data")["tracks"]
    names = ("case_id", "status", "passed", "graded", "ungradable")
    assert [(track[0], *track[4][-1][2:6]) for track in tracks] == [
        tuple(row[name] for name in names) for row in book.rates(ungradable=ungradable)
    ]
    assert book.report(ungradable=ungradable)["trials"] == 67


def test_a_long_timeline_keeps_its_newest_trials_and_their_reset(book):
    book.extend(history("long", "F" * 30 + "P" * 100, reset_at=120))
    data = embedded(written(book), "data")
    ((_, _, letters, runs, stretches, failures, _),) = data["tracks"]
    assert letters == "P" * 100
    assert [data["runs"][runs[place]][1] for place in (0, -1)] == ["run-30", "run-129"]
    assert [(each[0], each[1], each[4]) for each in stretches] == [(0, "old", 120), (90, "new", 10)]
    assert len(failures) == 5


def test_what_needs_attention_is_in_order_of_urgency(book):
    decision = shop(book)
    book.extend([*history("new", "F", first_day=15), *history("offline", "PU", first_day=14)])
    book.quarantine("search", owner="team", reason="races the clock", days=2)
    text = section(written(book), "attention")
    expected = [
        f"fail The gate decision {decision.id[:12]}",
        "broken refund Failed its last 4 runs, first on 2026-01-13 at commit 0d0d0d0d0d: refund",
        "failed new Its newest trial failed",
        "flaky search Failed 3 of 16 trials",
        "ungradable offline",
        "quarantine search Its quarantine ends on",
    ]
    assert sorted(expected, key=text.index) == expected
    assert "steady" not in text


def test_a_failed_gate_is_settled_by_a_later_one(book):
    book.extend(history("a", "P" * 11 + "FP"))
    assert [book.gate(run=run).verdict for run in ("run-11", "run-12")] == ["fail", "pass"]
    assert "gate decision" not in section(written(book), "attention")


@pytest.mark.slow
def test_a_stale_decision_is_marked_and_a_retracted_one_left_out(book):
    gate, comparison = shop(book), two_models(book)
    book.retract(gate.findings[0].cites[0], reason="the disk was full")
    book.retract(comparison.id, reason="wrong arms")
    page = written(book)
    assert "Make it again: it rests on 1 retracted record" in section(page, "attention")
    assert comparison.id not in page


@pytest.mark.slow
def test_decisions_of_every_rule_bring_their_cited_records(book):
    example = ROOT / "fixtures/model-selection"
    book.import_files(example / "trials.csv")
    made = [book.select(example / "policy.toml"), shop(book), two_models(book)]
    page = written(book)
    cites = {each for decision in made for finding in decision.findings for each in finding.cites}
    assert book.get_many(cites).items() <= embedded(page, "records").items()
    assert "new against old better" in section(page, "comparisons")
    assert page.count('<article class="card padded">') == 2
    listed = section(written(book, limit=1), "decisions")
    assert [each.id[:12] in listed for each in made] == [False, True, True]
    assert "and 1 older decision," in listed


@pytest.mark.parametrize("scale", [0, 1e-9, 0.03, 1, 7e10])
def test_an_interval_chart_holds_its_interval_at_any_scale(scale):
    chart = interval_chart(Interval("a", "b", scale, -scale, 3 * scale))
    assert 0 < chart.low <= 50 <= chart.delta <= chart.high < 100
    assert chart.high > 70 or not scale


@pytest.mark.slow
def test_a_backtest_is_charted_once_trials_have_identities(book, cli, tmp_path):
    git(tmp_path, "init", "-q")
    (tmp_path / "test_shop.py").write_text("def test_it(): pass\n")
    git(tmp_path, "add", "test_shop.py")
    git(tmp_path, "commit", "-qm", "Add", GIT_COMMITTER_DATE="2020-01-01T00:00:00Z")
    assert "<polyline" not in written(book)
    book.extend(history("a", "PP", reset_at=1))
    assert written(book).count("<polyline") == len(book.backtest()["schemes"])
    assert "<polyline" not in written(book, backtest=False)
    cli("report", "--backtest-scheme", "owned", "--weeks", "12")
    page = Path("ledger-report.html").read_text("utf-8")
    assert page.count("<polyline") == 1
    assert "owned 1 of 1 qualify" in section(page, "backtest")


def test_filters_narrow_the_page_and_are_named_on_it(book):
    shop(book)
    page = written(book, case="re*", where={"branch": ["main", "next"]})
    assert [track[0] for track in embedded(page, "data")["tracks"]] == ["refund"]
    assert "branch: main or next" in page


def test_an_empty_store_says_how_to_begin(book):
    assert "There are no trials to show" in section(written(book), "attention")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--since", "soon"], "since: expected"),
        (["--backtest"], "not in a git repository"),
        (["--output", "store/ledger.toml"], "inside the store"),
        (["--output", "ledger-report.html/page.html"], "cannot be written"),
    ],
)
def test_bad_input_leaves_the_old_page(book, cli, words, message):
    (page := Path("ledger-report.html")).write_text("old")
    assert message in cli("report", *words, code=2).err
    assert page.read_text() == "old"


@pytest.mark.slow
def test_each_leg_has_its_own_last_word(book):
    def judge(run, leg, outcome, retry=0):
        where = {"run_id": run, "branch": "main", "part": leg, "retry": retry}
        labels = {"leg": leg, "round": retry + 1}
        book.append(Trial(case_id=leg, outcome=outcome, labels=labels, **where))
        book.gate(run=run, leg=leg, method="rerun", partial=True)

    judge("1", "mac", "failed")
    judge("1", "linux", "failed")
    judge("1", "linux", "passed", retry=1)
    judge("2", "linux", "passed")
    page = written(book, limit=1)
    assert re.findall(r"run \d · leg \w+", section(page, "attention")) == ["run 1 · leg mac"]
    assert "and 1 older decision," in section(page, "decisions")


def test_a_deleted_case_needs_no_attention_but_a_rare_one_does(book):
    nightly = list(history("nightly", "F" * 9))[::4]
    book.extend([*history("kept", "P" * 12), *history("deleted", "F" * 9), *nightly])
    text = section(written(book), "attention")
    assert ("deleted" in text, "nightly" in text) == (False, True)
