"""Seeded simulations of the rule's own pairing and judging, at 12 cases."""

import random
from collections import Counter

import pytest

from ledger.query.metrics import Metric
from ledger.records.times import now
from ledger.rules.compare.v1.cells import Cell
from ledger.rules.compare.v1.facts import Arm, Facts
from ledger.rules.compare.v1.pairing import pair_up
from ledger.rules.compare.v1.policy import ComparePolicy
from ledger.rules.compare.v1.rule import RULE

pytestmark = pytest.mark.slow

CASES, EXPERIMENTS = 12, 600
# 5%, and two standard errors of the simulation.
ALLOWED = 0.05 + 2 * (0.05 * 0.95 / EXPERIMENTS) ** 0.5


def verdicts(name, tally, experiments=EXPERIMENTS):
    """`tally(rng, ease, arm)` draws one arm's results on a case. Gives each verdict's share."""
    rng, metric, seen = random.Random(12), Metric.parse(name), Counter()
    for _ in range(experiments):
        cells = []
        for case in range(CASES):
            ease = rng.random()
            for arm in (0, 1):
                drawn = tally(rng, ease, arm)
                cells.append(
                    Cell(f"{case:02}", arm, "", None, "", "", "", None, *drawn[2:] * 2, drawn)
                )
        facts = Facts([Arm("a"), Arm("b")], [metric], pair_up(cells, metric), [], [], {})
        seen[RULE.judge(ComparePolicy(metric=name), facts, now()).verdict] += 1 / experiments
    return seen


def passes(rng, ease, trials):
    return [sum(rng.random() < ease for _ in range(trials)), trials, trials]


def found(rng, ease, trials):
    gold = trials * (1 + int(20 * ease**3))
    tp = passes(rng, ease, gold)[0]
    return [2 * tp, tp + gold + passes(rng, 0.3, 5 * trials)[0], trials]


@pytest.mark.parametrize(
    ("metric", "tally"),
    [
        ("pass_rate", lambda rng, ease, arm: passes(rng, ease, 3)),
        ("pass_rate", lambda rng, ease, arm: passes(rng, ease, 10 if arm else 2)),
        ("scores.q", lambda rng, ease, arm: [rng.gauss(ease, 0.2), 1, 1]),
        ("duration_s", lambda rng, ease, arm: [rng.lognormvariate(3 * ease, 1), 1, 1]),
        ("micro_f1", lambda rng, ease, arm: found(rng, ease, 4 if arm else 1)),
    ],
    ids=["passes", "unequal repetitions", "normal", "long tail", "pooled counts"],
)
def test_equal_arms_are_seldom_called_better_or_worse(metric, tally):
    seen = verdicts(metric, tally)
    assert seen["better"] + seen["worse"] <= ALLOWED


def test_a_difference_as_large_as_the_margin_is_seldom_called_none():
    seen = verdicts("pass_rate", lambda rng, ease, arm: passes(rng, ease / 2 + 0.25 * (1 + arm), 3))
    assert seen["no_difference"] <= ALLOWED


def test_a_large_difference_is_found():
    seen = verdicts(
        "scores.q", lambda rng, ease, arm: [rng.gauss(ease + 0.3 * arm, 0.2), 1, 1], 100
    )
    assert seen["better"] >= 0.8
