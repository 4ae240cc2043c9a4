"""The real `gepa` package, with scripted models."""

from types import SimpleNamespace

import pytest

from ledger import InputError
from ledger.experiments.pedigree import Pedigree

pytestmark = pytest.mark.slow
gepa = pytest.importorskip("gepa")
DefaultAdapter = pytest.importorskip("gepa.adapters.default_adapter.default_adapter").DefaultAdapter

EXAMPLES = [
    {"case_id": word, "input": word, "answer": word.upper(), "additional_context": {}}
    for word in ("ant", "bee", "cat", "dog")
]


class Evaluating:
    """An adapter with none of the optional methods."""

    def __init__(self, inner):
        self.evaluate = inner.evaluate
        self.make_reflective_dataset = inner.make_reflective_dataset


class Batching(DefaultAdapter):
    def batch_evaluate(self, items):
        return [self.evaluate(batch, candidate, capture_traces=True) for candidate, batch in items]


@pytest.mark.parametrize("make", [lambda model: Evaluating(DefaultAdapter(model)), Batching])
def test_every_model_call_of_an_optimisation_is_one_trial(book, make):
    calls = []

    def model(messages):
        calls.append(messages)
        system, user = (each["content"] for each in messages)
        return user.upper() if "Shout" in system else user

    adapter = book.gepa_adapter(
        make(model), lineage="echo", fields={"model": "scripted"}, keep_outputs=True
    )
    result = gepa.optimize(
        seed_candidate={"system": "Repeat the word."},
        trainset=EXAMPLES,
        adapter=adapter,
        reflection_lm=lambda _: "```\nShout the word.\n```",
        max_metric_calls=14,
    )
    best = adapter.prompt_id(result.best_candidate)
    rows = book.sql(
        "SELECT prompt = ?, outcome, avg(scores['score']), count(*) FROM trials"
        " WHERE labels['lineage'] = 'echo' AND model = 'scripted' GROUP BY ALL ORDER BY 1",
        [best],
    ).fetchall()
    assert [row[:3] for row in rows] == [(False, "failed", 0), (True, "passed", 1)]
    assert sum(row[3] for row in rows) == len(calls)
    kept = "".join(path.read_text() for path in book.path.glob("objects/*/*"))
    assert "The correct answer is" in kept
    assert book.verify().ok


def test_a_candidate_descends_from_the_seed_and_its_parents(book):
    earlier = book.add("prompt", text="Repeat it.", name="earlier")
    adapter = book.gepa_adapter(DefaultAdapter(lambda _: ""), lineage="echo", parents=["earlier"])
    seed, child = {"system": "Repeat."}, {"system": "Shout."}
    for candidate in (seed, child):
        adapter.evaluate(EXAMPLES, candidate)
    copy = book.add("prompt", text=child, name="renamed")
    pedigree = Pedigree(book._reader.session())
    assert pedigree.ancestors(pedigree.copies(copy)) == {earlier, adapter.prompt_id(seed)}


def test_an_example_without_a_case_id_costs_no_model_call(book):
    adapter = book.gepa_adapter(DefaultAdapter(pytest.fail), lineage="echo")
    with pytest.raises(InputError, match="has no case_id"):
        adapter.evaluate([{"input": "ant"}], {"system": "Repeat."})


def test_scores_meet_the_pass_mark_and_nothing_said_is_kept_unasked(book):
    scored = gepa.EvaluationBatch(["x", "y", "z"], [0.5, 0.4, float("nan")], None, [{"f1": 1}] * 3)
    inner = SimpleNamespace(evaluate=lambda *_, **__: scored)
    adapter = book.gepa_adapter(inner, lineage="echo", case_id=str, pass_mark=0.5)
    assert adapter.evaluate([1, 2, 3], {"system": "Repeat."}) is scored
    assert book.sql(
        "SELECT outcome, scores, artifacts FROM trials ORDER BY case_id"
    ).fetchall() == [
        ("passed", {"f1": 1, "score": 0.5}, {}),
        ("failed", {"f1": 1, "score": 0.4}, {}),
        ("ungradable", {"f1": 1}, {}),
    ]
