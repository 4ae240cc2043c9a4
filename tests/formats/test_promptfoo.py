import pytest

from ledger.errors import InputError
from ledger.records.canonical import digest
from tests.formats.eval_files import assert_cut_file_is_located, column, write_json
from tests.formats.reading import read

COLUMN = {"raw": "Greet {{name}}", "label": "greeting", "id": "p1", "provider": "echo"}
REFUTED = {"pass": False}
UNJUDGED = {"pass": False, "metadata": {"graderError": True}}


def result(index=0, test=None, **more):
    return {
        "prompt": {"raw": "Greet Ann", "label": "greeting"},
        "promptId": "p1",
        "promptIdx": 0,
        "provider": {"id": "echo", "label": ""},
        "testCase": test or {"vars": {"name": "Ann"}},
        "testIdx": index,
        "success": True,
        "score": 1,
        **more,
    }


def write_output(tmp_path, results, columns=(COLUMN,), providers=("echo",)):
    summary = {"timestamp": "2026-03-01T12:00:00Z", "prompts": columns, "results": results}
    output = {"evalId": "eval-1", "results": summary, "config": {"providers": providers}}
    return write_json(tmp_path / "out.json", output)


def read_results(tmp_path, *results, **output):
    return read(write_output(tmp_path, results, **output), "promptfoo")


def test_every_field(tmp_path):
    response = {"cached": True, "tokenUsage": {"prompt": 4, "completion": 2, "total": 6}}
    more = {"id": "r1", "latencyMs": 250, "cost": 0.5, "namedScores": {"warmth": 0.75}}
    assert read_results(tmp_path, result(response=response, **more)) == [
        {
            "case_id": "name=Ann",
            "outcome": "passed",
            "model": "echo",
            "prompt": digest(b"Greet {{name}}"),
            "run_id": "eval-1",
            "part": "r1",
            "repetition": 1,
            "cached": True,
            "started_at": "2026-03-01T12:00:00Z",
            "duration_s": 0.25,
            "cost_usd": 0.5,
            "scores": {"score": 1, "warmth": 0.75},
            "usage": {"input_tokens": 4, "output_tokens": 2, "total_tokens": 6},
        }
    ]


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        ({"failureReason": 1}, "failed"),
        ({"failureReason": 2}, "ungradable"),
        ({"failureReason": 1, "gradingResult": {"componentResults": [UNJUDGED]}}, "ungradable"),
        ({"gradingResult": {"componentResults": [UNJUDGED, REFUTED]}}, "failed"),
        ({"response": {"output": "Go away"}}, "failed"),
        ({"response": {"error": "503"}}, "ungradable"),
    ],
)
def test_an_error_text_alone_is_no_sign_of_a_broken_provider(tmp_path, change, outcome):
    (trial,) = read_results(tmp_path, result(success=False, score=0, error="why", **change))
    assert (trial["outcome"], trial["message"]) == (outcome, "why")
    assert ("scores" in trial) == (outcome == "failed")


def test_case_ids_say_as_much_as_tells_tests_apart_wherever_they_stand(tmp_path):
    tests = [
        {"description": "polite", "vars": {"name": "Ann"}},
        {"description": "short", "vars": {"name": "Ann"}},
        {"description": "short", "vars": {"name": "Bo"}},
        {"vars": {"name": "Cy", "mood": ["calm"], "sessionId": "new each run"}},
        {"vars": {"name": "Di"}, "assert": [{"type": "is-json"}]},
        {"vars": {"name": "Di"}, "assert": [{"type": "is-xml"}]},
    ]
    forward, backward = (
        column(read_results(tmp_path, *map(result, range(6), order)), "case_id")
        for order in (tests, tests[::-1])
    )
    assert forward[:4] == ["polite", "short::name=Ann", "short::name=Bo", 'mood=["calm"], name=Cy']
    assert len(set(forward)) == 6
    assert forward == backward[::-1]


def test_repeats_are_numbered_in_planned_order(tmp_path):
    trials = read_results(tmp_path, result(1, success=False), result(0))
    assert [(t["repetition"], t["outcome"]) for t in trials] == [(2, "failed"), (1, "passed")]


def test_one_model_under_several_settings_is_several_subjects(tmp_path):
    providers = [
        {"id": "echo", "config": {"temperature": 0, "apiKey": "secret"}},
        {"id": "echo", "config": {"temperature": 1}},
        {"id": "echo", "label": "warm"},
    ]
    warm = result(promptIdx=2, provider={"id": "echo", "label": "warm"})
    columns = [COLUMN, COLUMN, {**COLUMN, "provider": "warm"}]
    results = [result(), result(promptIdx=1), warm]
    assert column(
        read_results(tmp_path, *results, columns=columns, providers=providers), "params"
    ) == [
        {"temperature": "0"},
        {"temperature": "1", "provider_number": "2"},
        {"provider": "warm"},
    ]


def test_without_the_template_its_id_is_a_param(tmp_path):
    (trial,) = read_results(tmp_path, result(), columns=[])
    assert (trial.get("prompt"), trial["params"]) == (None, {"prompt": "p1"})


def test_an_old_version_without_provider_or_indices(tmp_path, caplog):
    prompt = {"raw": "Greet Ann", "display": "Greet {{name}}"}
    old = {"prompt": prompt, "vars": {"name": "Ann"}, "success": True}
    output = {"version": 2, "results": [old], "stats": {"successes": 1, "failures": 0}}
    (trial,) = read(write_json(tmp_path / "old.json", output), "promptfoo")
    assert (trial["case_id"], trial["params"]) == ("name=Ann", {"prompt": "Greet {{name}}"})
    assert "the model is unknown" in caplog.text


def test_a_verdict_in_quotes_is_not_taken_for_true(tmp_path):
    with pytest.raises(InputError, match="success is neither true nor false"):
        read_results(tmp_path, result(success="false"))


def test_cut(tmp_path):
    assert_cut_file_is_located(write_output(tmp_path, [result()]), "promptfoo")
