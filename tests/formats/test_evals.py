import math

import pytest

from ledger.formats.base import ReadOptions
from ledger.formats.common.evals import as_setting, graded, leading_keys


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ('{"a": {"b": 1}, "c": ["}", {"d": 2}]}', ["a", "c"]),
        ('{\r\n "a" : NaN,\r\n "b": {"c": "cut sho', ["a", "b"]),
        ('{"a": 1}\n{"b": 2}', ["a"]),
        ('[{"a": 1}]', []),
        ('{"a": ' + "[" * 100_000, ["a"]),
    ],
    ids=["nested", "cut", "lines", "array", "deep"],
)
def test_leading_keys_are_those_of_the_outer_object(text, keys):
    assert leading_keys(text) == keys


@pytest.mark.parametrize(
    ("score", "mark", "outcome"),
    [
        (1.0, None, "passed"),
        (0.999, None, "failed"),
        (0.7 + 0.2 + 0.1, None, "passed"),
        (0.0, 0.0, "passed"),
        (-1.0, 0.0, "failed"),
        (None, 0.0, "ungradable"),
    ],
)
def test_pass_mark(score, mark, outcome):
    assert graded(score, ReadOptions(pass_mark=mark))["outcome"] == outcome


def test_any_value_becomes_a_setting():
    assert as_setting({"b": 1, "a": [None]}) == '{"a":[null],"b":1}'
    assert as_setting(math.inf) == "Infinity"
    first, second = (as_setting("x" * 5000 + end) for end in "ab")
    assert first != second
    assert len(first) < 300
