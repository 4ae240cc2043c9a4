"""Where the challenger comes from, second tries, and intervals that claim too much."""

import pytest

from ledger import InputError, RefusedError
from ledger.decisions.decide import decide
from ledger.rules.certify.v1.rule import RULE as V1
from tests.rules.certify.experiments import better, result

pytestmark = pytest.mark.slow


def by_version_1(lab, registration):
    question = {"registration": registration}
    return decide(lab.book._reader, V1, V1.policy(), question, dry_run=True).verdict


def tune(lab, prompt, lineage, case=None):
    fields = {"prompt": prompt, "labels": {"lineage": lineage}}
    lab.book.append({"case_id": case or lab.train[0], **result(1), **fields})


def test_a_new_name_for_a_lineage_is_refused(lab):
    tune(lab, lab.another_challenger("parent")["prompt"], "triage", lab.sealed[0])
    tune(lab, lab.book.add("prompt", text="tuned", name="a copy"), "triage")
    with pytest.raises(RefusedError, match="is of 'triage' in 1 trial, not of 'traige'"):
        lab.register(lineage="traige")
    lab.run(registration := lab.register(lineage="traige", force=True))
    assert by_version_1(lab, registration) == "promote"
    assert lab.reasons(registration) == ["overlap", "wrong_lineage"]
    tune(lab, lab.tuned, "traige")
    assert lab.reasons(registration) == ["overlap"]


def test_exposure_is_carried_down_to_grandchildren(lab, cli):
    lab.run(lab.register())
    child = cli("add", "prompt", "--text", "child", "--name", "child", "--parent", "tuned")
    assert lab.book.get(child.out.strip())["parents"] == [lab.tuned]
    lab.book.add("prompt", text="grandchild", parents=["child", "stock"])
    orphan = lab.another_challenger("grandchild")
    lab.run(registration := lab.register(lineage="fresh", challenger=orphan, force=True))
    assert by_version_1(lab, registration) == "promote"
    assert lab.reasons(registration) == ["exposed_ancestor", "spent"]


def test_the_stock_prompt_is_a_harmless_parent(lab):
    tune(lab, lab.stock, "triage")
    lab.run(lab.register())
    child = {"prompt": lab.book.add("prompt", text="child", parents="stock")}
    tune(lab, child["prompt"], "other")
    lab.run(registration := lab.register(lineage="other", challenger=child))
    assert lab.book.certify(registration).verdict == "promote"


def test_parents_are_prompts_and_leave_other_ids_alone(lab):
    assert "parents" not in lab.book.get(lab.book.add("prompt", text="stock", name="stock"))
    with pytest.raises(InputError, match="did you mean 'stock'"):
        lab.book.add("prompt", text="x", parents=["stok"])
    with pytest.raises(InputError, match="only a prompt"):
        lab.book.add("fixture", text="x", parents=["stock"])


def test_a_retracted_trial_can_be_run_again_but_is_seen(lab):
    trials = lab.run(registration := lab.register())
    for _ in range(2):
        lab.book.retract(trials["challenger", lab.sealed[0]], reason="the grader was down")
        trials = lab.run(registration)
        assert (len(trials), lab.book.evaluations(registration)) == (1, [])
    decision = lab.book.certify(registration)
    (note,) = (each for each in decision.findings if each.subject == "run_again")
    assert (decision.verdict, note.figures["trials"]) == ("promote", 2)
    assert lab.book.budget(registration).allowances[0].used == 22

    lab.book.retract(*trials.values(), reason="once more")
    lab.run(registration, lambda each: result(4))
    assert lab.reasons(registration) == ["retracted"]


def test_one_graded_repeat_against_many_promotes_nothing(lab):
    def outcome(each):
        if each.arm == "stock":
            return result(0 if each.repetition == 1 else 4)
        return result(4) if each.repetition == 1 else {"outcome": "ungradable"}

    lenient = {"ungradable": "exclude", "max_ungradable": 1, "repetitions": 10}
    rules = {"metric": "pass_rate", "require": [{"figure": "low", "above": 0}]}
    lab.run(registration := lab.register(**lenient, **rules), outcome)
    assert by_version_1(lab, registration) == "promote"
    assert lab.book.certify(registration).verdict == "reject"


def test_a_real_gain_still_clears_its_bound(lab):
    lab.run(registration := lab.register(require=[{"figure": "low", "above": 0}]), better)
    assert lab.book.certify(registration).verdict == "promote"
