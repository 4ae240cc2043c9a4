"""`fixtures/policies/gstack.toml`, on synthetic lines of gstack's format."""

from itertools import count

import pytest

from tests.rules.gate.histories import finding, verdicts
from tests.stores import write_lines
from tests.support import ROOT

POLICY = ROOT / "fixtures" / "policies" / "gstack.toml"
FAILURES = {"F": "assertion", "C": "contract", "I": "infra"}
ENTRY = {
    "owner": "evals",
    "reason": "the detector misses a heading that is wrapped over two lines",
    "tracking": "EVAL-1",
    "cause": "detector",
}


@pytest.fixture
def weeks(book, tmp_path):
    """Import a run of the case `it` for each panel, beside nine steady cases, and ask the gate."""
    hundreds = count(0, 100)

    def line(run, case, seat, letter, **fields):
        return {
            "schema": "gstack-trial-outcome/v1",
            "case": case,
            "file": "a.test.ts",
            "tier": "gate",
            "kind": "behavior",
            "panel": {"n": 3, "k": 2},
            "trial": seat,
            "attempt": 1,
            "policy_version": 2,
            "duration_ms": 1,
            "cost_usd": 0,
            "quarantined": False,
            "source": "shard",
            "execution": "executed",
            "run_id": run,
            "failure_class": FAILURES.get(letter),
            "outcome": "passed" if letter == "P" else "failed",
        } | fields

    def ask(panels, **fields):
        first = next(hundreds)
        lines = []
        for run, panel in enumerate(panels.split(), first):
            lines += [line(str(run), f"steady-{n}", k, "P") for n in range(9) for k in (1, 2, 3)]
            lines += [line(str(run), "it", *each, **fields) for each in enumerate(panel, 1)]
        book.import_files([write_lines(tmp_path / f"{first}.jsonl", *lines)])
        return book.gate(POLICY)

    return ask


@pytest.mark.parametrize(
    ("panels", "fields", "verdict", "of_case"),
    [
        ("PFP", {}, "pass", "insufficient"),
        ("PPC", {}, "fail", "failed"),
        ("PII", {}, "fail", "failed"),
        ("PP", {}, "insufficient", "missing"),
        ("PFF", {"tier": "marathon"}, "pass", "failed"),
        ("PPP PPP PPP PPP FFF", {}, "fail", "broken"),
        ("PPP PIP PPP PPP", {}, "fail", "flaky"),
        ("PPP PPP PPP PPP", {}, "pass", "healthy"),
    ],
)
def test_panels_and_alarms(weeks, panels, fields, verdict, of_case):
    decision = weeks(panels, **fields)
    assert (decision.verdict, verdicts(decision)["it"]) == (verdict, of_case)


def test_a_regression_from_the_previous_series(weeks):
    weeks("PPP " * 12, series_identity="old")
    decision = weeks("FFP FFP FPP", series_identity="new")
    assert (decision.verdict, verdicts(decision)["it"]) == ("fail", "drift")


@pytest.mark.slow
def test_an_entry_needs_its_particulars_and_one_pass(weeks, book):
    weeks("PFP PFP PFP PFP")
    book.quarantine("it", **ENTRY | {"reason": "flaky"})
    assert "shorter than 40" in finding(weeks("PFF"), "it").reason
    book.quarantine("it", **ENTRY)
    assert weeks("PFF").verdict == "pass"
    assert weeks("FFF").verdict == "fail"


def test_an_entry_that_is_due_to_exit_raises_an_alarm(weeks, book):
    weeks("PPP PPP PPP PPP")
    book.quarantine("it", **ENTRY)
    decision = book.gate(POLICY)
    assert (decision.verdict, verdicts(decision)["it"]) == ("fail", "lapsed")
