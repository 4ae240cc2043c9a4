import copy
import json
from datetime import datetime, timedelta, timezone

import pytest
import rfc8785
from hypothesis import example, given
from hypothesis import strategies as st

from ledger import InputError
from ledger.records.bulk import clean_all, key_hashes, trial_lines
from ledger.records.trial import clean_fields, key_hash, repeated, trial_line

BASE = {"case_id": "login", "outcome": "passed"}


def line(**fields):
    return trial_line(clean_fields(BASE | fields))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({}, {"model": None, "params": {}, "violations": [], "cached": False, "branch": ""}),
        ({"case_id": "caf\u00e9"}, {"case_id": "cafe\u0301"}),
        ({"duration_s": 1}, {"duration_s": 1.0}),
        ({"run_id": "41"}, {"run_id": 41}),
        ({"params": {"t": "0.5", "on": "true"}}, {"params": {"on": True, "t": 0.5}}),
        ({"violations": ["a", "b"]}, {"violations": ("b", "a", "b")}),
        ({"started_at": "2026-03-01T12:00:00Z"}, {"started_at": "2026-03-01 14:00:00.000+02:00"}),
        (
            {"started_at": "2026-03-01T12:00:00Z"},
            {"started_at": datetime(2026, 3, 1, 7, tzinfo=timezone(timedelta(hours=-5)))},
        ),
        ({"message": "too bright"}, {"message": " \x1b[35mtoo bright\x1b[0m\r\n"}),
    ],
)
def test_one_meaning_has_one_id(one, other):
    assert line(**one) == line(**other)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"outcome": "ok"}, "outcome: expected passed, failed, ungradable or skipped, got 'ok'"),
        ({"case_id": ""}, "case_id is missing"),
        ({"case_id": "x" * 5000}, "over the limit"),
        ({"modle": "m"}, "did you mean 'model'"),
        ({"model": ["m"]}, "model: expected text"),
        ({"attempt": 0}, "attempt: expected a whole number from 1"),
        ({"retry": True}, "retry: expected a number"),
        ({"duration_s": -1}, "not negative"),
        ({"scores": {"q": float("nan")}}, "scores: q: expected a finite number"),
        ({"counts": {"tp": 1.5}}, "counts: tp: expected a whole number"),
        ({"started_at": "2026-02-30T00:00:00Z"}, "started_at: expected a time"),
        ({"prompt": "Be brief."}, "prompt: expected an id"),
        ({"labels": {str(n): "x" * 4000 for n in range(300)}}, "limit of 1 MiB"),
        ({"cached": "yes", "violations": "loop"}, "cached: .*; violations: "),
    ],
)
def test_a_bad_field_is_named(fields, said):
    with pytest.raises(InputError, match=said):
        line(**fields)


def test_a_long_message_is_cut():
    assert len(clean_fields({"message": "x" * 10**6})["message"]) == 1000


values = st.sampled_from(
    [
        None,
        "",
        "a",
        "e\u0301",
        0,
        1,
        1.0,
        True,
        False,
        0.5,
        1e-9,
        1e22,
        [],
        ["b"],
        "ghp_" + "a" * 36,
    ]
) | st.dictionaries(st.sampled_from(["k", "\uff5e", "\U0001f600"]), st.sampled_from([1.0, 1e-9]))
names = ["model", "retry", "cached", "duration_s", "scores", "params", "message", "violations"]
times = st.sampled_from(["2026-01-01T00:00:00Z", "2026-01-01T01:00:00+01:00", None])
rows = st.builds(
    lambda some, time: BASE | some | {"started_at": time},
    st.dictionaries(st.sampled_from(names), values, max_size=2),
    times,
)


def _is_valid(row):
    try:
        return bool(clean_fields(row))
    except InputError:
        return False


@given(st.lists(rows, min_size=1, max_size=30))
@example([BASE | {"retry": 1}, BASE | {"retry": True}])
@example([BASE | {"duration_s": 1}, BASE | {"duration_s": 1.0}, BASE])
@example([BASE | {"duration_s": each} for each in (0.5, 2.0, 1e-7, 0.0, 1e21)])
@example([BASE | {"duration_s": each} for each in (0.5, -0.5)])
@example([BASE | {"case_id": "x" * 900 + f"{n} ghp_" + "A" * 36} for n in range(6)])
def test_many_at_once_equals_one_by_one(given_rows):
    valid = list(filter(_is_valid, given_rows))
    if len(valid) < len(given_rows):
        attempt = copy.deepcopy(given_rows)
        with pytest.raises(InputError):
            clean_all(attempt, set().union(*attempt))
        assert attempt == given_rows
    if valid:
        singly, together = list(map(clean_fields, valid)), copy.deepcopy(valid)
        clean_all(together, set().union(*valid))
        lines = trial_lines(together, set().union(*valid))
        assert lines == b"".join(map(trial_line, singly))
        assert list(key_hashes(together)) == list(map(key_hash, singly))
        for stored in lines.splitlines():
            assert rfc8785.dumps(json.loads(stored, parse_int=float)["record"]) == stored[82:-1]


def test_text_that_looks_like_a_joint_between_trials_stays_whole():
    trials = [BASE | {"model": name} for name in ("a},{b", "c],[d", "e")]
    assert trial_lines(trials, BASE) == b"".join(map(trial_line, trials))
    assert list(key_hashes(trials)) == list(map(key_hash, trials))


@pytest.mark.parametrize("size", [10, 400_000])
def test_repeated_hashes_are_found_among_few_or_many(size):
    assert repeated([2**64 - 1, *range(size), 7, 2**64 - 1, 2**64 - 2]) == {7, 2**64 - 1}
