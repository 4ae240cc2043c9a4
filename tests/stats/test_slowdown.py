import numpy as np
import pytest

from ledger.stats.slowdown import slowdowns
from tools.slower_alarms import NOISES, durations, with_slowdowns


@pytest.mark.parametrize("noise", NOISES)
def test_noise_raises_no_alarm(noise):
    assert list(slowdowns(durations(noise, 300, 60, seed=1))) == []


def test_a_doubling_is_placed_among_slow_machines_and_gaps():
    seconds = with_slowdowns(durations("slow machines", 100, 60, seed=1), slowed=3, last=20)
    seconds[:, 7] = seconds[50:, 30:] = np.nan
    found = list(slowdowns(seconds))
    assert [each.row for each in found] == [0, 1, 2]
    assert all(36 < each.last_fast < 40 <= each.first_slow < 43 for each in found)


@pytest.mark.parametrize(
    "row", [[1] * 30 + [3] * 20 + [1] * 5, [1] * 30 + [3] * 4, [0.01] * 20 + [0.05] * 20]
)
def test_a_mended_brief_or_tiny_slowdown_is_none(row):
    assert list(slowdowns(np.array([row], float))) == []
