import re
import runpy

import pytest

from ledger.decisions.decide import decide
from ledger.rules.certify.v2.rule import RULE
from tests.rules.certify.experiments import better, result
from tests.support import ROOT


def verdicts(decision):
    return {each.subject: each.verdict for each in decision.findings if each.verdict != "note"}


def test_a_tie_promotes(lab):
    lab.run(registration := lab.register(), lambda each: result(2, 1))
    decision = lab.book.certify(registration)
    assert (decision.verdict, decision.figures["delta"]) == ("promote", 0)


def test_one_group_that_falls_rejects_a_pooled_gain(lab):
    def lopsided(each):
        return result(2 if each.arm == "stock" else 4 if each.labels["family"] == "a" else 1)

    lab.run(registration := lab.register(), lopsided)
    decision = lab.book.certify(registration)
    assert decision.verdict == "reject"
    assert verdicts(decision) == {"pooled": "met", "a": "met", "b": "not_met"}
    readout = {(row["group"], row["metric"]): row for row in decision.figures["readout"]}
    assert len(readout) == 9
    assert readout[None, "micro_f1"]["challenger"] == pytest.approx(50 / 65)
    assert readout[None, "macro_f1"]["challenger"] == pytest.approx(0.7)
    assert readout["b", "weighted_f1"]["low"] == pytest.approx(0.4 - 2 / 3)
    assert [row["cost_usd"] for row in decision.figures["arms"]] == [1, 1, 0.5, 0.5, 0.5, 0.5]


def test_rows_are_chosen_by_the_labels_that_were_sealed(lab):
    def relabelled(each):
        is_bad = each.arm == "challenger" and each.labels["family"] == "a"
        return result(0) | {"labels": {"family": "b"}} if is_bad else better(each)

    lab.run(registration := lab.register(rows=["family = a"]), relabelled)
    figures = lab.book.certify(registration).figures
    assert (figures["cases"], figures["challenger"]) == (5, 0)


def test_rules_on_other_metrics(lab):
    rules = [{"figure": "challenger", "at_least": 1}, {"metric": "cost_usd", "at_most": 0.05}]
    registration = lab.register(metric="pass_rate", require=rules)
    dear = {"outcome": "passed", "cost_usd": 0.2}
    lab.run(registration, lambda each: dear if each.arm == "challenger" else result(0))
    weighed = [(f.figures["metric"], f.verdict) for f in lab.book.certify(registration).findings]
    assert weighed == [("cost_usd", "not_met"), ("pass_rate", "met")]


@pytest.mark.parametrize("gap", [None, {"outcome": "skipped"}, result(4) | {"cached": True}])
def test_missing_trials_are_insufficient(lab, gap):
    registration = lab.register()
    assert lab.book.certify(registration).verdict == "insufficient"
    lab.run(registration, lambda each: gap if each.case_id == lab.sealed[3] else better(each))
    decision = lab.book.certify(registration)
    assert (decision.verdict, decision.figures["readout"]) == ("insufficient", [])
    assert verdicts(decision) == {"stock": "missing", "challenger": "missing"}
    assert "lacks 2 trials of the 20" in decision.summary


def test_a_metric_that_no_trial_has_is_insufficient(lab):
    lab.run(registration := lab.register(), lambda each: {"outcome": "passed"})
    assert lab.book.certify(registration).verdict == "insufficient"


@pytest.mark.slow
def test_a_reversal_is_stored_found_and_replayed(lab):
    book = lab.book
    for prompt, found in ((lab.stock, 2), (lab.tuned, 4)):
        book.extend({"case_id": each, "prompt": prompt, **result(found)} for each in lab.train)
    lab.run(registration := lab.register(), lambda each: result(2 if each.arm == "stock" else 1))
    book.append({"case_id": lab.train[0], "prompt": lab.tuned, **result(0)})
    decision = book.certify(registration)
    assert decision.figures["selection_delta"] == pytest.approx(1 / 3)
    assert book.certify(registration[:8]).id == decision.id
    reversals = "select id, verdict from decisions where (figures->>'reversal') = 'true'"
    assert book.sql(reversals).fetchall() == [(decision.id, "reject")]
    assert (registration,) in book.sql("select record_id from citations").fetchall()
    assert (book.verify().ok, book.verify().decisions) == (True, 1)

    forged = book.get(decision.id) | {"verdict": "promote"}
    book._store.append([forged])
    assert [each.kind for each in book.verify().problems] == ["false_decision"]


@pytest.mark.slow
def test_no_policy_overrides_the_registration(lab):
    lab.run(registration := lab.register())
    policy = RULE.policy(where={"outcome": ["passed"]}, ungradable="fail")
    other = decide(lab.book._reader, RULE, policy, {"registration": registration}, dry_run=True)
    assert other.figures == lab.book.certify(registration).figures


@pytest.mark.slow
def test_the_commands_and_their_exit_codes(book, cli, tmp_path):
    data = ROOT / "fixtures/certification"
    parts = {"train": 20, "selection": 12, "certification": 32}
    strata = ["family", "gold>0"]
    book.split(data / "pool.csv", parts, seed=7, stratify=strata, seal=["certification"])
    prompts = {n: book.add("prompt", data / f"prompts/{n}.md", name=n) for n in ("stock", "tuned")}
    assert "128 evaluations" in cli("register", data / "experiment.toml", "--plan").out
    registration = cli("register", data / "experiment.toml").out.strip()
    assert cli("certify", registration, code=3).out.startswith("INSUFFICIENT")
    for name, prompt in prompts.items():
        results = data / f"results/sealed-{name}.csv"
        cli("import", results, "--prompt", prompt, "--registration", registration)
    readout = cli("certify", registration, code=1).out
    assert re.search(r"shell +challenger +0.470 +0.413 +0.289 +1/32 +\$4.31", readout)

    second = tmp_path / "second.toml"
    second.write_text((data / "experiment.toml").read_text().replace("reruns = 1", "reruns = 2"))
    refused = cli("register", second, code=1)
    assert (refused.out, "already spent" in refused.err) == ("", True)
    forced = cli("register", second, "--force", "--format", "json").json["id"]
    assert "Invalid (spent)" in cli("certify", forced, code=1).out
    assert "no registration has the id" in cli("certify", "ffff", code=2).err


@pytest.mark.slow
def test_the_optimiser_in_the_manual(tmp_path, capsys):
    page = (ROOT / "docs/certify.md").read_text("utf-8")
    script = tmp_path / "optimiser.py"
    script.write_text("".join(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)))
    made = runpy.run_path(str(script))
    made["book"].close()
    assert capsys.readouterr().out == "promote\n"
    for case, _, _, fn, missed in made["feedback"]:
        assert (fn, {*map(int, missed)}) == (len(missed), made["gold"][case] - {0})
