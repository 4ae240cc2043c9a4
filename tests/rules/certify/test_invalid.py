"""Each reason for `invalid`, and the near misses that are none."""

import shutil

import pytest

from ledger import Ledger
from tests.rules.certify.experiments import better, pool, result

pytestmark = pytest.mark.slow

UNGRADABLE = {"outcome": "ungradable"}


def stray(lab, **fields):
    return lab.book.append({"case_id": lab.sealed[0], **result(1), **fields})


def run_and_judge(lab, outcome=better, **changes):
    lab.run(registration := lab.register(force=True, **changes), outcome)
    return lab.reasons(registration)


def changed(lab, fields, arm="challenger", count=1):
    """The usual results, but for these fields in one arm's first trials."""
    return lambda each: (
        better(each) | (fields if each.arm == arm and each.case_id in lab.sealed[:count] else {})
    )


def test_the_challenger_ran_before_it_was_registered(lab):
    copy = lab.book.add("prompt", text="tuned", name="under another name")
    lab.book.retract(stray(lab, prompt=copy, model="another"), reason="hidden")
    assert run_and_judge(lab) == ["uncited_trials"]


def test_the_challenger_ran_on_the_side(lab):
    lab.run(registration := lab.register())
    side = stray(lab, prompt=lab.tuned)
    (finding,) = lab.book.certify(registration).findings
    assert (finding.subject, finding.cites) == ("uncited_trials", [side])


def test_the_stock_arm_and_other_lineages_spend_nothing(lab):
    stray(lab, prompt=lab.stock)
    stray(lab, labels={"lineage": "another"})
    lab.run(lab.register(lineage="third", challenger=lab.another_challenger()))
    assert run_and_judge(lab) == []


def test_a_renamed_copy_was_a_tuning_case(lab):
    copies = [row for row in pool(prefix="x") if row["case_id"][1:] == lab.sealed[0][1:]]
    lab.book.split(copies, {"extra": 1})
    assert run_and_judge(lab, tuning=["extra"]) == ["overlap"]


def test_the_lineage_was_tuned_on_a_sealed_case(lab):
    stray(lab, labels={"lineage": "triage"})
    assert run_and_judge(lab) == ["overlap"]


def test_a_run_of_no_lineage_broke_the_seal_and_a_new_cut_does_not_mend_it(lab):
    stray(lab, **lab.another_challenger())
    again = [row for row in pool() if row["case_id"] in lab.sealed]
    lab.book.split(again, {"anew": 10}, seal=["anew"])
    assert run_and_judge(lab, splits=["anew"]) == ["spent"]


def test_results_from_before_the_seal_are_only_noted(lab):
    lab.book.split(pool(), {"second": 6}, fresh=True, stratify=["family"])
    stray(lab, case_id=lab.book.split_cases("second")[0]["case_id"], model="old")
    lab.book.seal_split("second")
    lab.run(registration := lab.register(splits=["second"]))
    decision = lab.book.certify(registration)
    assert decision.verdict == "promote"
    assert "before_seal" in [each.subject for each in decision.findings]


def test_a_run_that_was_read_but_never_certified_spends_the_split(lab):
    trials = lab.run(first := lab.register())
    lab.book.retract(first, *trials.values(), reason="it looked bad")
    assert run_and_judge(lab, challenger=lab.another_challenger()) == ["spent"]
    assert "withdrawn" in lab.reasons(first)


def test_a_registration_that_never_ran_can_be_withdrawn(lab):
    first = lab.register(repetitions=3)
    assert run_and_judge(lab) == ["spent"]
    lab.book.retract(first, reason="too dear")
    assert lab.reasons(lab.register()) == []


def test_a_registration_from_another_branch_spends_the_split(lab, store, tmp_path):
    other = lab.another_challenger()
    shutil.copytree(store, tmp_path / "branch")
    with Ledger.open(tmp_path / "branch") as branch:
        theirs = branch.register(lab.settings(challenger=other)).id
    lab.run(ours := lab.register())
    assert lab.book.certify(ours).verdict == "promote"
    shutil.copytree(tmp_path / "branch/log", store / "log", dirs_exist_ok=True)
    decision = lab.book.certify(ours)
    assert (decision.verdict, decision.findings[0].cites) == ("invalid", [theirs])
    assert "merged in from another branch" in decision.summary
    assert lab.book.verify().ok


def test_later_use_leaves_a_verdict_standing(lab):
    lab.run(first := lab.register())
    decision = lab.book.certify(first)
    stray(lab, prompt=lab.tuned)
    assert run_and_judge(lab, challenger=lab.another_challenger()) == ["spent"]
    assert lab.book.certify(first).id == decision.id


def test_the_challenger_is_the_stock_under_another_name(lab):
    copy = lab.book.add("prompt", text="stock", name="new")
    assert run_and_judge(lab, challenger={"prompt": copy}) == ["same_arms"]


def test_another_prompt(lab):
    assert run_and_judge(lab, changed(lab, lab.another_challenger())) == ["wrong_arm"]


@pytest.mark.parametrize("is_registered", [True, False])
def test_another_harness(lab, is_registered):
    one, other = (lab.book.add("harness", text=text) for text in ("one", "other"))
    fixed = {"harness": one} if is_registered else {}
    arms = {"stock": {"prompt": "stock"} | fixed, "challenger": {"prompt": "tuned"} | fixed}
    assert run_and_judge(lab, changed(lab, {"harness": other}), **arms) == ["wrong_arm"]


def test_another_fixture(lab):
    one, other = (lab.book.add("fixture", text=text) for text in ("one", "other"))
    lab.book.split([{"case_id": "f", "fixture": one}], {"tiny": 1}, seal=["tiny"])
    settings = {"splits": ["tiny"], "group": None, "require": [{"at_least": 0}]}
    swapped = run_and_judge(lab, lambda each: better(each) | {"fixture": other}, **settings)
    assert swapped == ["wrong_fixture"]


@pytest.mark.parametrize(("count", "reasons"), [(1, []), (2, ["ungradable"])])
def test_the_tolerated_share_of_ungradable_trials(lab, count, reasons):
    assert run_and_judge(lab, changed(lab, UNGRADABLE, count=count)) == reasons


@pytest.mark.parametrize(("again", "verdict"), [(0, "promote"), (2, "invalid")])
def test_a_void_run_is_made_again_once(lab, again, verdict):
    lab.run(registration := lab.register(reruns=1), changed(lab, UNGRADABLE, count=5))
    assert "again as attempt 2" in lab.book.certify(registration).summary
    assert len(lab.run(registration, changed(lab, UNGRADABLE, count=again))) == 10
    assert lab.book.evaluations(registration) == []
    assert lab.book.certify(registration).verdict == verdict


@pytest.mark.parametrize("budget", [{"usd": 1.99}, {"roles": {"stock": 0.9}}])
def test_the_budget_was_passed(lab, budget):
    assert run_and_judge(lab, budget=budget) == ["over_budget"]


@pytest.mark.parametrize(
    "fields", [{}, {"repetition": 2}, {"retry": 1}, {"attempt": 2}, {"case_id": "elsewhere"}]
)
def test_more_trials_than_registered(lab, fields):
    lab.run(registration := lab.register(reruns=1, budget={"evaluations": 20}))
    stray(lab, prompt=lab.tuned, registration=registration, **fields)
    assert lab.reasons(registration) == ["extra_trials", "over_budget"]


@pytest.mark.parametrize(
    ("arm", "first", "reasons"),
    [
        ("challenger", result(0), ["retracted"]),
        ("challenger", UNGRADABLE, ["retracted"]),
        ("stock", result(4), ["retracted"]),
        ("challenger", result(4), []),
    ],
)
def test_a_trial_was_retracted_and_run_again(lab, arm, first, reasons):
    trials = lab.run(registration := lab.register(), changed(lab, first, arm))
    retraction = lab.book.retract(trials[arm, lab.sealed[0]], reason="an outlier")
    assert lab.reasons(registration) == reasons
    lab.run(registration)
    assert lab.reasons(registration) == reasons
    assert retraction.id[:12] in lab.book.certify(registration).caveats[0]


def test_a_result_may_be_recorded_again_under_its_right_arm(lab):
    trials = lab.run(registration := lab.register(), changed(lab, {"prompt": None}))
    lab.book.retract(trials["challenger", lab.sealed[0]], reason="the prompt was left out")
    lab.run(registration)
    assert lab.book.certify(registration).verdict == "promote"
