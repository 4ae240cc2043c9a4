"""What the gate's tests of history are made of."""

import json
import math

import pytest

from ledger.stats.changepoint import first_bad_shares, onset
from ledger.stats.sequential import e_below, is_below, split_outages
from ledger.stats.tests import fisher_drop, holm
from tests.support import shared


def change_point(s, n):
    shares = first_bad_shares(s, n)
    return shares and [float(each) for each in shares]


REFERENCES = {
    "log_e_below": lambda s, n, p0: math.log(e_below(s, n - s, p0)),
    "fisher_drop": lambda s0, n0, s1, n1: fisher_drop(s0, n0, s1, n1),
    "holm": lambda p: holm(p),
    "change_point": change_point,
}


@pytest.mark.parametrize("name", REFERENCES)
def test_reference_values(name):
    for case in json.loads(shared("stats/golden.json").read_text())[name]["cases"]:
        found, expected = REFERENCES[name](**case["in"]), case["out"]
        if found == math.inf:
            assert expected > 700  # beyond a double
        else:
            assert found == (expected and pytest.approx(expected, rel=1e-9, abs=1e-12))


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ("P" * 20 + "F", False),
        ("PFPFPFPP", True),
        ("PFPFPFPP" + "P" * 30, False),
        ("P" * 1000 + "FP" * 5, True),
    ],
    ids=["one failure", "flaky", "recovered", "after a long good past"],
)
def test_is_below(history, expected):
    assert is_below(history, 0.95, 0.05, 30, 0.97) is expected


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ("PPPFFF", ("PPP", 3)),
        ("PPPFFFP", ("PPPP", 0)),
        ("PPPFF", ("PPPFF", 0)),
        ("PPPfff", ("PPPfff", 0)),
        ("PFPFPFFF", ("PFPFPFFF", 0)),
    ],
)
def test_split_outages(history, expected):
    assert split_outages(history, 3) == expected


def test_onset():
    assert onset([9, 9, 0, 0], [9] * 4) == (2, 2, 2)
    assert onset([0, 1], [1, 1]) is None
