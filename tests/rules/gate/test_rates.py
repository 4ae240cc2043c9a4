"""What `sequential` and `threshold` passed wrongly in version 1, and that nothing else changed."""

import shutil

import pytest

from ledger import InputError, Ledger, NotFoundError
from ledger.config import structure
from ledger.decisions.derive import derive
from ledger.query.reader import Reader
from ledger.records.times import parse_time
from ledger.rules.gate.v2.rates import queries
from ledger.rules.gate.v2.rule import RULE
from ledger.storage.store import Store
from tests.rules.gate.histories import FLAKY, finding, listed, on_main, proposed, verdicts
from tests.stores import merge_in, trial
from tests.support import ROOT

STEADY = "P" * len(FLAKY)
BY_HAND = {"owner": "payments", "reason": "races the clock"}
TIMEOUT, ASSERTION = {"message": "Timeout after 30s"}, {"message": "assert 1 == 2"}


def in_leg(leg, attempt=1, label="leg"):
    return {"run_id": "pr", "part": leg, "labels": {label: leg}, "attempt": attempt}


def test_an_attempt_speaks_only_for_its_own_leg(book):
    on_main(book, a=STEADY)
    for leg, attempt, letter in [("linux", 1, "F"), ("mac", 1, "P"), ("mac", 2, "P")]:
        proposed(book, in_leg(leg, attempt, "ci_job"), a=letter)
    assert book.gate().verdict == "fail"
    proposed(book, in_leg("linux", 3, "ci_job"), a="P")
    assert verdicts(book.gate()) == {"a": "flaky"}


@pytest.mark.slow
def test_a_leg_is_judged_alone_and_expects_only_its_own_cases(book):
    on_main(book, {"labels": {"leg": "one"}}, a=STEADY, b=STEADY)
    on_main(book, {"labels": {"leg": "two"}}, a="P", c="P")
    proposed(book, in_leg("two"), a="F", c="P")
    proposed(book, in_leg("one"), a="P")
    assert verdicts(book.gate(leg="one")) == {"a": "healthy", "b": "missing"}
    assert book.gate(leg="one", partial=True).verdict == "pass"
    assert verdicts(book.gate(leg="two")) == {"a": "failed", "c": "insufficient"}


@pytest.mark.parametrize(
    "method", ["sequential", pytest.param("threshold", marks=pytest.mark.slow)]
)
def test_runs_that_failed_en_masse_quarantine_nothing(book, method):
    sound = {f"case-{number}": "FPFPFPPPPP" for number in range(19)}
    on_main(book, other="P" * 10, **sound)
    proposed(book, other="P", **dict.fromkeys(sound, "P") | {"case-0": "F"})
    decision = book.gate(method=method)
    assert (decision.verdict, decision.figures["verdicts"]) == (
        "fail",
        {"failed": 1, "healthy": 19},
    )
    assert listed(book) == []


@pytest.mark.slow
def test_outages_hide_neither_a_flake_nor_a_break_of_many_cases(book):
    many = {f"case-{number}": STEADY + "FFF" for number in range(9)}
    on_main(book, flaky=FLAKY + "PPP", **many)
    assert book.gate().figures["verdicts"] == {"broken": 9, "quarantine": 1}


@pytest.mark.slow
def test_what_an_outage_leaves_of_a_breakage_is_no_flake(book):
    many = {f"case-{number}": STEADY + "PFPFPPP" for number in range(9)}
    on_main(book, mended=STEADY + "FFFFPPP", flaky=FLAKY + "P" * 7, **many)
    book.gate(alpha=0.9)
    assert listed(book) == ["flaky"]


def test_an_automatic_entry_shields_only_failures_like_those_on_main(book):
    on_main(book, TIMEOUT, a=FLAKY, b=FLAKY, c=FLAKY, d=FLAKY)
    book.quarantine("c", **BY_HAND)
    proposed(book, {"run_id": "pr", "message": "Timeout after 31s"}, a="F")
    proposed(book, {"run_id": "pr"} | ASSERTION, b="F", c="F")
    proposed(book, {"run_id": "pr"}, d="F")
    decision = book.gate()
    assert verdicts(decision) == dict.fromkeys("acd", "quarantine") | {"b": "failed"}
    assert "in another way" in finding(decision, "b").reason


@pytest.mark.slow
@pytest.mark.parametrize(
    ("messages", "on", "verdict"),
    [
        ([None] * 4, "topic", "pass"),
        (["Too terse", "Off topic", "Rude", "No source"], "topic", "pass"),
        (["Timeout"] * 4, "main", "fail"),
    ],
    ids=["no messages", "prose", "a break does not excuse itself"],
)
def test_which_failures_are_alike(book, messages, on, verdict):
    for message in messages:
        on_main(book, {"message": message}, a="PFP")
    assert verdicts(book.gate()) == {"a": "quarantine"}
    proposed(book, ASSERTION | {"branch": on}, a="F")
    assert book.gate().verdict == verdict


@pytest.mark.slow
def test_a_mended_breakage_does_not_make_its_failure_familiar(book):
    on_main(book, ASSERTION, a="P" * 20 + "F" * 8 + "P")
    on_main(book, TIMEOUT, a="PFPFPFPFPFPFP")
    proposed(book, ASSERTION, a="F")
    assert (book.gate().verdict, listed(book)) == ("fail", ["a"])


def test_an_entry_for_a_function_covers_its_parameters(book, caplog):
    cases = ["t::add[1]", "t::add[2]", "t::adder"]
    on_main(book, **dict.fromkeys(cases, STEADY))
    proposed(book, **dict.fromkeys(cases, "F"))
    book.quarantine("t::add", **BY_HAND)
    book.release("t::add[2]", reason="mended")
    assert caplog.text == ""
    assert verdicts(book.gate()) == dict.fromkeys(cases, "failed") | {"t::add[1]": "quarantine"}
    assert listed(book) == ["t::add"]
    with pytest.raises(NotFoundError, match="not in quarantine"):
        book.release("t::add[3]", reason="mended")


@pytest.mark.slow
def test_releasing_a_function_releases_its_parameters(book):
    on_main(book, **{"t::add[1]": FLAKY, "t::add[2]": STEADY})
    book.quarantine("t::add[2]", **BY_HAND)
    book.gate()
    assert listed(book) == ["t::add[1]", "t::add[2]"]
    book.release("t::add", reason="mended")
    assert listed(book) == []
    assert verdicts(book.gate()) == {"t::add[1]": "release", "t::add[2]": "healthy"}


@pytest.mark.slow
def test_an_entry_that_matches_no_case_is_named_but_not_one_for_another_suite(book, caplog):
    on_main(book, a=STEADY, other=STEADY)
    book.quarantine("other", **BY_HAND)
    book.quarantine("typo", **BY_HAND)
    assert "no trial has the case_id 'typo'" in caplog.text
    decision = book.gate(case="a")
    assert (decision.verdict, verdicts(decision)) == ("pass", {"a": "healthy", "typo": "unmatched"})


@pytest.mark.slow
def test_branches_are_globs(book):
    on_main(book, {"branch": "release/1"}, a=STEADY)
    on_main(book, {"branch": None}, a="FFF")
    proposed(book, a="P")
    assert verdicts(book.gate(branches=["release/*"])) == {"a": "healthy"}
    assert verdicts(book.gate(branches=["stable/*"])) == {"a": "broken"}


@pytest.mark.parametrize("key", [{"max_drop": 0.1}, {"max_rounds": 3}, {"repeat_new": 2}])
def test_keys_that_only_rerun_reads_are_refused(book, key):
    with pytest.raises(InputError, match=f'{next(iter(key))}: only the method "rerun"'):
        book.gate(**key)


def test_a_conflict_costs_only_its_own_case_and_stops_only_its_own_run(book):
    on_main(book, a=STEADY, b=STEADY)
    disputed = {"run_id": "disputed", "branch": "main", "part": "job"}
    book.extend([trial("a", **disputed), trial("b", **disputed)])
    (wrong,) = merge_in(book.path, trial("b", "failed", **disputed))
    own = book.gate()
    assert (own.verdict, verdicts(own)) == ("insufficient", {"a": "healthy", "b": "conflict"})
    proposed(book, a="P", b="P")
    later = book.gate()
    (named,) = (each for each in later.findings if each.verdict == "conflict")
    assert (later.verdict, named.subject, wrong in named.cites) == ("pass", "b", True)
    assert "`ledger retract " in named.reason


@pytest.mark.slow
def test_an_entry_outlives_a_job_that_did_not_see_it_and_the_method_rerun(book, tmp_path):
    remote = tmp_path / "remote"
    on_main(book, a=STEADY, b=STEADY)
    book.gate()
    book.push(remote)
    with Ledger.open(tmp_path / "other", create=True) as other:
        other.pull(remote)
        on_main(book, a=STEADY * 2, b=FLAKY * 2)
        first = book.gate()
        proposed(other, a="P", b="P")
        other.gate()
        other.push(remote)
    book.pull(remote)
    assert listed(book) == ["b"]
    book.gate(method="rerun")
    assert listed(book) == ["b"]
    proposed(book, a="P", b="F")
    decision = book.gate()
    assert (decision.verdict, decision.evidence["decisions"]) == ("pass", [first.id])
    assert finding(decision, "b").figures == finding(first, "b").figures
    assert book.verify().ok


def answer(record):
    """All that a decision says, but for the failures that its entries shield."""
    for each in record.get("findings", ()):
        each["figures"].get("quarantine", {}).pop("signatures", None)
    return record | {"rule_version": None}


@pytest.mark.slow
def test_version_2_answers_as_version_1_did(store, monkeypatch):
    """Each frozen decision is made again, and carries on from those of version 1."""
    # In two scenarios, many of the few cases fail together.
    monkeypatch.setattr(queries, "outages", lambda runs: set())
    shutil.copytree(ROOT / "tests/rules/frozen/gate-v1", store)
    with Ledger.open(store) as book:
        policies = {row["id"]: row["record"] for row in book.log(kind="policy", limit=0)}
        released = [row["record"] for row in book.log(kind="decision", limit=0)]
    session = Reader(Store(store)).session()
    for old in released:
        policy = structure(RULE.policy, policies[old["policy"]].get("settings", {}))
        then, at = session.as_of(old.get("heads", ())), parse_time(old["decided_at"])
        new = derive(then, RULE, policy, old.get("question", {}), at).record
        assert answer(new) == answer(old)
    assert len(released) > 20
