"""Write the frozen store of `certify`, version 1: python -m tools.frozen.certify OUT

A frozen store is written once, by the commit that releases the version, and never again.
Its synthetic decisions reach every verdict, finding and sentence of the rule.
"""

import sys
import tempfile
from pathlib import Path

from ledger import Ledger
from tools.frozen.writing import frozen_store

PASSED, FAILED, UNGRADABLE = ({"outcome": each} for each in ("passed", "failed", "ungradable"))
STOCK, TUNED = {"model": "stock"}, {"model": "tuned"}
# Longer than a finding quotes.
LONG = "-long" * 42


def found(tp, fp=0, fn=0, **fields):
    return (FAILED if fp or fn else PASSED) | {"counts": {"tp": tp, "fp": fp, "fn": fn}} | fields


def improved(arm, n):
    return PASSED if arm == "challenger" else FAILED


class Experiment:
    """A lineage with a split of its own, whose cases are known here by number."""

    def __init__(self, book, name, size, labels=lambda n: {}, *, seal=True, suffix=""):
        self.book, self.name = book, name
        self.cases = [f"{name}-{n:02}{suffix}" for n in range(size)]
        rows = [{"case_id": c, "content": c} | labels(n) for n, c in enumerate(self.cases)]
        (split,) = book.split(rows, {name: size}, seal=[name] if seal else [])
        self.split = split["id"]
        self.strays = 0

    def protocol(self, **changes):
        return {
            "lineage": self.name,
            "splits": [self.name],
            "stock": STOCK,
            "challenger": TUNED,
            "metric": "pass_rate",
            "ungradable": "exclude",
            "require": [{"above": 0}],
        } | changes

    def register(self, **changes):
        self.id = self.book.register(self.protocol(**changes), force=True).id
        return self.id

    def run(self, result=improved):
        """`result` gives a trial's fields by arm and case number, or None to leave it out."""
        trials = {
            (each.arm, each.case_id, each.repetition): each.trial_fields() | fields
            for each in self.book.evaluations(self.id)
            if (fields := result(each.arm, int(each.case_id.split("-")[1])))
        }
        return dict(zip(trials, self.book.extend(trials.values()), strict=True))

    def stray(self, n, fields, **more):
        self.strays += 1
        trial = {"case_id": self.cases[n], "run_id": f"stray-{self.strays}"}
        return self.book.append(trial | PASSED | fields | more)

    def tune(self, result):
        self.book.extend(
            {"case_id": case} | fields | result(arm, n)
            for arm, fields in (("stock", STOCK), ("challenger", TUNED))
            for n, case in enumerate(self.cases)
        )

    def calibrate(self, **baselines):
        for model, result in baselines.items():
            self.book.extend({"case_id": case, "model": model} | result for case in self.cases)
            self.book.calibrate_split(self.name, model)
        self.book.seal_split(self.name)

    def certify(self, verdict):
        decision = self.book.certify(self.id)
        if decision.verdict != verdict:
            sys.exit(f"{self.name}: {decision.verdict}, not {verdict}: {decision.summary}")
        return decision.id


def promoted_and_then_used_for_diagnosis(book):
    def result(arm, n):
        cost = {"cost_usd": 0.1, "usage": {"judge_usd": 0.05 * (n % 4), "tokens": 7}}
        if arm == "stock":
            return found(n % 3, n % 2, 4 - n % 3, **cost)
        return found(3 + n % 2, n % 5 // 4, 1 - n % 2, cost_usd=0.25)

    train = Experiment(book, "train", 3, seal=False)
    train.tune(result)
    lab = Experiment(book, "promoted", 20, lambda n: {"family": ("a", "b", "")[n % 3]}, seal=False)
    lab.calibrate(silent=found(0, 0, 4))
    lab.stray(0, STOCK)
    lab.stray(1, {"labels": {"lineage": "another"}})
    lab.stray(2, TUNED, outcome="skipped")
    lab.register(
        selection="train",
        metric="micro_f1",
        group="family",
        budget={"evaluations": 40, "usd": 10, "roles": {"judge": 2, "stock": 3, "challenger": 5}},
        usd_per_evaluation=0.2,
        require=[
            {"figure": "low", "above": 0},
            {"figure": "high", "metric": "precision", "below": 1},
            {"figure": "challenger", "metric": "recall", "at_least": 0.875},
            {"figure": "challenger", "metric": "recall", "at_most": 0.875},
            {"over": "each_group", "metric": "macro_f1", "at_least": -0.1},
        ],
    )
    lab.run(result)
    lab.stray(0, TUNED, registration=lab.id, cached=True)
    lab.stray(0, TUNED, registration=lab.id, outcome="skipped")
    lab.certify("promote")
    train.stray(0, TUNED | found(0, 9, 4))
    lab.stray(0, TUNED)
    book.register(lab.protocol(challenger={"model": "next"}), force=True)
    lab.certify("promote")


def reversed_and_rejected(book):
    def labels(n):
        tier = "abc"[n // 10]
        return {"gold": n, "tier": tier, "repo": "shared" * (n in (1, 2)), "kind": "x" * (n == 3)}

    train = Experiment(book, "early", 3, labels, seal=False)
    train.tune(improved)
    train.stray(1, TUNED | FAILED, retry=1)
    train.stray(1, TUNED | FAILED, cached=True)
    lab = Experiment(book, "reversed", 23, labels, seal=False)
    lab.stray(0, {"model": "old"})
    lab.calibrate(always=PASSED, never=FAILED)
    lab.register(
        selection="early",
        rows=["gold > 0", "gold < 99", "gold <= 22", "tier = a", "labels.tier == b", "kind != x"],
        cluster="repo",
        group="gold >= 10",
        alpha=0.2,
        require=[{"figure": "low", "above": -1}, {"over": "each_group", "at_least": 0}],
    )
    lab.run(lambda arm, n: FAILED if n % (2 if arm == "challenger" else 5) == 0 else PASSED)
    lab.certify("reject")
    lab.stray(0, TUNED)
    lab.stray(0, STOCK, registration=lab.id)
    lab.certify("invalid")


def nineteen_units_and_a_tie(book):
    lab = Experiment(book, "tied", 20, lambda n: {"kept": int(n > 0)}, seal=False)
    lab.calibrate(always=PASSED)
    require = [{"figure": "high", "above": 0}, {"below": 0}]
    lab.register(rows=["kept = 1"], group="kept", require=require)
    lab.run(lambda arm, n: PASSED)
    lab.certify("reject")


def a_retracted_verdict_frees_nothing(book):
    lab = Experiment(book, "recalled", 1)
    lab.register()
    lab.run()
    verdict = lab.certify("promote")
    lab.stray(0, TUNED)
    book.retract(verdict, reason="read too early")
    lab.certify("invalid")


def lower_is_better_over_two_splits(book):
    def result(arm, n):
        step = n + 1 if arm == "challenger" else 0
        return PASSED | {
            "cost_usd": 0.002 + 0.00123 * step,
            "duration_s": 10 + 11.1 * step,
            "usage": {"tokens": 10_000 + 12_345 * step},
            "scores": {"style": 0.01},
        }

    Experiment(book, "dear", 2, seal=False).tune(
        lambda arm, n: PASSED | {"cost_usd": 1 if arm == "stock" else 0.5}
    )
    Experiment(book, "spare", 1, seal=False)
    Experiment(book, "second", 2, lambda n: {"family": "b"})
    lab = Experiment(book, "cost", 2, lambda n: {"family": "a"}, seal=False)
    lab.calibrate(free=PASSED | {"cost_usd": 0}, unpriced=PASSED)
    metrics = ("duration_s", "usage.tokens", "scores.style", "pass@2", "pass^2")
    lab.register(
        splits=["cost", "second"],
        tuning=["spare"],
        selection="dear",
        metric="cost_usd",
        group="family",
        repetitions=2,
        require=[
            {"over": "each_group", "figure": "high", "at_most": 0.01},
            *({"metric": each, "figure": "challenger", "at_least": 0} for each in metrics),
            *({"metric": each, "below": 1e6} for each in metrics),
        ],
    )
    lab.run(result)
    lab.certify("promote")


def ungradable_trials_decide(book):
    def result(arm, n):
        if arm == "stock":
            return found(n % 2, 0, 1, scores={"style": 0.5})
        return found(2, scores={"style": 1}) if n else UNGRADABLE

    for name, ungradable, least, verdict in (
        ("excluded", "exclude", 1, "promote"),
        ("forfeited", "fail", 1, "reject"),
        ("either", "fail", 0, "promote"),
    ):
        lab = Experiment(book, name, 4, lambda n: {"repo": n // 2})
        lab.register(
            ungradable=ungradable,
            max_ungradable=0.25,
            cluster="repo",
            budget={"usd": 1},
            require=[
                {"figure": "challenger", "at_least": least},
                {"metric": "scores.style", "above": 0},
            ],
        )
        lab.run(result)
        lab.certify(verdict)


def figures_without_a_value(book):
    Experiment(book, "untried", 1, seal=False)
    lab = Experiment(book, "unknown", 2)
    lab.register(
        selection="untried",
        metric="scores.style",
        require=[{"above": 0}, {"figure": "low", "above": 0}, {"metric": "recall", "above": 0}],
    )
    lab.run(lambda arm, n: PASSED | {"scores": {} if n else {"style": len(arm)}})
    lab.certify("insufficient")
    lab.stray(0, TUNED)
    lab.certify("invalid")

    Experiment(book, "unscored", 1, seal=False).tune(improved)
    lab = Experiment(book, "blank", 2, seal=False)
    lab.calibrate(constant=PASSED | {"scores": {"style": 1}})
    require = [{"metric": "pass_rate", "above": 0}]
    lab.register(selection="unscored", metric="scores.style", require=require)
    lab.run()
    lab.certify("promote")


def trials_are_missing(book):
    lab = Experiment(book, "missing", 2, suffix=LONG)
    lab.register(repetitions=300, budget={"roles": {"judge": 1}})
    for _ in range(2):
        lab.stray(0, STOCK, registration=lab.id)
    lab.certify("insufficient")
    lab = Experiment(book, "nearly", 1)
    lab.register()
    lab.run(lambda arm, n: arm == "stock" and PASSED)
    lab.certify("insufficient")


def void_runs(book):
    lab = Experiment(book, "void", 3)
    lab.register(reruns=1)
    lab.run(lambda arm, n: UNGRADABLE if n else arm == "stock" and PASSED)
    lab.certify("invalid")
    for n in range(3):
        lab.stray(n, STOCK, registration=lab.id, attempt=2)
        lab.stray(n, TUNED | UNGRADABLE, registration=lab.id, attempt=2)
    lab.stray(0, TUNED, registration=lab.id, attempt=3)
    lab.certify("invalid")


def the_cases_were_seen(book):
    stock, tuned = (book.add("prompt", text=each, name=each) for each in ("stock", "tuned"))
    arms = {"stock": {"prompt": stock}, "challenger": {"prompt": tuned}}
    lab = Experiment(book, "seen", 4, suffix=LONG)
    book.split([{"case_id": "copy", "content": lab.cases[0]}, {"case_id": "bare"}], {"copied": 2})
    book.split([{"case_id": each} for each in lab.cases[1:3]], {"named": 2})
    lab.register(tuning=["copied"], **arms)
    lab.run(lambda arm, n: n == 0 and PASSED)
    copy = book.add("prompt", text="tuned", name="tuned under another name")
    book.retract(lab.stray(1, {"prompt": copy, "model": "large"}), reason="hidden")
    lab.stray(2, {"labels": {"lineage": "seen"}}, case_id="copy", cached=True)
    for name in ("former", "renamed", *lab.cases[2:]):
        lab.stray(3, {"model": "anyone"}, case_id=name)
    book.rename(lab.cases[3], "renamed")
    book.rename("former", lab.cases[2])
    book.split([{"case_id": c, "content": c} for c in lab.cases], {"anew": 4}, seal=["anew"])
    withdrawn = lab.register(repetitions=2, **arms)
    book.retract(withdrawn, lab.split, reason="too dear")
    lab.register(splits=["anew"], tuning=["named"], **arms)
    lab.certify("invalid")


def withdrawn_with_equal_arms(book):
    one, other = (book.add("prompt", text="equal", name=each) for each in ("one", "other"))
    lab = Experiment(book, "equal", 1)
    lab.stray(0, {"prompt": other})
    book.retract(lab.register(stock={"prompt": one}, challenger={"prompt": other}), reason="a slip")
    lab.certify("invalid")


def a_rival_is_merged_in(book):
    Experiment(book, "apart", 1).register(lineage="merged")
    lab = Experiment(book, "merged", 1)
    with tempfile.TemporaryDirectory() as folder:
        book.push(branch := Path(folder, "branch"))
        with Ledger.open(branch) as theirs:
            theirs.register(lab.protocol(challenger={"model": "rival"}))
        # The challenger is set apart only by what it lacks.
        lab.register(stock=TUNED | {"params": {"effort": "high"}})
        book.pull(branch)
    lab.stray(0, TUNED)
    lab.stray(0, TUNED, params={"effort": "high"})
    lab.certify("invalid")


def linked_fixture(book, name, target):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text("sealed")
        Path(folder, "link").symlink_to(target)
        return book.add("fixture", folder, name=name)


def not_run_as_registered(book):
    old, new = (book.add("harness", text=each, name=each) for each in ("old", "new"))
    sealed, alike = (linked_fixture(book, name, "target") for name in ("a", "z"))
    swapped = linked_fixture(book, "swapped", "another target")
    prompt = book.add("prompt", text="unregistered")
    lab = Experiment(
        book, "sloppy", 3, lambda n: {} if n else {"fixture": sealed, "content": ""}, suffix=LONG
    )
    lab.stray(0, {"harness": new}, case_id="by its fixture", fixture=alike)
    versions = {"cli_version": "2", "policy_version": "3"}
    lab.register(
        stock={"harness": old} | versions,
        challenger={"harness": new, "params": {"effort": "high"}} | versions,
        budget={"evaluations": 6, "usd": 1, "roles": {"stock": 0.5, "judge": 0.25}},
    )
    spent = PASSED | {"usage": {"judge_usd": 0.25}}
    odd = {"fixture": swapped, "model": "large", "prompt": prompt}
    lab.run(lambda arm, n: spent | (odd if arm == "challenger" else {"fixture": alike}))
    lab.stray(0, versions, harness=book.add("harness", text="third"), registration=lab.id)
    lab.stray(1, versions, harness=old, registration=lab.id, retry=1)
    lab.certify("invalid")


def trials_outside_the_plan(book):
    lab = Experiment(book, "extra", 1)
    lab.register()
    lab.run()
    book.retract(lab.stray(0, FAILED, registration=lab.id), reason="a third arm")
    lab.stray(0, TUNED, registration=lab.id, case_id="elsewhere")
    lab.stray(0, TUNED, registration=lab.id, repetition=2)
    lab.stray(0, STOCK, registration=lab.id)
    lab.certify("invalid")


def trials_were_retracted(book):
    results = [found(2), found(2, 1) | PASSED, found(2, 0, 1) | PASSED, found(0, 0, 2), UNGRADABLE]
    for name, metric in (("rate", "pass_rate"), ("counts", "micro_f1"), ("field", "counts.tp")):
        lab = Experiment(book, name, len(results), suffix=LONG * (name == "rate"))
        lab.register(metric=metric)
        book.retract(*lab.run(lambda arm, n: results[n]).values(), reason="outliers")
        lab.certify("invalid")


def trials_were_recorded_again(book):
    lab = Experiment(book, "corrected", 2)
    lab.register(require=[{"metric": "scores.absent", "above": 0}, {"above": 0}])
    trials = lab.run(lambda arm, n: arm == "challenger" and FAILED | ({} if n else {"model": None}))
    book.retract(trials["challenger", lab.cases[0], 1], reason="the model was left out")
    wrong = lab.stray(1, STOCK, registration=lab.id, cli_version="wrong", run_id="again")
    book.retract(wrong, reason="the version was wrong")
    lab.stray(1, STOCK, registration=lab.id, run_id="again")
    with tempfile.TemporaryDirectory() as folder:
        # Both branches hold the last trials, and one of them with another message.
        book.push(branch := Path(folder, "branch"))
        with Ledger.open(branch) as theirs:
            theirs.extend(
                each.trial_fields() | FAILED | ({"message": "late"} if each.arm == "stock" else {})
                for each in theirs.evaluations(lab.id)
            )
        lab.run(lambda arm, n: FAILED)
        book.pull(branch)
    lab.certify("reject")


SCENARIOS = (
    trials_were_recorded_again,
    a_rival_is_merged_in,
    promoted_and_then_used_for_diagnosis,
    reversed_and_rejected,
    nineteen_units_and_a_tie,
    a_retracted_verdict_frees_nothing,
    lower_is_better_over_two_splits,
    ungradable_trials_decide,
    figures_without_a_value,
    trials_are_missing,
    void_runs,
    withdrawn_with_equal_arms,
    not_run_as_registered,
    trials_outside_the_plan,
    trials_were_retracted,
    the_cases_were_seen,
)

if __name__ == "__main__":
    with frozen_store(Path(sys.argv[1])) as book:
        for scenario in SCENARIOS:
            scenario(book)
