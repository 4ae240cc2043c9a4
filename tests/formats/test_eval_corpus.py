"""Real files of the evaluation runners, against their known counts."""

import json
from collections import Counter

import pytest

from ledger.formats.base import ReadOptions
from ledger.formats.registry import format_named, read_rows
from ledger.records.trial import OUTCOMES, clean_fields, key_bytes, result_bytes
from tests.formats.eval_files import column, write_lines
from tests.formats.reading import outcomes, read, source_of
from tests.support import shared

FORMATS = {
    "gstack",
    "inspect-eval",
    "inspect-json",
    "lm-eval-samples",
    "nemo-gym",
    "promptfoo",
    "swe-bench",
    "tau-bench",
}
EXPECTED = {
    folder / name: expected
    for folder in (shared("corpus/files"), shared("corpus/faults"))
    for name, expected in json.loads((folder / "expected.json").read_text()).items()
}
OURS = [path for path, expected in EXPECTED.items() if expected.get("format") in FORMATS]


@pytest.mark.parametrize("path", OURS, ids=lambda path: path.name)
def test_counts(path):
    expected = EXPECTED[path]
    trials = read(path, expected["format"])
    assert outcomes(trials) == Counter({outcome: expected[outcome] for outcome in OUTCOMES})


@pytest.mark.parametrize("name", sorted(FORMATS))
def test_no_other_file_is_claimed(name):
    claimed = [path for path in EXPECTED if format_named(name).recognise(source_of(path))]
    assert claimed == [path for path in OURS if EXPECTED[path]["format"] == name]


def test_one_inspect_run_in_two_containers_is_one_trial():
    (packed,) = read(shared("corpus/files/inspect-same-run.eval"), "inspect-eval")
    (plain,) = read(shared("corpus/files/inspect-same-run.json"), "inspect-json")
    assert (key_bytes(packed), result_bytes(packed)) == (key_bytes(plain), result_bytes(plain))


def test_gstack_history_gives_the_trials_of_its_backtest_without_conflict():
    source = source_of(shared("series/trial-outcomes.jsonl"))
    rows = read_rows(format_named("gstack"), source, ReadOptions())
    trials = [clean_fields(fields) for _, fields in rows]
    distinct = {key_bytes(trial): trial for trial in trials}
    assert all(trial == distinct[key_bytes(trial)] for trial in trials)

    counts = outcomes(trial for trial in distinct.values() if "commit_sha" in trial)
    graded = counts["passed"] + counts["failed"]
    expected = json.loads(shared("series/expected.json").read_text())
    assert graded == expected["recordBacktestWithoutInfra"]["trials"]
    assert graded + counts["ungradable"] == expected["recordBacktest"]["trials"]


@pytest.mark.parametrize("respell", [float, str])
@pytest.mark.parametrize("path", [p for p in OURS if p.suffix != ".eval"], ids=lambda p: p.name)
def test_respelt_whole_numbers_give_the_same_results(tmp_path, path, respell):
    text, format = path.read_text(), EXPECTED[path]["format"]
    values = text.splitlines() if path.suffix == ".jsonl" else [text]
    copy = write_lines(tmp_path / path.name, [json.loads(v, parse_int=respell) for v in values])
    for field in ("case_id", "repetition", "outcome", "params", "scores", "usage"):
        assert column(read(copy, format), field) == column(read(path, format), field)
