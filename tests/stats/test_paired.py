import json
import random
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.stats import paired, rates
from ledger.stats.paired import Unit
from tests.support import shared


def differing(differences):
    return [Unit((0, 1), (each, 1)) for each in differences]


def mean_and_se(cases):
    shares = [(sum(case), len(case)) for case in cases]
    return [paired.ratio(shares), paired.paired_se([Unit((0, 1), each) for each in shares])]


def bootstrap(d, seed, resamples):
    assert (seed, resamples) == (paired.SEED, paired.RESAMPLES)
    return list(paired.bootstrap(differing(d)))


REFERENCES = {
    "pass_at_k": lambda s, n, k: rates.pass_at_k(s, n, k),
    "pass_all_k": lambda s, n, k: rates.pass_all_k(s, n, k),
    "clustered_se": mean_and_se,
    "sign_flip": lambda d: paired.sign_flip(differing(d)).higher,
    "paired_se": lambda d: [paired.values(differing(d))[1], paired.paired_se(differing(d))],
    "mde": paired.detectable,
    "cases_needed": paired.cases_needed,
    "bootstrap": bootstrap,
}


@pytest.mark.parametrize("name", REFERENCES)
def test_reference_values(name):
    for case in json.loads(shared("stats/golden.json").read_text())[name]["cases"]:
        expected = case["out"] and pytest.approx(case["out"], rel=1e-9, abs=1e-12)
        assert REFERENCES[name](**case["in"]) == expected


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=7))
def test_the_sign_flip_keeps_the_ties_of_exact_fractions(thirds):
    exact = [Fraction(after - before, 3) for before, after in thirds]
    sums = [sum(signed) for signed in product(*((d, -d) for d in exact))]
    units = [Unit((round(a / 3, 12), 1), (round(b / 3, 12), 1)) for a, b in thirds]
    assert paired.sign_flip(units) == (
        sum(each <= sum(exact) for each in sums) / len(sums),
        sum(each >= sum(exact) for each in sums) / len(sums),
    )


def test_drawn_signs_come_close_to_the_binomial():
    # 20 or more heads in 30 tosses.
    chances = paired.sign_flip(differing([1] * 20 + [-1] * 10))
    assert chances.higher == pytest.approx(0.04937, abs=0.006)
    assert paired.sign_flip(differing([1] * 30)).higher == 1 / 10_001


def test_draws_never_change():
    units = differing([(index * index) % 7 - 2 for index in range(25)])
    assert paired.bootstrap(units) == (-0.6, 0.52)
    assert paired.sign_flip(units) == (0.5, 0.6087646484375)


def test_a_pooled_ratio_is_recomputed_from_the_resampled_sums():
    units = [Unit((0, 100), (100, 100)), Unit((0, 1), (0, 1))]
    assert paired.values(units) == (0, 100 / 101)
    assert paired.bootstrap(units, alpha=0.9) == (100 / 101, 100 / 101)


@pytest.mark.parametrize("scale", [1e-6, 1e17])
def test_the_scale_of_the_values_does_not_matter(scale):
    differences = [3, 1, -1, 2, 0, 5, 4]
    plain, scaled = differing(differences), differing([d * scale for d in differences])
    assert paired.sign_flip(scaled) == paired.sign_flip(plain)
    assert [end / scale for end in paired.bootstrap(scaled)] == pytest.approx(
        paired.bootstrap(plain)
    )


def test_blocks_give_the_interval_of_their_units_however_those_are_ordered():
    rng = random.Random(2)
    units = differing(sorted(rng.gauss(0.1, 1) for _ in range(7_001)))
    mean, reach = paired.values(units)[1], 1.96 * paired.paired_se(units)
    assert paired.bootstrap(units) == pytest.approx((mean - reach, mean + reach), abs=reach / 10)


def test_power_and_repeats_by_hand():
    assert paired.cases_needed(1, 1, 0.025, 0.8) == 8  # (1.96 + 0.84)², rounded up
    assert paired.detectable(1, 4, 0.025, 0.8) == pytest.approx(1.4008, abs=1e-4)
    assert (rates.pass_at_k(1, 4, 2), rates.pass_all_k(3, 4, 2)) == (0.5, 0.5)


def test_units_beyond_those_resampled_are_dealt_into_blocks_as_they_were_at_release():
    """Stored decisions hold these draws, and no frozen store has so many cases."""
    units = [Unit((i % 7 / 7, 1), (i * i % 13 / 13 + 0.01, 1)) for i in range(2500)]
    assert len(units) > paired.MOST_RESAMPLED
    assert paired.bootstrap(units) == (0.02587745587745599, 0.05936083430707095)
    assert paired.sign_flip(units) == (1.0, 9.999000099990002e-05)
