"""Planted histories, in which the right answer is known."""

import json
from pathlib import Path
from random import Random

import pytest

from ledger.cli.backtest import chart
from ledger.series.backtest.recorded import Tally, shifts
from ledger.series.globs import GlobIndex
from tests.git.repos import monday_after
from tests.series.samples import FILES, JSON, LISTED, REGISTRY, trials

WEEKS = 12
NOW = ("--now", monday_after(WEEKS - 1))


def by_scheme(cli, *flags):
    return {row["scheme"]: row for row in cli("backtest", *flags, *JSON).json["schemes"]}


def column(rows, key):
    return {scheme: row[key] for scheme, row in rows.items()}


def plant(checkout, churning, once, first=FILES):
    """`churning` changes every week, and the files of `once` in week 6."""
    weeks = [{churning: f"week {week}"} for week in range(WEEKS)]
    weeks[0] |= first
    weeks[6] |= once
    return checkout.weekly(weeks)


def test_churn_is_traced_to_its_file(cli, checkout):
    plant(checkout, "harness/run.py", {"evals/cart.txt": "2"})
    rows = by_scheme(cli, *LISTED, *NOW)
    assert column(rows, "qualifying") == {"name": 2, "owned": 1, "inputs": 0, "commit": 0}
    assert rows["owned"]["shares"] == [0] * 9 + [0.5] * 3
    assert rows["inputs"]["causes"] == [
        {"file": "harness/run.py", "resets": 22, "qualifying_without": 1},
        {"file": "evals/cart.txt", "resets": 1, "qualifying_without": 0},
    ]
    table = cli("backtest", *LISTED, *NOW).out
    assert "The harness changed 11 times" in table
    assert table.count("100% ┤") == 4


def test_each_cause_agrees_with_a_scheme_that_excludes_it(book, checkout):
    random, names = Random(4), [f"f{number}" for number in range(9)]
    cases = {name: {"files": random.sample(names, 3), "trials": 3} for name in "abcdefghijkl"}
    Path("cases.json").write_text(json.dumps({"cases": cases}))
    changes = [{random.choice(names): str(week)} for week in range(1, WEEKS)]
    checkout.weekly([dict.fromkeys(names, "0"), *changes])

    def row(scheme):
        return book.backtest(registry="cases.json", schemes=[scheme], now=NOW[1])["schemes"][0]

    causes = row("owned")["causes"]
    assert len({cause["qualifying_without"] for cause in causes}) > 1
    for cause in causes:
        Path("less.toml").write_text(f'exclude = ["{cause["file"]}"]')
        assert row("less.toml")["qualifying"] == cause["qualifying_without"]


@pytest.mark.parametrize(
    ("flags", "qualifying"),
    [
        ((), 1),
        (("--min-trials", 6), 2),
        (("--min-trials", 7), 1),
        (("--window", 9), 0),
        (("--weeks", 9), 0),
        (("--every", 1), 2),
        (("--every", 14), 0),
    ],
)
def test_cadence_window_and_minimum(cli, checkout, flags, qualifying):
    plant(checkout, "README.md", {"evals/cart.txt": "2"})
    assert by_scheme(cli, *LISTED, *NOW, *flags)["owned"]["qualifying"] == qualifying


def test_tiers_and_trials_per_run(cli, checkout):
    more = '[cases.soak]\nfiles = "README.md"\ntier = "nightly"\n'
    more += '[cases.panel]\nfiles = "evals/cart.txt"\ntier = "gate"\ntrials = 2\n'
    plant(checkout, "README.md", {"evals/cart.txt": "2"}, FILES | {"cases.toml": REGISTRY + more})
    row = by_scheme(cli, *LISTED, *NOW)["owned"]
    assert (row["qualifying"], row["present"]) == (2, 3)


def test_a_pytest_project_needs_no_registry(cli, checkout):
    plant(checkout, "app.py", {"a/conftest.py": ""}, {"a/test_a.py": "", "b/test_b.py": ""})
    rows = by_scheme(cli, *NOW)
    assert column(rows, "qualifying") == {"name": 2, "owned": 1, "inputs": 0, "commit": 0}


def test_a_bump_resets_as_it_does_when_stamping(cli, book, checkout):
    commits = plant(checkout, "README.md", {"harness-version.json": '{"version": 1}'})
    causes = by_scheme(cli, *LISTED, *NOW)["owned"]["causes"]
    assert causes == [{"file": "(harness bump)", "resets": 2, "qualifying_without": 2}]
    book.extend(trials("cart", commits[5], "P" * 9) + trials("cart", commits[6], "F" * 9))
    row = by_scheme(cli, "--recorded", *LISTED)["owned"]
    assert (row["series"], row["shifts"]) == (2, [])


def test_only_the_right_scheme_has_neither_cost(cli, book, checkout):
    """The prompt decides whether `cart` passes. The harness churns and changes nothing."""
    commits = plant(checkout, "harness/run.py", {"prompts/system.md": "worse"})
    for week, commit in enumerate(commits):
        cart = trials("cart", commit, "PPPP" if week < 6 else "FFPF")
        book.extend(cart + trials("login", commit, "PPFP"))
    rows = by_scheme(cli, "--recorded", *LISTED)
    assert column(rows, "qualifying") == {"name": 2, "owned": 2, "inputs": 0, "commit": 0}
    assert column(rows, "resets") == {"name": 0, "owned": 1, "inputs": 22, "commit": 22}
    assert (rows["owned"]["shifts"], rows["owned"]["quiet_resets"]) == ([], 0)
    assert rows["inputs"]["quiet_resets"] >= 21
    (shift,) = rows["name"]["shifts"]
    assert (shift["case_id"], shift["commit_sha"]) == ("cart", commits[6])
    assert (shift["passed_before"], shift["passed_after"]) == (24, 6)
    assert commits[6][:10] in cli("backtest", "--recorded", *LISTED).out


def test_steady_series_rarely_show_a_shift():
    random = Random(1)

    def steady():
        return [Tally(sum(random.random() < 0.7 for _ in range(3)), 3) for _ in range(20)]

    assert sum(bool(shifts([steady() for _ in range(5)])) for _ in range(200)) <= 10


def test_a_shallow_clone_is_said_to_be_one(cli, book, checkout, tmp_path):
    commits = plant(checkout, "README.md", {})
    book.extend(trials("cart", commits[0], "P") + trials("cart", commits[-1], "P"))
    flags = (*LISTED, "--repo", checkout.clone(tmp_path / "shallow", "--depth=3"), *JSON)
    weekly, recorded = cli("backtest", *NOW, *flags), cli("backtest", "--recorded", *flags)
    assert weekly.json["revisions"] == commits[-3:]
    assert recorded.json["missing"] == commits[:1]
    assert all(ran.json["shallow"] and "shallow clone" in ran.err for ran in (weekly, recorded))


def test_a_path_is_matched_only_when_it_changes(cli, checkout, monkeypatch):
    plant(checkout, "README.md", {})
    matched, fitting = [], GlobIndex.fitting
    monkeypatch.setattr(
        GlobIndex, "fitting", lambda index, path: matched.append(path) or fitting(index, path)
    )
    cli("backtest", *LISTED, *NOW)
    assert len(matched) == len(FILES) + WEEKS - 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--recorded", "--weeks", 3), "--weeks is not for --recorded"),
        (("--pool", "model"), "--pool needs --recorded"),
        (("--now", "2020-01-01"), "later --now"),
        (("--ref", "trunk"), "no commit is called 'trunk'"),
        (("--scheme", "ownd"), "neither a file nor one of"),
        (("--repo", ".."), "not in a git repository"),
    ],
)
def test_bad_requests(cli, checkout, flags, cause):
    checkout.weekly([FILES])
    assert cause in cli("backtest", *flags, code=2).err


def test_the_chart_shows_every_share_above_zero_and_fits():
    assert list(chart([0, 0.001, 0.5, 1], 80)) == [
        "100% ┤      ██",
        "     │    ▄▄██",
        "  0% ┤  ▁▁████",
    ]
    assert {len(line) for line in chart([1] * 500, 40)} == {40}


def test_a_quiet_repository_is_said_to_flatter_every_scheme(cli, checkout):
    plant(checkout, "harness/run.py", {})
    assert "--now " in cli("backtest", *LISTED, "--now", monday_after(WEEKS + 20)).err
    assert "--now " not in cli("backtest", *LISTED, *NOW).err


def test_what_a_registry_names_in_vain_is_warned_of(cli, checkout):
    plant(checkout, "harness/run.py", {})
    registry = {"cases": {"a": {"files": ["harness/*"]}}, "tests": ["tset/*"], "blocking": ["gaet"]}
    Path("slips.json").write_text(json.dumps(registry))
    said = cli("backtest", "--registry", "slips.json", *NOW).err
    assert ("tset/*" in said, "gaet" in said) == (True, True)
