import json
import struct

import pytest

from ledger.errors import InputError
from ledger.formats import inspect_ai
from ledger.formats.inspect_ai import zipfile
from ledger.records.trial import key_bytes
from tests.formats.eval_files import assert_cut_file_is_located, column, format_of, write_json
from tests.formats.reading import read


def header(**spec):
    names = {"run_id": "run-1", "task": "sums", "task_id": "task-1", "model": "acme/small"}
    plan = {"config": {"temperature": 0.5, "seed": 7, "max_connections": 9}}
    return {"version": 2, "status": "success", "eval": {**names, **spec}, "plan": plan}


def sample(id=1, value="C", **more):
    return {"id": id, "epoch": 1, "uuid": f"u{id}", "scores": {"judge": {"value": value}}, **more}


def read_log(tmp_path, *samples, mark=None, **spec):
    path = write_json(tmp_path / "log.json", {**header(**spec), "samples": samples})
    return read(path, "inspect-json", pass_mark=mark)


def write_eval(tmp_path, *samples, method=zipfile.ZIP_ZSTANDARD, finished=True):
    path = tmp_path / "log.eval"
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.writestr("_journal/start.json", json.dumps(header()))
        for one in samples:
            archive.writestr(f"samples/{one['id']}_epoch_1.json", json.dumps(one))
        if finished:
            archive.writestr("header.json", json.dumps(header()))
    return path


def test_every_field(tmp_path):
    usage = {"input_tokens": 4, "output_tokens": 1, "total_tokens": 5, "total_cost": 0.25}
    more = {"epoch": 2, "total_time": 1.5, "started_at": "2026-03-01T13:00:00+01:00"}
    one = sample("a", model_usage={"acme/small": usage, "acme/judge": usage}, **more)
    spec = {"task_args": {"a": 1, "b": [2]}, "task_args_passed": {"b": [2]}}
    assert read_log(tmp_path, one, revision={"commit": "abc1234"}, **spec) == [
        {
            "case_id": "sums::a",
            "outcome": "passed",
            "model": "acme/small",
            "params": {"temperature": "0.5", "task_b": "[2]"},
            "run_id": "task-1",
            "part": "ua",
            "repetition": 2,
            "started_at": "2026-03-01T12:00:00Z",
            "duration_s": 1.5,
            "cost_usd": 0.5,
            "scores": {"judge": 1},
            "usage": {"input_tokens": 8, "output_tokens": 2, "total_tokens": 10},
            "labels": {"task": "sums", "revision": "abc1234"},
        }
    ]


@pytest.mark.parametrize(
    ("value", "mark", "outcome", "scores"),
    [
        ("I", None, "failed", {"judge": 0}),
        ("N", None, "failed", {"judge": 0}),
        ("P", None, "failed", {"judge": 0.5}),
        ("P", 0.5, "passed", {"judge": 0.5}),
        ("Yes", None, "passed", {"judge": 1}),
        (False, None, "failed", {"judge": 0}),
        ("7", 6, "passed", {"judge": 7}),
        ({"why": "fine", "ok": "C", "rude": 0}, None, "passed", {"judge.ok": 1, "judge.rude": 0}),
        ({"ok": float("nan"), "rude": 0}, None, "ungradable", {"judge.rude": 0}),
        (float("nan"), None, "ungradable", None),
        ("unsure", None, "ungradable", None),
    ],
)
def test_score_values(tmp_path, value, mark, outcome, scores):
    (trial,) = read_log(tmp_path, sample(value=value), mark=mark)
    assert (trial["outcome"], trial.get("scores")) == (outcome, scores)


@pytest.mark.parametrize(
    ("spec", "outcome"),
    [
        ({}, "failed"),
        ({"scorers": [{"name": "my_package/facts"}, {"name": "style"}]}, "passed"),
        ({"scorers": [{"name": "absent"}, {"name": "style"}]}, "ungradable"),
        ({"scorers": [{"name": "absent"}]}, "failed"),
        ({"headline_metric": {"scorer": "facts"}}, "passed"),
        ({"headline_metric": {"scorer": "facts", "score": "dates"}}, "failed"),
    ],
)
def test_the_headline_or_else_the_first_scorer_decides(tmp_path, spec, outcome):
    scores = {"style": {"value": "I"}, "facts": {"value": {"names": 1, "dates": 0}}}
    assert read_log(tmp_path, sample(scores=scores), **spec)[0]["outcome"] == outcome


@pytest.mark.parametrize(
    ("change", "outcome", "failure_class"),
    [
        ({"error": {"message": "503"}}, "ungradable", "error"),
        ({"scores": None}, "ungradable", "no_score"),
        ({"invalidation": {"reason": "leaked"}}, "ungradable", "invalidated"),
        ({"limit": {"type": "operator"}}, "ungradable", "operator_limit"),
        ({"limit": {"type": "time"}}, "failed", "time_limit"),
    ],
)
def test_whose_fault_it_was(tmp_path, change, outcome, failure_class):
    (trial,) = read_log(tmp_path, sample(value="I", **change))
    assert (trial["outcome"], trial["failure_class"]) == (outcome, failure_class)


def test_a_replay_is_a_sample_whose_every_answer_was_cached(tmp_path):
    hit, miss = {"event": "model", "cache": "read"}, {"event": "model", "cache": "write"}
    scoring = {"event": "span_begin", "type": "scorers"}
    histories = [[hit, scoring, miss], [hit, miss], [miss, scoring, hit], []]
    samples = [sample(id, events=events) for id, events in enumerate(histories)]
    assert column(read_log(tmp_path, *samples), "cached") == [True, None, None, None]


@pytest.mark.parametrize("has_uuids", [True, False])
def test_a_retry_keeps_the_keys_of_copied_samples_only(tmp_path, has_uuids):
    def keys(run_id, **second):
        samples = [sample(1), sample(2, uuid=run_id, **second)]
        samples = samples if has_uuids else [{**one, "uuid": None} for one in samples]
        return [key_bytes(trial) for trial in read_log(tmp_path, *samples, run_id=run_id)]

    error = {"message": "503"}
    copies, reruns = zip(keys("a", error=error), keys("b", error=error), keys("c"), strict=True)
    assert (len(set(copies)), len(set(reruns))) == (1, 3)


def test_a_log_without_samples_says_why(tmp_path):
    with pytest.raises(InputError, match="--no-log-samples"):
        read_log(tmp_path, config={"log_samples": False})


@pytest.mark.parametrize(
    "content",
    [{"a.eval": header()}, {"eval_set_id": "s", "tasks": [{"name": "eval", "task_id": "t"}]}],
    ids=["logs.json", "eval-set.json"],
)
def test_side_files_are_no_logs(tmp_path, content):
    assert format_of(write_json(tmp_path / "side.json", content)) is None


def test_cut_json(tmp_path):
    path = write_json(tmp_path / "log.json", {**header(), "samples": [sample()]})
    assert_cut_file_is_located(path, "inspect-json")


@pytest.mark.parametrize("finished", [True, False])
@pytest.mark.parametrize("method", [zipfile.ZIP_ZSTANDARD, zipfile.ZIP_DEFLATED])
def test_the_zip_reads_as_the_json_does(tmp_path, method, finished):
    samples = sample(1), sample("a/b", float("nan"))
    path = write_eval(tmp_path, *samples, method=method, finished=finished)
    assert read(path, "inspect-eval") == read_log(tmp_path, *samples)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_member_written_again_replaces_the_first(tmp_path):
    path = write_eval(tmp_path, sample(value="I"), sample(value="C"))
    assert column(read(path, "inspect-eval"), "outcome") == ["passed"]


def test_a_sample_in_chunks_is_read_from_its_shell(tmp_path):
    path = write_eval(tmp_path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("samples/1_epoch_1/sample.json", json.dumps(sample()))
        archive.writestr("samples/1_epoch_1/events/0.json", "[]")
    assert column(read(path, "inspect-eval"), "case_id") == ["sums::1"]


def test_another_zip_is_not_claimed(tmp_path):
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("header.json", "{}")
    assert format_of(tmp_path / "other.zip") is None


def test_cut_zip(tmp_path):
    path = write_eval(tmp_path, sample())
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match=r"log\.eval: the zip is cut short"):
        read(path, "inspect-eval")


def test_no_damaged_byte_crashes_or_changes_a_trial(tmp_path):
    path = write_eval(tmp_path, sample())
    data, whole = path.read_bytes(), read(path, "inspect-eval")
    refused = 0
    for index in range(len(data)):
        path.write_bytes(data[:index] + bytes([data[index] ^ 0x81]) + data[index + 1 :])
        try:
            if format_of(path):
                assert read(path, "inspect-eval") == whole
        except InputError:
            refused += 1
    assert refused > 200


def test_a_bomb_is_refused_by_its_stated_size(tmp_path, monkeypatch):
    path = write_eval(tmp_path, sample(padding=" " * 2**21))
    monkeypatch.setattr(inspect_ai, "_HARMLESS_BYTES", 2**20)
    with pytest.raises(InputError, match="zip bomb"):
        read(path, "inspect-eval")


@pytest.mark.parametrize(("size", "cause"), [(100, "damaged"), (2**30, "over the limit")])
def test_a_member_of_another_size_than_stated_is_refused(tmp_path, size, cause):
    path = write_eval(tmp_path, sample(padding=" " * 2**21), finished=False)
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, size)
    path.write_bytes(data)
    with pytest.raises(InputError, match=rf"samples/1_epoch_1\.json: .*{cause}"):
        read(path, "inspect-eval")
