import gzip
import json

import pytest

from ledger.errors import InputError
from tests.formats.eval_files import (
    assert_cut_file_is_located,
    column,
    format_of,
    write_json,
    write_lines,
)
from tests.formats.reading import read

TIME = "2026-02-03T04-05-06.789000"
RESULTS = {
    "results": {"word_sums": {"exact_match,strict": 0.5}},
    "n-shot": {"word_sums": 5},
    "config": {"model": "hf", "model_args": "dtype=float16,pretrained=acme/small"},
    "date": 1770000000.0,
}


def line(doc_id, filter="none", **metrics):
    return {
        "doc_id": doc_id,
        "doc": {"question": f"What is {doc_id} and one?"},
        "arguments": {"gen_args_0": {"arg_0": "Q:", "arg_1": {"temperature": 0.0, "until": []}}},
        "filtered_resps": ["2"],
        "filter": filter,
        "metrics": list(metrics),
        **metrics,
    }


def read_lines(tmp_path, *lines, name=f"samples_word_sums_{TIME}.jsonl", **options):
    return read(write_lines(tmp_path / name, lines), "lm-eval-samples", **options)


def test_a_response_under_two_filters_is_one_trial_that_the_first_decides(tmp_path):
    strict = [line(0, "strict", exact_match=0.0), line(1, "strict", exact_match=1.0)]
    loose = [line(0, "loose", exact_match=1.0), line(1, "loose", exact_match=1.0)]
    trials = read_lines(tmp_path, *strict, *loose)
    assert column(trials, "case_id") == ["word_sums::0", "word_sums::1"]
    assert column(trials, "outcome") == ["failed", "passed"]
    assert trials[0]["scores"] == {"exact_match,strict": 0, "exact_match,loose": 1}


def test_older_lines_name_neither_filter_nor_metrics(tmp_path):
    lines = [{"doc_id": 0, "filtered_resps": ["2"], "exact_match": score} for score in (1.0, 0.0)]
    (trial,) = read_lines(tmp_path, *lines)
    assert (trial["outcome"], trial["scores"]) == ("passed", {"exact_match": 1, "exact_match,2": 0})


@pytest.mark.parametrize(
    ("metrics", "mark", "outcome"),
    [
        ({"perplexity": -3.5, "acc": 1}, None, "passed"),
        ({"strict": True, "each_instruction": [True, False]}, None, "passed"),
        ({"f1": 0.8}, None, "failed"),
        ({"f1": 0.8}, 0.75, "passed"),
        ({"acc": float("nan"), "acc_norm": 1.0}, None, "ungradable"),
        ({"bleu": ["reference", "answer"]}, None, "ungradable"),
        ({"perplexity": -3.5}, None, "ungradable"),
    ],
)
def test_the_deciding_metric(tmp_path, metrics, mark, outcome):
    assert read_lines(tmp_path, line(0, **metrics), pass_mark=mark)[0]["outcome"] == outcome


def test_the_results_file_of_the_same_time_names_the_model(tmp_path, caplog):
    write_json(tmp_path / "results_2026-01-01T00-00-00.1.json", {"model_name": "another"})
    results = write_json(tmp_path / f"results_{TIME}.json", RESULTS)
    (trial,) = read_lines(tmp_path, line(0, acc=1))
    assert (trial["model"], trial["run_id"], trial["part"]) == ("acme/small", TIME, TIME)
    assert trial["params"] == {"num_fewshot": "5", "temperature": "0"}
    assert trial["started_at"] == "2026-02-02T02:40:00Z"
    assert "model" not in caplog.text
    assert format_of(results) is None


def test_the_results_file_may_be_packed_and_in_any_encoding(tmp_path):
    packed = gzip.compress(json.dumps({"model_name": "acme/large"}).encode("utf-16"))
    (tmp_path / f"results_{TIME}.json.gz").write_bytes(packed)
    assert read_lines(tmp_path, line(0, acc=1))[0]["model"] == "acme/large"


def test_without_a_results_file_it_asks_for_the_model(tmp_path, caplog):
    assert "model" not in read_lines(tmp_path, line(0, acc=1))[0]
    assert f"no results_{TIME}.json beside the file" in caplog.text


def test_renamed_files_of_two_tasks_share_no_case(tmp_path, caplog):
    (first,) = read_lines(tmp_path, line(0, acc=1), name="a.jsonl")
    (second,) = read_lines(tmp_path, {**line(0, acc=1), "doc": {"q": "Other"}}, name="a.jsonl")
    assert first["case_id"] != second["case_id"]
    assert "named by their documents' digests" in caplog.text


def test_a_stray_line_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 2: doc_id is missing"):
        read_lines(tmp_path, line(0, acc=1), {"note": "hello"})


def test_a_metric_that_is_named_but_absent_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 1: f1 is missing"):
        read_lines(tmp_path, {**line(0, acc=1), "metrics": ["f1"]})


def test_cut_in_its_first_line(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [line(0, acc=1)])
    assert_cut_file_is_located(path, "lm-eval-samples")
