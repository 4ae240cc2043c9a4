import pytest

from ledger.stats.rates import flips, read, status, wilson


@pytest.mark.parametrize(
    ("graded", "flakes", "expected"),
    [
        ("", 0, "insufficient"),
        ("PPP", 0, "insufficient"),
        ("F", 0, "insufficient"),
        ("P" * 10, 0, "passing"),
        ("FP", 1, "flaky"),
        ("FFFFFP", 5, "flaky"),
        ("PPPFPPPPPFPPPP", 0, "flaky"),
        ("PFPFP", 0, "flaky"),
        ("PPPPPFPPPPPP", 0, "flaky"),
        ("PPFPPPFPPPFPPF", 0, "flaky"),
        ("PFPFFPFPFPFFF", 0, "flaky"),
        ("P" * 11 + "F", 0, "broken"),
        ("PPFFF", 0, "broken"),
        ("FFF", 0, "broken"),
        ("PPPFPPPPPPPPPPPPFFFFF", 1, "broken"),
        ("PPPPFFFFPPPP", 0, "passing"),
        ("PPPPFFFFPPPPPPPPFFFFPP", 0, "passing"),
        ("PPPPFFFFPPPPPPPPF", 0, "broken"),
        ("PPPPPfPPPPfP", 0, "passing"),
        ("P" * 11 + "f", 0, "passing"),
        ("P" * 11 + "ff", 0, "broken"),
        ("PPPPPPPPFFfFPP", 0, "passing"),
        ("PPRRRRPP", 4, "flaky"),
    ],
)
def test_status(graded, flakes, expected):
    assert status(read(graded, flakes), qualifies=len(graded) >= 10) == expected


def test_flips():
    assert [flips(each) for each in ("", "PP", "PFP", "PFPF", "PPFF")] == [0, 0, 2, 3, 1]


def test_wilson_interval():
    assert wilson(10, 10) == (pytest.approx(0.722467, abs=1e-6), 1.0)
    assert wilson(0, 10) == (0.0, pytest.approx(0.277533, abs=1e-6))
    assert wilson(5, 10) == pytest.approx((0.236593, 0.763407), abs=1e-6)
