import json

import pytest

from ledger.errors import InputError
from tests.formats.opening import values
from tests.formats.runner_samples import json_lines, read_text


def result(test, column, temperature=0, **more):
    return {
        "provider": {"id": "small", "config": {"temperature": temperature}},
        "prompt": {"raw": f"Say {test}", "label": "Say {{word}}"},
        "promptId": "p1",
        "testCase": {"vars": {"word": test}},
        "testIdx": test,
        "promptIdx": column,
        "success": True,
        **more,
    }


def test_cases_subjects_and_verdicts(tmp_path):
    text = json_lines(
        result(1, 0, success=False, failureReason=2, error="429"),
        result(0, 1, temperature=1, success=False, failureReason=1),
        result(0, 0, response={"output": "0", "cached": True}),
    )
    trials = read_text(tmp_path, "promptfoo-jsonl", text)
    cold = {"prompt": "p1", "temperature": "0"}
    assert values(trials, "case_id", "outcome", "model", "params") == [
        ("word=1", "ungradable", "small", cold),
        ("word=0", "failed", "small", {"prompt": "p1", "temperature": "1", "provider_number": "2"}),
        ("word=0", "passed", "small", cold),
    ]
    assert trials[2]["cached"]


def test_a_bad_result_is_located(tmp_path):
    text = json_lines(result(0, 0)) + "\n" + json_lines(result(1, 0, success="maybe"))
    with pytest.raises(InputError, match="line 3: success is neither"):
        read_text(tmp_path, "promptfoo-jsonl", text)


@pytest.mark.parametrize("table", [{"head": {"prompts": ["Say {{word}}"]}}, [["Say {{word}}"]]])
def test_the_first_version_of_the_json_output(tmp_path, table):
    first = {"prompt": {"display": "Say {{word}}"}, "vars": {"word": "hi"}, "success": True}
    text = json.dumps({"version": 1, "results": [first], "table": table})
    trials = read_text(tmp_path, "promptfoo", text)
    assert values(trials, "case_id", "outcome") == [("word=hi", "passed")]
