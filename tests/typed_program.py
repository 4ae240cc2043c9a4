"""A user's program, which `test_install.py` checks with strict mypy and then runs.

`assert_type` fails on `Any`, and strict mypy reports a `type: ignore` that silences nothing.
"""

from pathlib import Path
from typing import assert_type

from duckdb import DuckDBPyRelation

import ledger
from ledger import Decision, Finding, Ledger, RefusedError, Trial


def blockers(decision: Decision) -> list[Finding]:
    return [finding for finding in decision.findings if finding.verdict == "regression"]


def experiment(book: Ledger, protocol: Path) -> None:
    try:
        plan = assert_type(book.register(protocol), ledger.RegistrationPlan)
    except RefusedError as refusal:
        assert_type(refusal.plan.requirements, list[str])
        return
    if plan.id:
        assert_type(book.evaluations(plan.id)[0], ledger.Evaluation)
        assert_type(book.budget(plan.id), ledger.Budget)
        assert_type(book.run("suite.toml", registration=plan.id), ledger.SuiteRun)
        assert_type(book.certify(plan.id), Decision)


def pull_request(book: Ledger) -> None:
    assert_type(book.import_files("reports"), ledger.Imported)
    assert_type(book.pull("remote"), ledger.Pulled)
    assert_type(book.record_run(["make"]), ledger.ValidationRun)
    assert_type(book.pins("README.md")[0], ledger.CheckedPin)
    assert_type(book.review("main").checks[0].remarks[0], ledger.ReviewRemark)


def mistakes(book: Ledger) -> None:
    print(ledger.Decison)  # type: ignore[attr-defined]
    print(book.gate().verdcit)  # type: ignore[attr-defined]
    book.rates(min_trials="10")  # type: ignore[arg-type]


with Ledger.open("store", create=True) as book:
    assert_type(book.append(Trial(case_id="login", outcome="passed", run_id="1")), str)
    assert_type(book.sql("FROM trials"), DuckDBPyRelation)
    assert_type(book.verify().problems, list[ledger.IntegrityProblem])
    assert_type(book.pack(), ledger.Packed)
    print(blockers(assert_type(book.gate(), Decision)))
