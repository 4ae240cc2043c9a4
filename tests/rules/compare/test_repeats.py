"""Unequal repeats, `--no-worse-than` and `--plan`."""

import runpy

import pytest

from ledger.decisions.decide import decide
from ledger.errors import InputError
from ledger.rules.compare.v1.rule import RULE as V1
from ledger.stats.bounds import bounds
from ledger.stats.paired import Unit
from tests.rules.compare.test_rule import arm
from tests.stores import built_once
from tests.support import ROOT

# 96% of 25 trials pass in each of 30 cases.
OFTEN = ("P" * 24 + "F ") * 30


@built_once
def arms(book):
    book.extend(
        arm("often", OFTEN)
        + arm("once", "P " * 30)
        + arm("twin", "P " * 30)
        + arm("slipped", "F " * 3 + "P " * 27)
        + arm("broken", "F " * 15 + "P " * 15)
    )


def by_version_1(book, baseline, challenger):
    question = {"baseline": baseline, "challenger": challenger}
    return decide(book._reader, V1, V1.policy(), question, dry_run=True)


@pytest.mark.slow
def test_one_lucky_repeat_is_not_better_than_many(book):
    arms(book)
    assert by_version_1(book, "often", "once").verdict == "better"
    decision = book.compare("often", "once")
    assert (decision.verdict, decision.figures["low"]) == ("no_difference", 0)
    assert decision.figures["p_value"] == pytest.approx(2 * (25 / 26) ** 30, abs=0.03)
    assert book.compare("often", "broken").verdict == "worse"
    assert book.verify().ok


def test_equal_repeats_keep_their_figures(book):
    arms(book)
    old, new = by_version_1(book, "once", "broken"), book.compare("once", "broken")
    assert (new.verdict, new.summary, new.figures) == (old.verdict, old.summary, old.figures)


def test_one_run_is_not_taken_for_many_independent_ones(book):
    outcomes = "PPPPPPPPPPPPPPPPPPPF"
    for run, letter in enumerate(outcomes):
        book.extend(arm("nightly", f"{letter} " * 20, run_id=f"n{run}"))
    book.extend(arm("one-run", "PPPPPPPPPP " * 20, run_id="r"))
    assert book.compare("nightly", "one-run").verdict != "better"


@pytest.mark.parametrize(
    ("challenger", "allowance", "verdict", "code"),
    [
        ("slipped", 0.05, "insufficient", 3),
        ("slipped", 0.25, "no_worse", 0),
        ("twin", 0.05, "insufficient", 3),
        ("twin", 0.1, "no_worse", 0),
        ("twin", 0, "insufficient", 3),
        ("broken", 0.1, "worse", 1),
    ],
)
def test_no_worse_than(book, cli, challenger, allowance, verdict, code):
    arms(book)
    words = ("compare", "once", challenger, "--no-worse-than", allowance, "--format", "json")
    assert cli(*words, code=code).json["verdict"] == verdict


def test_no_worse_than_follows_the_direction(book):
    book.extend(arm("a", "P " * 40, duration_s=10) + arm("b", "P " * 40, duration_s=5))
    assert book.compare("a", "b", metric="duration_s", no_worse_than=0).verdict == "no_worse"
    assert book.compare("b", "a", metric="duration_s", no_worse_than=1).verdict == "worse"


@pytest.mark.parametrize(("failures", "exact"), [(0, 0.0950), (3, 0.2386), (15, 0.6611)])
def test_the_bound_is_clopper_and_pearsons_for_passes_and_failures(failures, exact):
    units = [Unit((1, 1), (case >= failures, 1)) for case in range(30)]
    assert bounds(units, 1, 0.05)[0] == pytest.approx(-exact, abs=0.006)


def test_a_plan_needs_no_trials_and_uses_those_that_there_are(book, cli):
    rows = book.compare_plan(0.1)
    # (1.96 + 0.84)² * (0.09 + 0.5) / 0.1², and two for a small sample.
    assert (rows[0]["repeats"], rows[0]["cases"], rows[0]["trials"]) == (1, 466, 932)
    arms(book)
    measured = cli("compare", "often", "--plan", 0.1, "--format", "json").json
    assert [row["cases"] for row in measured] == [136, 105, 94, 86, 79]
    assert "none was repeated" in cli("compare", "once", "slipped", "--plan", 0.1).out
    assert "name both" in cli("compare", "once", code=2).err
    assert book.decisions() == []


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (0, {}, "above 0"),
        (5, {}, "between 0 and 1"),
        (0.1, {"metric": "micro_f1"}, "no mean of trials"),
        (0.1, {"metric": "duration_s"}, "name an arm"),
        (0.1, {"cluster": "labels.x"}, "both arms"),
        (0.1, {"no_worse_than": 0.1}, "give no margin"),
    ],
)
def test_bad_plans_are_refused(book, change, settings, message):
    with pytest.raises(InputError, match=message):
        book.compare_plan(change, **settings)


@pytest.mark.slow
def test_a_slice_of_the_grid_holds_its_error_rate_and_its_power():
    tool = runpy.run_path(str(ROOT / "tools/simulate_compare.py"))
    scenario, simulate = tool["Scenario"], tool["simulate"]
    for correlation in (0, 0.3):
        seen = simulate(scenario("pass_rate", 0.96, (1, 30), (1, 1), correlation), 150)
        assert seen["v1", "better"] > 0.15
        assert seen["v2", "better"] + seen["v2", "worse"] <= 0.05
    seen = simulate(scenario("pass_rate", 0.6, (10, 1), (2, 1), change=0.2), 60)
    assert seen["v2", "better"] >= 0.7
