import json

import pytest
import rfc8785
from blake3 import blake3
from hypothesis import example, given
from hypothesis import strategies as st

from ledger import InputError
from ledger.records.canonical import canonical_bytes, new_record, record_line

numbers = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(2**53) + 1, 2**53 - 1)
keys = st.text() | st.text("a\uff5e\U0001f600", max_size=3)
documents = st.recursive(
    st.none() | st.booleans() | numbers | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=12,
)


@given(documents)
@example([1.0, 1e16, -0.0, 1e21, 1e-7, 1e-6, 0.00001, 123456789012345680000.0, 5e-324])
@example({"\uff5e": 1, "\U0001f600": 2, "\x7f": "\x1f\u2028"})
def test_encoder_agrees_with_the_reference(document):
    assert canonical_bytes(document) == rfc8785.dumps(document)


@given(numbers)
@example(2.0**63)
def test_a_number_survives_being_read_back(number):
    once = canonical_bytes(number)
    assert canonical_bytes(json.loads(once)) == once


@pytest.mark.parametrize(
    "value", [float("nan"), float("inf"), 2**53 + 1, 10**400, "\ud800", {1: 2}, object()], ids=type
)
def test_what_a_double_or_json_cannot_hold_is_refused(value):
    with pytest.raises(InputError):
        canonical_bytes([value])


def test_deep_nesting_is_refused():
    nested = []
    for _ in range(5000):
        nested = [nested]
    with pytest.raises(InputError, match="levels deep"):
        canonical_bytes(nested)


def test_a_line_holds_the_hash_of_its_record():
    body = b'{"kind":"note","v":1,"zero":0}'
    line = record_line(new_record("note", zero=0, absent=None, empty=[]))
    assert line == b'{"id":"' + blake3(body).hexdigest().encode() + b'","record":' + body + b"}\n"
