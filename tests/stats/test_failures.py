import pytest

from ledger.stats.failures import breakages, outage_limit, streak_chance


@pytest.mark.parametrize(
    ("letters", "found"),
    [
        ("." * 20 + "FFF..", [(20, 23)]),
        ("." * 20 + "FF..", []),
        ("FF.F.FFF.F" * 3, []),
        ("F" * 30, []),
        ("." * 10 + "F" * 20 + "." * 10 + "FFF", [(10, 30), (40, 43)]),
    ],
)
def test_a_breakage_is_a_streak_that_the_rest_makes_improbable(letters, found):
    assert [(r.start, r.stop) for r in breakages([each == "F" for each in letters])] == found


def test_an_outage_is_well_over_the_usual_number_of_failures():
    assert outage_limit([], 20) == 5
    assert outage_limit([0, 1, 900], 1000) == 51
    assert outage_limit([15, 16, 17], 50) == 32


def test_the_chance_of_a_streak_allows_for_what_each_failure_teaches():
    assert streak_chance(2, 1, 9) == pytest.approx(1.5 / 10 * 2.5 / 11)
