import random

import pytest

from ledger import Ledger
from ledger.errors import InputError
from ledger.query.metrics import Metric, per_series
from ledger.query.selection import Selection
from tests.stores import trial


def values(book, metric, ungradable="exclude", **selection):
    cases = dict(book.sql("SELECT series_id, case_id FROM series").fetchall())
    found = per_series(book._reader.session(), Selection(**selection), metric, ungradable)
    return {cases[series]: value for series, value in found.items()}


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    with Ledger.open(tmp_path_factory.mktemp("metrics") / "store", create=True) as book:
        book.extend(
            [
                trial("a", counts={"tp": 2}, scores={"q": 0.9, "logp": -1}, duration_s=1),
                trial("a", "failed", counts={"tp": 1, "fp": 3, "fn": 1}, scores={"q": 0.3}),
                trial("a", "failed", counts={"fn": 2}, scores={"logp": -3}, duration_s=2),
                trial("a", "ungradable", duration_s=9),
                trial("a", cached=True, counts={"tp": 50}, scores={"q": 1}, duration_s=0),
                trial("a", "skipped", scores={"q": 1}),
                trial("b", counts={"tp": 4, "fp": 0, "fn": 0}),
                trial("c", "ungradable"),
            ]
        )
        yield book


@pytest.mark.parametrize(
    ("metric", "excluded", "failed"),
    [
        ("pass_rate", 1 / 3, 1 / 4),
        ("pass@2", 2 / 3, 1 / 2),
        ("pass^1", 1 / 3, 1 / 4),
        ("pass^2", 0, 0),
        ("pass@4", None, 1),
        ("micro_f1", 6 / 12, 6 / 14),
        ("precision", 3 / 6, 3 / 6),
        ("recall", 3 / 6, 3 / 8),
        ("macro_f1", (1 + 1 / 3) / 3, (1 + 1 / 3) / 4),
        ("weighted_f1", (1 + 1 / 3) / 2 / 3, (1 + 1 / 3) / 2 / 4),
        ("scores.q", 0.6, 0.4),
        ("scores.logp", -2, -7 / 3),
        ("duration_s", 1.5, 4),
    ],
)
def test_each_metric_with_ungradable_trials_left_out_and_failed(measured, metric, excluded, failed):
    assert values(measured, metric)["a"] == pytest.approx(excluded)
    assert values(measured, metric, "fail")["a"] == pytest.approx(failed)


def test_a_series_without_a_value_has_none(measured):
    assert values(measured, "scores.q") == {"a": 0.6, "b": None, "c": None}
    assert values(measured, "micro_f1", "fail")["c"] is None
    assert values(measured, "scores.q", case="absent") == {}


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("pass_rat", "did you mean 'pass_rate'"),
        ("pass@0", "as in pass@3"),
        ("score.q", "did you mean 'scores.q'"),
        ("scores", "name one"),
        ("model", "is not a metric"),
        ("scores.qq", "no chosen trial has 'scores.qq' .did you mean 'scores.q'"),
        ("cost_usd", "no chosen trial has 'cost_usd'"),
        ("scores.x'); --", "no chosen trial has"),
    ],
)
def test_a_metric_that_cannot_be_had_is_named(measured, metric, message):
    with pytest.raises(InputError, match=message):
        values(measured, metric)


def test_values_that_cannot_be_summed_are_refused(book):
    book.extend([trial("a", scores={"q": 1e300}), trial("b", counts={"tp": -1})])
    with pytest.raises(InputError, match="too large"):
        values(book, "scores.q")
    with pytest.raises(InputError, match="negative"):
        values(book, "macro_f1")
    with pytest.raises(InputError, match=r"needs counts\.tp"):
        values(book, "micro_f1", case="a")


def test_sums_do_not_depend_on_order(book):
    rng = random.Random(1)
    scores = [rng.random() * 10 ** rng.randint(-6, 9) for _ in range(300)]
    orders = {"up": sorted(scores), "down": sorted(scores, reverse=True), "mixed": scores}
    book.extend(trial(case, scores={"q": q}) for case, order in orders.items() for q in order)
    (mean,) = set(values(book, "scores.q").values())
    assert mean == pytest.approx(sum(scores) / 300)


def test_resources_are_better_lower():
    names = ["duration_s", "cost_usd", "usage.tokens", "scores.q", "pass^2"]
    assert [Metric.parse(name).lower_is_better for name in names] == [True] * 3 + [False] * 2
    assert Metric.parse("scores.loss", "lower").lower_is_better
