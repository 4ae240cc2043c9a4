from pathlib import Path

import pytest

from tests.formats.eval_files import write_json, write_lines
from tests.formats.test_inspect_ai import header, sample
from tests.stores import column

TOKEN = "ghp_" + "a1" * 18


def log(model, *answers, **more):
    samples = [
        sample(
            messages=[
                {"role": "system", "content": "Be terse."},
                {"role": "user", "content": [{"text": "attachment://q"}, {"type": "image"}]},
                {"role": "assistant", "content": answer},
            ],
            attachments={"q": "2 + 2?"},
            target="4",
            output={"choices": [{"message": {"content": answer}}]},
            scores={"judge": {"value": answer == "4", "explanation": f"It said {answer[:4]}"}},
            uuid=f"{model}{epoch}",
            epoch=epoch,
            **more,
        )
        for epoch, answer in enumerate(answers, 1)
    ]
    content = header(model=model, task_id=model) | {"samples": samples}
    return write_json(Path(f"{model}.json"), content)


def kept(book):
    (trial_id,) = column(book, "SELECT id FROM trials")
    (row,) = book.outputs(trial_id)
    texts = [row[name] for name in ("input", "target", "output", "explanation")]
    return texts, book.get(trial_id).get("labels")


def test_inspect_is_kept_without_credentials(book, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "hunter2-hunter2")
    metadata = {"level": 3, "round": "x", "task": "y", "a": {"b": True}, "long": "z" * 201}
    book.import_files(log("m", f"five {TOKEN} hunter2-hunter2", metadata=metadata), outputs=True)
    asked = "[system] Be terse.\n\n[user] 2 + 2?\n[image]"
    assert kept(book) == (
        [asked, "4", "five [redacted] [redacted]", "It said five"],
        {"task": "sums", "level": "3", "metadata.round": "x", "metadata.task": "y", "a.b": "true"},
    )


def test_promptfoo(book):
    parts = [{"assertion": {"type": "contains"}, "reason": "No cat"}, {"reason": ""}]
    result = {
        "prompt": {"raw": "Name a pet"},
        "vars": {},
        "success": False,
        "testCase": {"description": "pet", "metadata": {"topic": "animals"}},
        "response": {"output": {"pet": "dog"}},
        "gradingResult": {"componentResults": parts},
    }
    output = {"evalId": "e", "results": {"results": [result]}}
    book.import_files(write_json(Path("out.json"), output), outputs=True)
    assert kept(book) == (
        ["Name a pet", None, '{\n "pet": "dog"\n}', "No cat"],
        {"topic": "animals"},
    )


@pytest.mark.parametrize(
    ("requests", "answers", "filtered", "said"),
    [
        ([{"until": []}], [["It is 4"]], ["4"], ["It is 4", "Filtered to ['4']"]),
        (["3", "4"], [[["-2", "False"]], [["-1", "True"]]], None, ["-2 3\n-1 4", None]),
    ],
)
def test_lm_eval(book, requests, answers, filtered, said):
    arguments = {f"gen_args_{n}": {"arg_0": "Q", "arg_1": each} for n, each in enumerate(requests)}
    line = {"doc_id": 0, "doc": {"level": 1}, "target": 4, "arguments": arguments, "acc": 1}
    line |= {"resps": answers, "filtered_resps": filtered}
    book.import_files(write_lines(Path("samples.jsonl"), [line]), outputs=True)
    assert kept(book) == (["Q", "4", *said], {"level": "1"})


def test_outputs_are_kept_only_on_request_and_can_be_added_later(book):
    book.import_files(log("m", "4"))
    assert kept(book)[0] == [None] * 4
    assert not (book.path / "objects").exists()
    for _ in range(2):
        assert book.import_files("m.json", outputs=True).appended == 0
    assert kept(book)[0][1:] == ["4", "4", "It said 4"]
    assert len(book.log(kind="outputs")) == 1
    assert book.verify().ok


@pytest.mark.slow
def test_a_case_that_moved_is_shown_side_by_side_and_inert(book, cli):
    wrong = "five <script>\x1b[2J"
    cli("import", log("old", "4", "4", "six"), log("new", "4", wrong), "--outputs")
    lines = cli("compare", "old", "new", "--outputs", code=3).out.splitlines()
    (said,) = (line for line in lines if line.startswith("output"))
    assert said.split() == ["output", "4", "│", "five", r"<script>\x1b[2J"]
    decision = cli("compare", "old", "new", "--outputs", "--format", "json", code=3).json
    assert [(row["arm"], row["output"]) for row in decision["outputs"]] == [
        ("old", "4"),
        ("new", wrong),
    ]
    assert said in cli("show", decision["id"], "--outputs").out
    book.report("page.html")
    assert r"<samp>five &lt;script&gt;\x1b[2J</samp>" in Path("page.html").read_text()

    trial_id = decision["outputs"][1]["trial"]
    book.redact(book.get(trial_id)["artifacts"]["output"], reason="private")
    assert "erased" in book.outputs(trial_id)[0]["output"]
    book.retract(trial_id, reason="private")
    assert trial_id not in [row["trial"] for row in book.outputs(decision["id"])]
