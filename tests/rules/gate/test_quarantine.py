import pytest

from ledger.errors import InputError, NotFoundError
from tests.rules.gate.histories import (
    FLAKY,
    days_later,
    finding,
    listed,
    on_main,
    proposed,
    verdicts,
)
from tests.stores import count

STEADY = "P" * len(FLAKY)
BY_HAND = {"owner": "payments", "reason": "races the clock"}


@pytest.fixture
def shaky(book):
    """`b` has just been quarantined."""
    on_main(book, a=STEADY, b=FLAKY)
    assert verdicts(book.gate()) == {"a": "healthy", "b": "quarantine"}
    return book


def entry(decision, case="b"):
    return finding(decision, case).figures["quarantine"]


def test_an_entry_shields_its_case_and_carries_on(shaky):
    first = shaky.gate()
    proposed(shaky, a="P", b="F")
    second = shaky.gate()
    assert (second.verdict, entry(second)) == ("pass", entry(first))
    assert second.evidence["decisions"] == [first.id]
    assert listed(shaky) == ["b"]
    assert count(shaky, "case_id = 'b' AND branch = 'topic'") == 1
    assert shaky.verify().ok


def test_an_entry_outlasts_a_run_of_another_suite(shaky):
    proposed(shaky, other="P")
    shaky.gate()
    assert listed(shaky) == ["b"]


def test_an_entry_excuses_neither_a_violation_nor_an_absence(shaky):
    proposed(shaky, {"run_id": "pr"}, a="P")
    assert verdicts(shaky.gate())["b"] == "missing"
    proposed(shaky, {"run_id": "pr", "violations": ["escape"]}, b="P")
    assert verdicts(shaky.gate())["b"] == "failed"


@pytest.mark.slow
def test_thirty_good_runs_release_it(shaky):
    on_main(shaky, a="P" * 27, b="P" * 27)
    assert verdicts(shaky.gate())["b"] == "quarantine"
    on_main(shaky, a="P", b="P")
    released = shaky.gate()
    assert (verdicts(released)["b"], listed(shaky)) == ("release", [])
    assert shaky.gate().id == released.id
    on_main(shaky, a="P", b="P")
    assert verdicts(shaky.gate())["b"] == "healthy"
    proposed(shaky, a="P", b="F")
    assert shaky.gate().verdict == "fail"


@pytest.mark.slow
def test_an_entry_expires_and_is_not_renewed(shaky):
    proposed(shaky, a="P", b="F")
    with days_later(55):
        assert shaky.gate().verdict == "pass"
    for days in (57, 58, 200):
        with days_later(days):
            decision = shaky.gate()
            assert (decision.verdict, entry(decision)["state"]) == ("fail", "expired")
            assert listed(shaky) == []


def test_the_cap_takes_the_worst_first(book):
    on_main(book, a=STEADY, b=FLAKY, c="FPFPFPFPFPFP", d=STEADY)
    decision = book.gate(quarantine={"cap": 0.25, "cap_at_least": 0})
    assert (verdicts(decision)["b"], listed(book)) == ("flaky", ["c"])
    assert "at its cap" in finding(decision, "b").reason


@pytest.mark.parametrize("method", ["sequential", "threshold"])
def test_a_broken_case_is_never_quarantined(book, method):
    on_main(book, a=STEADY)
    for expected in ["failed"] * 2 + ["broken"] * 2:
        on_main(book, a="F")
        decision = book.gate(method=method)
        assert (decision.verdict, verdicts(decision)) == ("fail", {"a": expected})


def test_a_mended_breakage_is_no_flake(book):
    on_main(book, a=STEADY + "F" * 8 + "P")
    assert (book.gate().verdict, listed(book)) == ("pass", [])


def test_a_flaky_case_that_breaks_loses_its_shield(shaky):
    on_main(shaky, a="P" * 8, b="F" * 8)
    decision = shaky.gate()
    assert (decision.verdict, verdicts(decision)["b"], listed(shaky)) == ("fail", "broken", [])


def test_the_plain_rate_quarantines_after_one_failure(book):
    on_main(book, a="PPPPFPPPPP")
    assert verdicts(book.gate()) == {"a": "healthy"}
    assert verdicts(book.gate(method="threshold")) == {"a": "quarantine"}


@pytest.mark.slow
def test_by_hand(book):
    on_main(book, a=STEADY)
    proposed(book, a="F")
    made = book.quarantine("a", days=7, **BY_HAND)
    decision = book.gate()
    assert (decision.verdict, listed(book)) == ("pass", ["a"])
    assert made in finding(decision, "a").cites
    assert "by payments (races the clock)" in finding(decision, "a").reason
    with days_later(8):
        assert (book.gate(dry_run=True).verdict, listed(book)) == ("fail", [])
    book.release("a", reason="the clock is frozen")
    assert (book.gate().verdict, listed(book)) == ("fail", [])
    assert book.verify().ok


def test_a_test_can_be_named_by_its_node_id(book):
    on_main(book, **{"tests.test_pay::test_refund": STEADY, "own.py::name": STEADY})
    for case in ("tests/test_pay.py::test_refund", "own.py::name"):
        book.quarantine(case, **BY_HAND)
    assert listed(book) == ["own.py::name", "tests.test_pay::test_refund"]
    book.release("tests/test_pay.py::test_refund", reason="mended")
    assert listed(book) == ["own.py::name"]


def test_a_release_by_hand_forgives_the_past(shaky):
    shaky.release("b", reason="mended")
    assert listed(shaky) == []
    assert verdicts(shaky.gate())["b"] == "release"
    on_main(shaky, a="P", b="P")
    assert verdicts(shaky.gate())["b"] == "healthy"


def test_a_policy_can_fail_on_entries_that_lapsed(shaky):
    shaky.quarantine("b", days=1, **BY_HAND)
    assert shaky.gate(fail_on=["lapsed"]).verdict == "pass"
    assert shaky.gate(fail_on=["lapsed"], quarantine={"needs_tracking": True}).verdict == "fail"
    with days_later(1.5):
        assert verdicts(shaky.gate(fail_on=["lapsed"]))["b"] == "lapsed"


def test_bad_entries_are_refused(shaky):
    for wrong, named in [
        ({"owner": " "}, "owner"),
        ({"reason": ""}, "reason"),
        ({"days": 0}, "days"),
    ]:
        with pytest.raises(InputError, match=named):
            shaky.quarantine("a", **BY_HAND | wrong)
    with pytest.raises(NotFoundError, match="not in quarantine"):
        shaky.release("a", reason="mended")
    assert shaky.log(kind="quarantine") == []
