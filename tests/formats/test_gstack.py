import pytest

from ledger.errors import InputError
from ledger.formats.gstack import line_problems
from tests.formats.eval_files import assert_cut_file_is_located, column, write_lines
from tests.formats.reading import read

LINE = {
    "schema": "gstack-trial-outcome/v1",
    "case": "sorts-mail",
    "file": "test/mail.test.ts",
    "tier": "gate",
    "kind": "behavior",
    "panel": {"n": 3, "k": 2},
    "trial": 2,
    "attempt": 1,
    "policy_version": 0,
    "outcome": "passed",
    "duration_ms": 1500,
    "cost_usd": 0.25,
    "quarantined": False,
    "execution": "executed",
    "source": "shard",
}


def read_lines(tmp_path, *changes):
    lines = [{**LINE, "case": f"case-{n}", **change} for n, change in enumerate(changes)]
    return read(write_lines(tmp_path / "trial-outcomes.jsonl", lines), "gstack")


def test_every_field(tmp_path):
    same = {
        "model": "m",
        "cli_version": "3.1",
        "run_id": "88",
        "series_identity": "id-1",
        "series_fingerprint": "0123456789abcdef",
    }
    renamed = {"sha": "abc123", "recorded_at": "2026-05-04T03:02:01.000Z", "harness_version": 4}
    assert read_lines(tmp_path, {**same, **renamed, "lane": "night", "unknown": [1]}) == [
        {
            **same,
            "case_id": "case-0",
            "outcome": "passed",
            "policy_version": "0",
            "harness_version": "4",
            "attempt": 1,
            "repetition": 2,
            "commit_sha": "abc123",
            "started_at": "2026-05-04T03:02:01Z",
            "duration_s": 1.5,
            "cost_usd": 0.25,
            "labels": {
                "tier": "gate",
                "kind": "behavior",
                "file": "test/mail.test.ts",
                "lane": "night",
                "source": "shard",
                "quarantined": "false",
                "panel_n": "3",
                "panel_k": "2",
            },
        }
    ]


def test_only_infrastructure_failures_are_ungradable(tmp_path):
    classes = ["infra", "contract", "timeout", "assertion"]
    trials = read_lines(tmp_path, *({"outcome": "failed", "failure_class": c} for c in classes))
    assert column(trials, "outcome") == ["ungradable", "failed", "failed", "failed"]
    assert column(trials, "failure_class") == classes
    assert column(trials, "violations") == [None, ["contract"], None, None]


def test_reuse_is_cached_and_an_unknown_cost_is_absent(tmp_path):
    trials = read_lines(tmp_path, {"execution": "reused"}, {"cost_known": False})
    assert column(trials, "cached") == [True, None]
    assert column(trials, "cost_usd") == [0.25, None]


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"schema": "gstack-trial-outcome/v2"}, "schema: expected gstack-trial-outcome/v1"),
        ({"tier": None}, "tier is missing"),
        ({"case": ""}, "case: expected text that is not empty"),
        ({"kind": ["rule"]}, "kind: expected rule or behavior or judge"),
        ({"panel": {"n": 2, "k": 3}}, "panel: expected"),
        ({"trial": 4}, "trial 4 is beyond its panel of 3"),
        ({"attempt": True}, "attempt: expected a whole number from 1"),
        ({"policy_version": 1.5}, "policy_version: expected a whole number from 0"),
        ({"duration_ms": float("nan")}, "duration_ms: expected a number"),
        ({"cost_usd": -1}, "cost_usd: expected a number"),
        ({"quarantined": 0}, "quarantined: expected true or false"),
        ({"outcome": "failed"}, "failure_class is missing"),
        ({"failure_class": "infra"}, "failure_class is set, but the outcome is passed"),
        ({"failure_cause": "refusal"}, "failure_cause is set"),
        ({"error": "x" * 301}, "error: expected text of at most 300"),
        ({"series_identity": "a b"}, "series_identity: expected"),
        ({"series_fingerprint": "abc"}, "series_fingerprint: expected 16 hex"),
        ({"failure_detail": {"judge": []}}, "failure_detail: expected"),
        ({"sessions": [{"key": "a"}]}, "sessions: expected"),
    ],
)
def test_a_bad_line_is_refused_by_number_and_cause(tmp_path, change, problem):
    with pytest.raises(InputError, match=f"trial-outcomes.jsonl: line 2: {problem}"):
        read_lines(tmp_path, {}, change)


def test_all_problems_of_a_line_are_named():
    session = {"key": "a", "runner": "pty", "elapsed_ms": 5, "end": "done"}
    detail = {"expected": "1", "received": "2"}
    assert line_problems({**LINE, "sessions": [session], "failure_detail": detail}) == []
    assert len(line_problems({**LINE, "trial": 0, "source": "x", "file": None})) == 3


def test_cut_in_its_first_line(tmp_path):
    assert_cut_file_is_located(write_lines(tmp_path / "a.jsonl", [LINE]), "gstack")
