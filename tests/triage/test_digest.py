from datetime import UTC, datetime, timedelta
from math import exp, lgamma

import pytest

from ledger import Ledger
from tests.triage.histories import OUTAGE, START, commit, runs_of, shop, tried

CARD, VAT = "tests.cart.test_pay::test_card", "tests.test_tax::test_vat"


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    with Ledger.open(tmp_path_factory.mktemp("triage"), create=True) as book:
        shop(book)
        yield book


@pytest.fixture(scope="module")
def digest(filled):
    return filled.triage(repo=filled.path)


def cells(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def test_cases_that_lost_one_database_are_one_cause(digest):
    keys = ("signature", "cases", "outages", "first_commit", "last_commit")
    assert cells(digest["causes"], *keys)[:2] == [
        ("ConnectionError: db# refused", 13, 1, commit(OUTAGE), commit(OUTAGE)),
        ("assert # == #", 1, 0, commit(52), commit(59)),
    ]
    assert "pull request" not in str(digest)


def test_cases_are_ranked_by_cost_and_placed_in_history(digest):
    keys = ("case_id", "intermittent_rate", "runs_blocked", "reruns", "minutes", "first_commit")
    assert cells(digest["flaky"], *keys) == [
        (CARD, 5 / 59, 5, 0, 0.5, commit(5)),
        ("tests.test_mail::test_send", 6 / 65, 0, 6, 1.2, commit(9)),
    ]
    keys = ("case_id", "good_commit", "first_commit")
    assert cells(digest["broken"], *keys) == [(VAT, commit(51), commit(52))]
    assert cells(digest["slower"], *keys, "before_s", "after_s") == [
        ("tests.test_search::test_index", commit(34), commit(35), 6, 15)
    ]


def test_rates_agrees_whatever_it_is_filtered_by(filled, digest):
    troubled = [row for row in filled.rates() if row["status"] != "passing"]
    keys = ("case_id", "intermittent_rate")
    assert sorted(cells(troubled, *keys)) == sorted(
        cells(digest["flaky"] + digest["broken"], *keys)
    )
    (alone,) = filled.rates(case="tests.test_db::test_3")
    assert (alone["failed"], alone["intermittent_rate"], alone["status"]) == (1, 0, "passing")


def test_the_trend_by_week(digest):
    keys = ("week", "runs", "green_runs", "flaky_cases", "minutes_lost")
    assert cells(digest["trend"], *keys)[:2] == [
        ("2026-01-05", 14, 7, 2, 1.0),
        ("2026-01-12", 14, 13, 1, 1.5),
    ]


def test_every_form_of_output(filled, cli):
    def printed(*words):
        return cli("triage", "--store", filled.path, "--since", "2026-01-25", *words).out

    assert printed().startswith("20 runs on main, 2026-01-25 to 2026-02-03: 1 broken, 2 flaky")
    assert f"| `{VAT}` | 8 | 8 | 0 | 0.8 | `51c00000..52c00000` |" in printed("--format=markdown")
    assert printed("--format=csv").splitlines()[1].startswith(f"broken,{VAT},")


def test_whether_a_fix_worked(book):
    flaking = "FPPP" * 10
    book.extend(runs_of("fixed", flaking + "P" * 40) + runs_of("maybe", flaking + "P" * 9 + "FP"))
    book.extend(runs_of("maybe", "P" * 80)[51:] + runs_of("late", "P" * 50 + "FPP" * 10))
    found = book.triage()
    assert cells(found["fixed"], "case_id", "clean_runs", "runs_needed") == [("fixed", 43, 0)]
    late, maybe = sorted(found["flaky"], key=lambda row: row["case_id"])
    assert commit(30) < late["good_commit"] < commit(48)
    # After 39 passes in 50 runs: a ratio of beta functions.
    chance = exp(lgamma(39.5 + 30) - lgamma(39.5) + lgamma(51) - lgamma(51 + 30))
    assert (maybe["clean_runs"], maybe["chance"]) == (30, pytest.approx(chance))
    more = maybe["runs_needed"]
    book.extend(runs_of("maybe", "P" * (80 + more))[80:-1])
    assert cells(book.triage(case="maybe")["flaky"], "runs_needed") == [(1,)]
    book.append(tried("maybe", 79 + more))
    assert len(book.triage(case="maybe")["fixed"]) == 1


def test_a_lasting_outage_is_a_break_and_a_deleted_case_is_gone(book):
    many = [each for number in range(8) for each in runs_of(f"db {number}", "P" * 10 + "FF")]
    book.extend(many + runs_of("deleted", "PPPPFFF"))
    assert {row["case_id"][:2] for row in book.triage()["broken"]} == {"db"}
    assert {row["status"] for row in book.rates(case="db*")} == {"broken"}
    assert book.triage(where={"run_id": ["run-9", "run-10"]})["broken"] == []


def test_a_mended_module_or_runner_leaves_at_once(book):
    failing = ("tests.test_a", "tests.test_b", "(run)")
    book.extend(each for case in failing for each in runs_of(case, "FFF"))
    book.append(tried("tests.test_a::test_x", 3))
    assert cells(book.triage()["broken"], "case_id") == [("tests.test_b",)]


def test_a_case_that_fails_on_one_leg_is_broken_there(book):
    for leg, letters in (("linux", "P" * 6), ("mac", "PPPFFF")):
        book.extend(runs_of("paths", letters, labels={"leg": leg}, part=leg))
    assert cells(book.triage()["broken"], "legs", "first_commit") == [(["mac"], commit(3))]
    assert book.rates()[0]["status"] == "broken"


def test_runs_are_in_the_gates_order_when_a_clock_is_wrong(book):
    for run, letter in enumerate("PPPPFFF"):
        at = START + timedelta(days=30 if run == 3 else run)
        fields = {"run_id": str(100 + run), "labels": {"ci": "github"}, "started_at": at}
        book.append(tried("a", run, "boom" if letter == "F" else None, **fields))
    assert cells(book.triage()["broken"], "good_commit") == [(commit(3),)]


def test_main_comes_first_in_rates(book):
    book.extend(runs_of("edited", "PFPPFPPPPP", series_identity="old"))
    book.extend(runs_of("steady", "P" * 10))
    pull = {"branch": "pull/7", "series_identity": "new"}
    book.extend([tried("edited", 11, **pull), tried("steady", 11, "boom", branch="pull/7")])
    assert cells(book.rates(), "series_identity", "status", "intermittent_rate") == [
        ("old", "flaky", 0.2),
        (None, "passing", 0),
    ]
    assert cells(book.rates(case="edited", where={"branch": "pull/7"}), "graded") == [(1,)]


@pytest.mark.slow
def test_main_is_what_the_gate_was_told(book):
    book.extend([*runs_of("a", "PFPFP", branch="trunk"), tried("a", 9, branch="pull/7")])
    assert book.triage()["branches"] == ["*"]
    book.gate(branches=["trunk"])
    assert cells([book.triage()], "branches", "runs") == [(["trunk"], 5)]


@pytest.mark.slow
def test_the_quarantine_list_names_each_leg(book):
    for system, letters in (("linux", "P" * 30), ("mac", "PF" * 14 + "PP")):
        book.extend(runs_of("a.test.js::x", letters, params={"os": system}))
    book.extend(runs_of("a.test.js::y (1)", "P" * 30))
    book.gate()
    book.quarantine("a.test.js::y", owner="web", reason="races")
    assert cells(book.triage()["quarantine"], "case_id", "leg", "owner") == [
        ("a.test.js::x", "params.os=mac", None),
        ("a.test.js::y", None, "web"),
    ]
    assert book.triage(export="jest")["cases"] == ["a.test.js::y (1)"]
    assert len(book.triage(export="jest", leg="params.os=mac")["cases"]) == 2


@pytest.mark.slow
def test_a_shallow_store_says_where_history_begins(book, cli, tmp_path):
    book.append(tried("a", 0))
    since = datetime.now(UTC).isoformat()
    book.append(tried("a", 1))
    book.push(tmp_path / "remote")
    cli("pull", tmp_path / "remote", "--since", since, "--store", "recent")
    ran = cli("triage", "--store", "recent", "--format", "markdown")
    assert f"begins on {since[:10]}" in ran.out
    assert since[:10] in ran.err


def test_an_empty_store(book, cli):
    assert "no trials yet" in cli("triage").err
