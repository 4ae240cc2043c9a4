import pytest

from ledger.errors import NotFoundError
from tests.rules.gate.histories import commit, finding, on_main, proposed, verdicts
from tests.stores import trial

TEN = "P" * 10
PANEL = {"panel": {"trials": 3, "passes": 2}}


@pytest.fixture
def steady(book):
    on_main(book, a=TEN, b=TEN)
    return book


def test_a_failure_blocks_and_cites_its_trial(steady):
    _, failure = proposed(steady, a="P", b="F")
    decision = steady.gate()
    assert (decision.verdict, verdicts(decision)) == ("fail", {"a": "healthy", "b": "failed"})
    assert finding(decision, "b").cites == [failure]
    assert steady.gate(run="main-9").verdict == "pass"
    assert steady.verify().ok


def test_broken_pull_requests_never_lower_the_history(steady):
    steady.extend(
        trial("b", "failed" if number % 2 else "passed", run_id=f"try-{number}", branch="topic")
        for number in range(30)
    )
    proposed(steady, a="P", b="F")
    found = finding(steady.gate(), "b")
    assert (found.verdict, found.figures["passed"], found.figures["trials"]) == ("failed", 10, 10)


def test_the_policy_names_the_main_branch(book):
    on_main(book, {"branch": "trunk"}, a=TEN)
    assert book.gate().verdict == "insufficient"
    assert book.gate(branches=["trunk"]).verdict == "pass"


def test_qualification_by_tier(book):
    on_main(book, {"labels": {"tier": "smoke"}}, a=TEN, b="------PPPP")
    book.append(trial("c", "failed", run_id="main-9", labels={"tier": "slow"}, branch="main"))
    decision = book.gate(blocking_tiers=["smoke"])
    assert decision.verdict == "pass"
    assert decision.figures["tiers"] == [
        {"tier": "slow", "cases": 1, "qualified": 0, "trials_needed": 9, "blocks": False},
        {"tier": "smoke", "cases": 2, "qualified": 1, "trials_needed": 6, "blocks": True},
    ]
    assert "needs 6 more trials" in finding(decision, "b").reason
    assert book.gate().verdict == "fail"


def test_too_little_history_is_no_pass_unless_the_policy_allows_it(book):
    assert book.gate().verdict == "insufficient"
    on_main(book, a="PPP")
    assert "7 more trials" in book.gate().summary
    assert book.gate(require_history=False).verdict == "pass"


def test_a_changed_case_starts_again_but_may_merge(steady):
    proposed(steady, {"series_identity": "new"}, a="P", b="P")
    decision = steady.gate()
    assert (decision.verdict, finding(decision, "a").figures["trials_needed"]) == ("pass", 10)


@pytest.mark.parametrize(
    ("letters", "policy", "verdict", "of_case"),
    [
        ("PFP", PANEL, "pass", "healthy"),
        ("PFF", PANEL, "fail", "failed"),
        ("PP", PANEL, "insufficient", "missing"),
        ("PPS", PANEL, "insufficient", "missing"),
        ("PFU", PANEL, "insufficient", "insufficient"),
        ("PFU", PANEL | {"ungradable": "fail"}, "fail", "failed"),
        ("PPFPFF", PANEL, "fail", "failed"),
        ("PFP", {}, "fail", "failed"),
    ],
)
def test_panels(steady, letters, policy, verdict, of_case):
    proposed(steady, a="PPP", b=letters)
    decision = steady.gate(policy)
    assert (decision.verdict, verdicts(decision)["b"]) == (verdict, of_case)


def test_a_violation_fails_a_panel_that_passed(steady):
    proposed(steady, {"run_id": "pr"}, a="PPP", b="PP")
    veto = steady.append(trial("b", run_id="pr", repetition=3, violations=["escape"]))
    found = finding(steady.gate(PANEL), "b")
    assert (found.verdict, found.cites[0]) == ("failed", veto)


def test_a_pass_on_retry_merges_but_is_named(steady):
    proposed(steady, {"run_id": "pr"}, a="P", b="F")
    steady.append(trial("b", run_id="pr", branch="topic", repetition=1, retry=1))
    decision = steady.gate()
    assert (decision.verdict, verdicts(decision)["b"]) == ("pass", "flaky")
    assert steady.gate(fail_on=["flaky"]).verdict == "fail"


def test_retries_and_cached_trials_are_no_history(book):
    on_main(book, a="F")
    again = {"run_id": "main-0", "commit_sha": commit(0), "branch": "main"}
    book.extend(trial("a", retry=number, **again) for number in range(1, 12))
    book.extend(trial("a", attempt=number, **again) for number in range(2, 12))
    book.extend(trial("a", cached=True, **again) for _ in range(12))
    figures = finding(book.gate(), "a").figures
    assert (figures["passed"], figures["trials"]) == (0, 1)


def test_a_largely_ungradable_run_is_no_pass(steady):
    proposed(steady, a="P", b="U")
    decision = steady.gate()
    assert decision.verdict == "insufficient"
    assert decision.caveats == [
        "the verdict would be fail if ungradable trials counted as failures"
    ]
    assert steady.gate(max_ungradable=0.5).verdict == "pass"


def test_drift_names_the_commits_in_which_it_began(book):
    on_main(book, a="P" * 50, b="P" * 40 + "FPFFPFFPFP")
    found = finding(book.gate(quarantine={"automatic": False}), "b")
    commits = found.figures["commits"]
    assert found.figures["drift"]["p_value"] < 0.001
    assert commits["last_good"] < commits["likeliest"] == commit(40) <= commits["bad_by"]
    assert f"most likely at {commit(40)[:12]}" in found.reason


def test_drift_is_corrected_for_the_number_of_cases(book):
    steady = {f"other-{number}": "P" * 60 for number in range(40)}
    on_main(book, a="P" * 50 + "FPPFPPPFPP", **steady)
    assert verdicts(book.gate(case="a"))["a"] == "drift"
    assert book.gate(case="a", fail_on=["drift"]).verdict == "fail"
    assert verdicts(book.gate())["a"] == "healthy"


def test_subjects_are_judged_apart(book):
    on_main(book, {"model": "small"}, a=TEN)
    book.append(trial("a", "failed", model="large", run_id="main-9", branch="main"))
    found = {each.figures["tried_on"]: each.verdict for each in book.gate().findings}
    assert found == {"model=small": "healthy", "model=large": "failed"}


def test_without_runs_each_case_is_judged_by_its_newest_trial(book):
    book.extend([trial("a", "failed"), *(trial(case) for case in "ab" * 10)])
    assert book.gate().verdict == "pass"
    book.append(trial("b", "failed"))
    assert verdicts(book.gate()) == {"a": "healthy", "b": "failed"}


def test_it_says_when_the_policy_leaves_no_run(steady, caplog):
    assert steady.gate(case="other*").verdict == "insufficient"
    assert "no trial is within" in caplog.text
    with pytest.raises(NotFoundError, match="outside the policy"):
        steady.gate(case="other*", run="main-9")
