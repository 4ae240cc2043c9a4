import attrs
import pytest

from ledger.errors import InputError
from tests.formats.eval_files import assert_cut_file_is_located, format_of, write_json
from tests.formats.reading import read, read_source, source_of

REPORT = {
    "total_instances": 5,
    "submitted_instances": 5,
    "incomplete_ids": ["lib__lib-5"],
    "empty_patch_ids": ["lib__lib-3"],
    "submitted_ids": [f"lib__lib-{n}" for n in (1, 2, 3, 4, 6)],
    "resolved_ids": ["lib__lib-1"],
    "unresolved_ids": ["lib__lib-2"],
    "error_ids": ["lib__lib-4"],
}


def test_only_instances_with_a_verdict_are_trials(tmp_path, caplog):
    trials = read(write_json(tmp_path / "acme__coder-4.1.nightly.json", REPORT), "swe-bench")
    assert {trial["case_id"]: trial["outcome"] for trial in trials} == {
        "lib__lib-1": "passed",
        "lib__lib-2": "failed",
        "lib__lib-3": "failed",
        "lib__lib-4": "ungradable",
    }
    assert {(t["model"], t["run_id"], t["part"]) for t in trials} == {
        ("acme/coder-4.1", "nightly", "nightly")
    }
    assert "model" not in caplog.text


@pytest.mark.parametrize(("given", "warned"), [((), True), (("model",), False)])
def test_a_nameless_report_asks_for_the_model(tmp_path, caplog, given, warned):
    source = attrs.evolve(source_of(write_json(tmp_path / "m.r.json", REPORT)), origin=None)
    trials = read_source(source, "swe-bench", given=frozenset(given))
    assert trials[0] == {
        "case_id": "lib__lib-1",
        "outcome": "passed",
        "labels": {"repo": "lib/lib"},
    }
    assert ("name it with --model" in caplog.text) == warned


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"error_ids": ["lib__lib-1"]}, "error_ids: 'lib__lib-1' is already in resolved_ids"),
        ({"resolved_ids": "lib__lib-1"}, "resolved_ids: expected a list"),
    ],
)
def test_a_senseless_report_is_refused(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read(write_json(tmp_path / "m.r.json", {**REPORT, **change}), "swe-bench")


def test_the_report_of_one_instance_is_a_side_file(tmp_path):
    instance = {"lib__lib-1": {"patch_exists": True, "resolved": True}}
    assert format_of(write_json(tmp_path / "report.json", instance)) is None


def test_cut(tmp_path):
    assert_cut_file_is_located(write_json(tmp_path / "m.r.json", REPORT), "swe-bench")
