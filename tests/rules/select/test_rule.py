import pytest

from ledger import Ledger
from ledger.errors import InputError
from tests.stores import column, trial
from tests.support import ROOT

EXAMPLE = ROOT / "fixtures" / "model-selection"


def runs(model, qualities, **fields):
    return [
        trial(
            f"c{case}", "passed" if q >= 0.5 else "failed", model=model, scores={"q": q}, **fields
        )
        for case, q in enumerate(qualities)
    ]


def standings(decision):
    return {each.subject: each.verdict for each in decision.findings}


def finding(decision, name):
    (found,) = (each for each in decision.findings if each.subject == name)
    return found


@pytest.mark.slow
def test_the_worked_example(store, cli):
    cli("import", EXAMPLE / "trials.csv", "--store", store)
    words = ("select", "--policy", EXAMPLE / "policy.toml", "--store", store, "--format", "json")
    decision = cli(*words).json
    keys = ("score", "passed", "graded", "median_duration_s")
    assert [
        (each["subject"], each["verdict"], *map(each["figures"].get, keys))
        for each in decision["findings"]
    ] == [
        ("A", "selected", 77.2, 17, 21, 100.1),
        ("B -> A", "eligible", 72.9, 14, 21, 185.9),
        ("B", "eligible", 56.2, 9, 21, 132.1),
        ("C", "disqualified", 75.8, 17, 21, 106.8),
        ("D", "excluded", None, 0, 0, None),
    ]
    assert (decision["figures"]["out_of"], decision["figures"]["within_noise"]) == (85, True)
    assert "A person reviews every patch" in decision["summary"]
    assert "87.3 GB" in decision["findings"][-1]["reason"]
    with Ledger.open(store) as book:
        looping = column(book, "SELECT id FROM trials WHERE len(violations) > 0")
        assert decision["findings"][3]["cites"] == looping
        assert book.select(EXAMPLE / "policy.toml").id == decision["id"]
        assert book.verify().ok


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    def spent(seconds, gigabytes):
        usage = {"peak_gb": gigabytes, "tokens": 10 * seconds}
        return {"duration_s": seconds, "cost_usd": seconds / 10, "usage": usage}

    with Ledger.open(tmp_path_factory.mktemp("select") / "store", create=True) as book:
        book.extend(
            runs("big", [0.9] * 8, **spent(10, 70))
            + runs("small", [1, 0.1] * 4, **spent(1, 8))
            + runs("medium", [0.6, 0.6, 0.2, 0.2] * 2, **spent(3, 16))
            + runs("rogue", [1] * 8, **spent(1, 1))
            + runs("rogue", [1], retry=1, violations=["escape"])
            + runs("small", [1] * 8, cached=True, violations=["escape"])
            + runs("unmeasured", [0.8] * 8)
        )
        yield book


def select(book, **policy):
    return book.select({"metric": "scores.q", **policy}, dry_run=True)


def test_a_violation_beats_any_score_even_in_a_retry(field):
    decision = select(field)
    assert (decision.figures["selected"], standings(decision)["rogue"]) == ("big", "disqualified")
    assert standings(decision)["small"] == "eligible"
    lenient = select(field, disqualify=["other"])
    assert "escape, which the policy does not disqualify" in finding(lenient, "rogue").reason
    assert lenient.figures["selected"] == "rogue"


def test_it_says_whether_the_lead_is_within_noise(field):
    assert not select(field, candidates=["big", "medium"]).figures["within_noise"]
    close = select(field, candidates=["big", "small"])
    assert close.figures["within_noise"]
    assert "within noise" in close.summary


def test_less_time_wins(field):
    decision = select(field, metric="duration_s", candidates=["big", "small"])
    assert decision.figures["selected"] == "small"


@pytest.mark.slow
def test_budgets_convert_units_and_must_be_shown_to_hold(field):
    def within(limit, **needs):
        return select(field, budget=[{"field": "usage.peak_gb", "limit": limit, "needs": needs}])

    assert within("66 GiB").figures["selected"] == "big"
    tight = within("64 GiB")
    assert (tight.verdict, standings(tight)["big"]) == ("insufficient", "excluded")
    assert within("64 GiB", unmeasured=60).figures["selected"] == "unmeasured"
    assert within(64, unmeasured="60 GiB").figures["selected"] == "small"


def test_none_when_all_are_out(field, cli, tmp_path):
    policy = tmp_path / "select.toml"
    policy.write_text('rule = "select"\ncandidates = ["big", "rogue"]\nexclude.big = "Licence"')
    ran = cli("select", "--policy", policy, "--store", field.path, code=1)
    assert "The policy excludes it: Licence." in ran.out


@pytest.mark.slow
def test_a_cascade_pays_for_each_stage_that_ran(field):
    cascade = {"name": "ladder", "stages": ["small", "medium", "big"]}

    def ladder(metric):
        names = cascade["stages"]
        policy = {"candidates": names, "cascade": [cascade], "memory": "usage.peak_gb"}
        return finding(select(field, metric=metric, **policy), "ladder")

    replay = ladder("scores.q")
    assert replay.verdict == "eligible"
    assert replay.figures["score"] == pytest.approx((4 * 1 + 2 * 0.6 + 2 * 0.9) / 8)
    figures = [replay.figures[key] for key in ("passed", "escalated", "peak_memory")]
    assert (figures, replay.figures["median_duration_s"]) == ([8, 4, 70], 2.5)
    seconds = (4 * 1 + 2 * 4 + 2 * 14) / 8
    assert ladder("cost_usd").figures["score"] == pytest.approx(seconds / 10)
    assert ladder("usage.tokens").figures["score"] == pytest.approx(seconds * 10)


def test_a_cascade_can_win_and_falls_with_any_stage(field):
    decision = select(field, cascade=[{"stages": ["small", "big"]}, {"stages": ["big", "rogue"]}])
    assert decision.figures["selected"] == "small -> big"
    assert standings(decision)["big -> rogue"] == "disqualified"


@pytest.mark.parametrize(
    ("other", "why"),
    [
        (runs("b", [1]), "c1 has 1 trial for a and 0 for b"),
        (runs("b", [1, 1]) * 2, "c0 has 1 trial for a and 2 for b"),
        (runs("b", [1, 1], series_identity="edited"), "different versions"),
        ([*runs("b", [1]), trial("c1", "ungradable", model="b")], "no scores.q for the case c1"),
        ([], "b has no trials"),
    ],
)
def test_all_must_meet_the_same_test(book, other, why):
    book.extend(runs("a", [0.7, 0.7]) + other)
    decision = select(book, candidates=["a", "b"])
    assert (decision.verdict, decision.figures["selected"]) == ("insufficient", None)
    assert why in decision.summary
    assert select(book, exclude={"b": "Not finished"}).figures["selected"] == "a"


def test_an_empty_store_is_insufficient(book):
    assert select(book).verdict == "insufficient"


def test_a_scorecard_gives_no_more_than_its_weight(field):
    line = {"metric": "duration_s", "weight": 10, "best": 2, "worst": 6}
    policy = {"scorecard": [line, {"metric": "pass_rate", "weight": 4}]}
    decision = field.select(policy | {"candidates": ["big", "small", "medium"]})
    scores = {each.subject: each.figures["score"] for each in decision.findings}
    assert scores == {"small": 10 + 2, "medium": 7.5 + 2, "big": 0 + 4}


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"disqualifiers": ["x"]}, "did you mean 'disqualify'"),
        ({"metric": "scores.quality"}, "no chosen trial has"),
        ({"scorecard": [{"metric": "scores.q", "weight": 1}]}, "give best and worst"),
        ({"scorecard": [{"metric": "micro_f1", "weight": 1}]}, "takes macro_f1"),
        ({"scorecard": [{"metric": "pass_rate", "weight": 0}]}, "weight"),
        ({"scorecard": [{"metric": "cost_usd", "weight": 1, "best": 9, "worst": 1}]}, "below"),
        ({"budget": [{"field": "usage.tokens", "limit": "1 GB"}]}, "cannot be converted"),
        ({"budget": [{"field": "usage.peak_gb", "limit": "64 gigs"}]}, "such as"),
        ({"budget": [{"field": "usage.peak_g", "limit": 64}]}, "did you mean 'usage.peak_gb'"),
        ({"cascade": [{"stages": ["big"]}]}, "two or more"),
        ({"cascade": [{"stages": ["smal", "big"]}]}, "did you mean 'small'"),
        ({"cascade": [{"stages": ["small", "big"], "escalate_if": "unsure"}]}, "such as"),
        ({"cascade": [{"stages": ["small", "big"], "escalate_if": "outcome = fail"}]}, "failed"),
        ({"cascade": [{"stages": ["small", "big"], "escalate_if": "scores.z < 1"}]}, "scores.z"),
        ({"exclude": {"big": ""}}, "cannot be empty"),
        ({"exclude": {"Big": "Licence"}}, "exclude: no trial has 'Big'; did you mean 'big'"),
        ({"disqualify": ["Escape"]}, "disqualify: .* did you mean 'escape'"),
        ({"budget": [{"field": "cost_usd", "limit": 1, "needs": {"BIG": 2}}]}, "needs: .* 'big'"),
    ],
)
def test_bad_policies_are_refused_by_name(field, policy, message):
    with pytest.raises(InputError, match=message):
        field.select(policy)
