import pytest

from ledger import InputError
from tests.rules.certify.experiments import pool, result


def test_a_registration_pins_arms_splits_and_heads(lab):
    heads = [lab.book.log()[0]["id"]]
    record = lab.book.get(registration := lab.register())
    assert record["heads"] == heads
    assert record["protocol"]["challenger"] == {"prompt": lab.tuned}
    assert record["protocol"]["splits"] == [lab.state()["id"]]
    assert lab.register() == registration


def test_a_plan_estimates_and_stores_nothing(lab):
    assert lab.book.register(lab.settings(), plan=True).estimated_usd is None
    lab.book.append({"case_id": lab.train[0], "prompt": lab.stock, **result(1)})
    lab.book.append({"case_id": lab.train[0], "prompt": lab.tuned, **result(1), "cost_usd": 0.3})
    before = lab.book.log()
    plan = lab.book.register(lab.settings(repetitions=2), plan=True)
    assert (plan.id, plan.evaluations, plan.estimated_usd) == (None, 40, 8)
    assert lab.book.register(lab.settings(usd_per_evaluation=1), plan=True).estimated_usd == 20
    assert lab.book.log() == before


def test_what_could_never_be_valid_is_refused(lab):
    lab.run(lab.register())
    second, before = lab.settings(challenger=lab.another_challenger()), lab.book.log()
    with pytest.raises(InputError, match="already spent for triage"):
        lab.book.register(second)
    assert lab.book.register(second, plan=True).objections
    assert lab.book.log() == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"splits": ["train"]}, "train is open"),
        ({"splits": ["holdout", "holdout"]}, "share 10 cases"),
        ({"splits": ["holdou"]}, "splits: .*did you mean 'holdout'"),
        ({"stock": {"prompt": "absent"}}, "stock.prompt: no prompt"),
        ({"stock": {}, "challenger": {}}, "name a prompt"),
        ({"cluster": "task"}, "cluster: no case has the label 'task'"),
        ({"rows": ["gold > 9"]}, "no sealed case meets them"),
        ({"cluster": "family"}, "a has one unit"),
        ({"group": None}, "needs a label to group by"),
        ({"require": []}, "require: this cannot be empty"),
        ({"require": [{"above": 0, "below": 1}]}, "exactly one of"),
        ({"budget": {"evaluations": 19}}, "the plan takes 20"),
        ({"repetition": 2, "metric": "f1"}, "(?s)not a metric.*did you mean 'repetitions'"),
    ],
)
def test_a_bad_protocol_is_explained(lab, changes, message):
    with pytest.raises(InputError, match=message):
        lab.register(**changes)


def test_evaluations_resume(lab):
    registration = lab.register(repetitions=2)
    lab.run(registration, lambda each: each.repetition == 1 and result(1))
    left = lab.book.evaluations(registration[:8])
    assert [each.repetition for each in left] == [2] * 20
    assert [each.fields["prompt"] for each in left[:2]] == [lab.stock, lab.tuned]


@pytest.mark.parametrize(
    ("budget", "made"),
    [
        ({"usd": 0.75}, 7),
        ({"usd": 0.7}, 7),
        ({"roles": {"challenger": 0.2}}, 5),
        ({"roles": {"judge": 0.1}}, 2),
        ({"evaluations": 20}, 20),
    ],
)
@pytest.mark.slow
def test_a_runner_that_asks_stays_within_budget(lab, budget, made):
    book, registration = lab.book, lab.register(budget=budget)
    for each in book.evaluations(registration):
        if not book.budget(registration, each.arm):
            break
        book.append(each.trial_fields() | result(1) | {"usage": {"judge_usd": 0.04}})
    left = book.budget(registration)
    assert (left.remains, left.allowances[0].used) == (False, made)
    assert not any(each.is_passed for each in left.allowances)


def test_runs_on_two_splits(lab):
    lab.book.split(pool(), {"second": 6}, fresh=True, seal=["second"])
    plan = lab.book.register(lab.settings(splits=["holdout", "second"]))
    assert [run["evaluations"] for run in plan.runs] == [10, 10, 6, 6]
    lab.run(plan.id)
    assert lab.book.certify(plan.id).figures["cases"] == 16
