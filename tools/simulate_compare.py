"""How often the test of `compare`, `select` and `certify` finds a difference in synthetic arms.

    python tools/simulate_compare.py [EXPERIMENTS]

It is seeded, calls the rules' own tests, and opens no store. It prints the table in
`docs/compare.md`. Version 2 never finds what version 1 does not, so it is only asked then.
"""

import sys
from collections import Counter
from typing import NamedTuple

import numpy as np

from ledger.query.metrics import Metric
from ledger.rules.compare.v2.inference import least_sure, measure_of, summed
from ledger.rules.compare.v2.repeats import Match, Repeat
from ledger.stats import paired

ALPHA = 0.05


class Scenario(NamedTuple):
    metric: str
    rate: float
    baseline: tuple[int, int]
    challenger: tuple[int, int]
    """Runs, and trials of each case in each run."""
    correlation: float = 0
    """Between a case's trials in one run."""
    change: float = 0
    cases: int = 30


GRID = [
    Scenario("pass_rate", 0.96, (1, 60), (1, 1)),
    Scenario("pass_rate", 0.96, (1, 60), (1, 1), 0.3),
    Scenario("pass_rate", 0.96, (20, 3), (1, 3), 0.5),
    Scenario("pass_rate", 0.96, (30, 1), (1, 10), 0.5),
    Scenario("pass_rate", 0.9, (20, 1), (1, 10), 0.2),
    Scenario("pass_rate", 0.99, (1, 20), (1, 1), cases=60),
    Scenario("pass_rate", 0.9, (1, 20), (1, 1), 0.1, cases=12),
    Scenario("pass_rate", 0.5, (1, 20), (1, 1), 0.3),
    Scenario("pass_rate", 0.8, (1, 3), (1, 3), 0.3),
    Scenario("pass^2", 0.96, (1, 20), (1, 2)),
    Scenario("micro_f1", 0.98, (1, 20), (1, 1)),
    Scenario("duration_s", 0.5, (1, 20), (1, 1)),
    Scenario("duration_s", 0.5, (1, 20), (1, 1), 0.3),
    Scenario("pass_rate", 0.96, (1, 60), (1, 1), change=-0.3),
    Scenario("pass_rate", 0.7, (1, 20), (1, 1), change=0.2),
    Scenario("pass_rate", 0.6, (10, 1), (2, 1), change=0.2),
    Scenario("pass_rate", 0.6, (1, 10), (1, 2), 0.3, change=0.25),
    Scenario("pass_rate", 0.6, (20, 1), (1, 5), change=0.15),
]


def tallies(rng, scenario, rate, runs, each):
    """By case, run and trial."""
    shape, rho = (scenario.cases, runs, each), scenario.correlation
    ones = np.ones(shape)
    if scenario.metric == "duration_s":
        shared, own = rng.normal(size=(*shape[:2], 1)), rng.normal(size=shape)
        return np.stack([np.exp(1.5 * (rho**0.5 * shared + (1 - rho) ** 0.5 * own)), ones, ones], 3)
    if rho:
        rate = rng.beta(rate * (1 / rho - 1), (1 - rate) * (1 / rho - 1), (*shape[:2], 1))
    if scenario.metric == "micro_f1":
        found, wrong = rng.binomial(2, rate, shape), 5 * (rng.random(shape) > rate)
        return np.stack([2 * found, found + wrong + 2, ones], 3)
    return np.stack([rng.random(shape) < rate, ones, ones], 3)


def arm(rng, scenario, rate, size):
    return [
        [Repeat(str(run), trial) for run, trials in enumerate(case) for trial in trials]
        for case in tallies(rng, scenario, rate, *size).tolist()
    ]


def claims(rng, scenario):
    """Which of the versions `v1` and `v2` find a difference in one experiment, and which way."""
    metric = Metric.parse(scenario.metric)
    before = arm(rng, scenario, scenario.rate, scenario.baseline)
    after = arm(rng, scenario, scenario.rate + scenario.change, scenario.challenger)
    measure, matches = measure_of(metric), [*map(Match, before, after)]
    units = [
        paired.Unit(*(measure(summed([each.tallies for each in side])) for side in match[:2]))
        for match in matches
    ]
    baseline, challenger = paired.values(units)
    if abs(challenger - baseline) <= 1.3 * paired.paired_se(units):
        return []  # Far from any verdict, so spare the draws.
    side = "higher" if challenger > baseline else "lower"
    way = "better" if (side == "lower") == metric.lower_is_better else "worse"
    old = new = paired.sign_flip(units)
    if getattr(old, side) <= ALPHA / 2 and len(before[0]) != len(after[0]):
        new = least_sure(old, [[each] for each in matches], measure)
    return [(name, way) for name, p in (("v1", old), ("v2", new)) if getattr(p, side) <= ALPHA / 2]


def simulate(scenario, experiments):
    """The share of experiments for each rule and way."""
    rng = np.random.default_rng(20260301)
    seen = Counter(each for _ in range(experiments) for each in claims(rng, scenario))
    return Counter({key: count / experiments for key, count in seen.items()})


def main(experiments):
    for scenario in GRID:
        seen = simulate(scenario, experiments // 5 if scenario.change else experiments)
        sizes = " against ".join(
            "{}×{}".format(*s) for s in (scenario.baseline, scenario.challenger)
        )
        cells = [f"`{scenario.metric}`", scenario.cases, scenario.rate, scenario.change, sizes]
        cells += [scenario.correlation]
        cells += [f"{seen[rule, 'better'] + seen[rule, 'worse']:.1%}" for rule in ("v1", "v2")]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)
