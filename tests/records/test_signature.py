import pytest

from ledger.records.signature import signature, signature_id


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("timed out after 30 s", "timed out after 1,200.5 s"),
        ("<Cart at 0x7f3a2c> is empty", "<Cart at 0x10fe> is empty"),
        ("no /tmp/pytest-12/a.db", r"no C:\Users\ci\b.db"),
        ("GET http://127.0.0.1:4011/a failed", "GET http://localhost:80/b failed"),
        ("job 3f2b8c1a-0d4e-4f6a-9b7c-abcdefabcdef lost", "job 9e107d9d372bb6 lost"),
        ("assert 1 == -2\n  where one", "assert 170 == 180\n  where two"),
        ("Traceback (most recent call last):\n a\nKeyError: 1", "KeyError: 2"),
    ],
)
def test_what_varies_is_taken_out(one, other):
    assert signature(one) == signature(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("timed out", "KeyError: 'total'"),
        ("Error:\nrefused", "Error:\nreset"),
        (
            "Traceback (most recent call last):\nKeyError",
            "Traceback (most recent call last):\nOops",
        ),
    ],
)
def test_other_faults_stay_apart(one, other):
    assert signature_id(one) != signature_id(other)


def test_no_message_has_no_signature():
    assert signature_id(None) == signature_id(" \n") == ""
