"""Write a frozen store of version 2: python -m tools.frozen.evals_v2 compare|select|certify OUT

A frozen store is written once, by the commit that releases the version, and never again. These
synthetic decisions reach each verdict and finding, and each line and sentence that is new.
"""

import sys
from pathlib import Path

from ledger.records.canonical import new_record
from tools.frozen.certify import FAILED, PASSED, UNGRADABLE, Experiment, improved
from tools.frozen.compare import trials
from tools.frozen.writing import frozen_store


def counted(rows):
    """The same trials, with counts and times that follow their outcomes."""
    return [
        row
        | {"counts": {"tp": 1 + n % 3, "fn": int(row["outcome"] != "passed")}}
        | {"duration_s": 1 + n % 7 / 3}
        for n, row in enumerate(rows)
    ]


def compare(book):
    nightly = [
        row
        for run in range(4)
        for row in trials("nightly", "PP FF FF PP FP PU PP PP"[3 * run :], run_id=f"n{run}")
    ]
    rows = (
        trials("often", "PPPPPPPF " * 8 + "P FP P U")
        + trials("once", "P " * 9 + "F")
        + trials("once", "P P", 11)
        + trials("once", "P", 10, series_identity="edited")
        + trials("broken", "FF " * 12)
        + trials("single-run", "PPP " * 8, run_id="one")
        + trials("elsewhere", "P", 30)
        + nightly
    )
    book.extend(row | {"labels": {"topic": row["case_id"][-1]}} for row in counted(rows))
    book.extend(trials("mixed", "P F " * 30) + trials("opposite", "F P " * 30))
    book.compare("often", "once", margin=0.9)
    book.compare("often", "broken")
    book.compare("broken", "often", metric="micro_f1", cluster="labels.topic")
    book.compare("nightly", "single-run")
    book.compare("nightly", "single-run", metric="pass^2")
    book.compare("once", "elsewhere")
    book.compare("mixed", "opposite", margin=0.5, alpha=0.01)
    book.compare("often", "once", no_worse_than=0.6)
    book.compare("often", "once", no_worse_than=0.05)
    book.compare("often", "broken", no_worse_than=0.1)
    book.compare("often", "once", no_worse_than=0, metric="duration_s")


def select(book):
    def exclude(model):
        reason = "it weighs 90 GB, over the budget of 64 GB"
        book._store.append([new_record("exclusion", model=model, reason=reason, run_id="suite")])

    book.extend(
        counted(
            trials("best", "PP " * 24, run_id="suite", labels={"team": "x"})
            + trials("close", "PFP " * 6 + "PP " * 16 + "UU", labels={"team": "y"})
            + trials("far", "F " * 23 + "P")
            + trials("twin", "PP " * 24)
            + trials("rogue", "P", violations=["escape"])
        )
        + trials("elsewhere", "P", 30)
        + trials("edited", "P", series_identity="other")
    )
    exclude("huge")
    field = ["best", "close", "far", "twin", "rogue", "huge"]
    book.select({"candidates": field}, missing="fail")
    book.select({"candidates": field})
    book.select({"candidates": ["best", "twin"]})
    book.select({"candidates": ["best", "far"]}, missing="fail", metric="micro_f1")
    scorecard = [
        {"metric": "pass_rate", "weight": 3},
        {"metric": "duration_s", "weight": 1, "best": 1, "worst": 2.5},
    ]
    book.select({"scorecard": scorecard}, by="labels.team", missing="exclude")
    book.select({"candidates": ["best", "elsewhere"]}, missing="exclude")
    book.select({"candidates": ["best", "edited"]})
    book.select({"candidates": ["rogue"]})


def certify(book):
    def prompts(challenger):
        return {"stock": {"prompt": "stock"}, "challenger": {"prompt": challenger}}

    def decide(experiment, result=improved, **changes):
        experiment.register(**changes)
        experiment.run(result)
        return book.certify(experiment.id)

    stock = book.add("prompt", text="stock", name="stock")
    parent = book.add("prompt", text="parent", name="parent", parents=[stock])
    child = book.add("prompt", text="child", name="child", parents=[parent])
    bound = {"require": [{"figure": "low", "above": 0}]}

    first = Experiment(book, "first", 6)
    first.register(**prompts("parent"), **bound)
    book.certify(first.id)
    first.run()
    ((trial,),) = book.sql("select min(id) from trials where outcome = 'passed'").fetchall()
    book.retract(trial, reason="synthetic")
    first.run()
    book.certify(first.id)
    book.append({"case_id": "tuning", "prompt": child, "labels": {"lineage": "first"}} | PASSED)
    decide(first, **prompts("child"), lineage="frist")

    def unequal(arm, n):
        made.append(arm)
        is_first = made.count(arm) <= 9
        if arm == "stock":
            return FAILED if is_first else PASSED
        return PASSED if is_first and n else UNGRADABLE

    made = []
    decide(Experiment(book, "unequal", 9), unequal, repetitions=6, max_ungradable=1, **bound)
    decide(Experiment(book, "tied", 3), lambda arm, n: PASSED, metric="scores.absent")


def main(name, out):
    with frozen_store(out) as book:
        {"compare": compare, "select": select, "certify": certify}[name](book)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
