import numpy as np
import pytest

from ledger.stats.mean_rate import mean_rate_interval
from ledger.stats.rates import wilson


@pytest.mark.parametrize("passes", [0, 1, 17, 30])
def test_one_trial_for_each_case_gives_wilsons_interval(passes):
    cases = [[1.0]] * passes + [[0.0]] * (30 - passes)
    assert mean_rate_interval(cases) == pytest.approx((passes / 30, *wilson(passes, 30)))


def test_repeats_of_like_cases_narrow_it():
    _, low, high = mean_rate_interval([[0.45], [0.55]] * 20)
    assert high - low < wilson(20, 40)[1] - 0.5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sizes", "repeats"), [([1] * 30, 20), ([10] * 5, 1), ([2, 5, 10, 40] * 3, 1), ([4] * 10, 5)]
)
@pytest.mark.parametrize(("truth", "likeness"), [(0.5, 1), (0.5, 10), (0.9, 1), (0.9, 10)])
def test_it_covers_the_true_rate(sizes, repeats, truth, likeness):
    draw, covered = np.random.default_rng(1), 0
    for _ in range(400):
        chances = draw.beta(truth * likeness, (1 - truth) * likeness, len(sizes))
        clusters = [
            (draw.binomial(repeats, chance, size) / repeats).tolist()
            for chance, size in zip(chances, sizes, strict=True)
        ]
        _, low, high = mean_rate_interval(clusters)
        covered += low <= truth <= high
    assert covered >= 0.92 * 400
