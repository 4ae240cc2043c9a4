"""The method `rerun`. `tools/frozen/gate_v2.py` plays these same tests into its frozen store."""

import re
from typing import NamedTuple

import pytest

from ledger import NotFoundError
from tests.rules.gate.histories import days_later
from tests.rules.gate.teams import SOUND, Team, every
from tests.stores import merge_in

WHOLE = "(the whole suite)"
STEADY = "." * 30
BAD_FLAKE = "FF.F." * 6


class Situation(NamedTuple):
    main: dict
    change: dict
    verdict: str
    asked: list
    """What each rerun was: so many cases, or the whole suite."""
    said: str = ""
    """The verdict and some words of the finding on `x`, or else on the whole suite."""
    policy: dict = {}  # noqa: RUF012


def of_x(main, change, *rest):
    return Situation({"x": main}, {"x": change}, *rest)


def of_many(count, main, change, *rest):
    return Situation(every(main, SOUND[:count]), every(change, SOUND[:count]), *rest)


SITUATIONS = {
    "a steady case breaks": of_x(STEADY, "F", "fail", [1, 1], "failed: Yours.*passed 30 of 30"),
    "someone else broke main": of_x(STEADY + "FFF", "T", "pass", [], "inherited: last 3 runs"),
    "a steady case needs a rerun": of_x(STEADY, "F.", "pass", [1, "whole"], "flaky: Newly flaky"),
    "it fails only among the others": of_x(
        STEADY, "A", "fail", [1, "whole", "whole"], "failed: passes alone"
    ),
    "a steady case needs a retry": of_x(STEADY, "r", "pass", [], "flaky: Newly flaky.*own retry"),
    "it needs retries on main too": of_x("..r." * 5, "r", "pass", [], "flaky: a retry in 5 of 20"),
    "a first run, all green": of_x("", ".", "pass", []),
    "a first run, with a failure": of_x("", "F", "fail", [1] * 5, "failed: Main has no run"),
    "main broke one run ago": of_x("...F", "F", "pass", [], "inherited: its last run the same"),
    "main broke in another way": of_x(STEADY + "FFF", "K", "fail", [1, 1], "failed: Yours"),
    "main's own rerun cleared it": of_x(STEADY + "c", "F", "fail", [1, 1], "failed: 1 of 31"),
    "main's own rerun missed it": of_x(STEADY + "s", "F", "pass", [], "inherited: Not yours"),
    "main has the pollution": of_x(STEADY + "cp", "A", "pass", [], "inherited: Not yours"),
    "main was mended since": of_x(STEADY + "FFFF..", "F", "fail", [1, 1], "failed: update it"),
    "it has always failed": of_x("F" * 12, "F", "pass", [], "inherited: last 12 runs"),
    "a mild flake fails once": of_x("F" + "." * 29, "F.", "pass", [1], "flaky: Likely not yours"),
    "a bad flake fails, as ever": of_x(BAD_FLAKE, "F", "pass", [], "flaky: too often"),
    "a bad flake failed last on main": of_x(BAD_FLAKE + "F", "F", "pass", [], "flaky: too often"),
    "a flake is broken outright": of_x(".F......" * 5, "F", "fail", [1] * 3, "failed: 5 of 40"),
    "a bad flake breaks in a new way": of_x(
        BAD_FLAKE, "K", "fail", [1, 1], "failed: never in this way"
    ),
    "a failure with no message is like any": of_x(BAD_FLAKE, "N", "pass", [], "flaky: too often"),
    "a judge's prose never repeats": of_x("JJ.J." * 6, "J", "pass", [], "flaky: too often"),
    "the suite's other cases show prose": Situation(
        {"x": STEADY[1:] + "J", "y": "JJ.J." * 6}, {"x": "J", "y": "."}, "pass", [], "inherited: "
    ),
    "a bad flake was mended": of_x(BAD_FLAKE + "." * 20, "F", "fail", [1, 1], "failed: 21 of 21"),
    "outages are no flakiness": Situation(
        every("...FF...FF.."), {SOUND[1]: "F"}, "fail", [1, 1, 1]
    ),
    "an outage that passes": of_many(10, STEADY, "F.", "pass", [10, "whole"]),
    "an outage that lasts": of_many(10, STEADY, "F", "fail", [10, 10]),
    "one outage on main excuses nothing": of_many(10, STEADY + "F", "F", "fail", [10, 10]),
    "main broke many cases": Situation(
        every(STEADY + "FF", SOUND[:8]), every("F", SOUND[:2]), "pass", []
    ),
    "too much is excused": of_many(
        8, STEADY + "FF", "F", "insufficient", [], "insufficient: main fails 8 of these 20"
    ),
    "main deleted tests": of_many(5, "....-", "-", "pass", []),
    "main gained tests": of_many(5, "----.", "-", "pass", []),
    "the change moves a file": Situation(
        every("..."), every("-", SOUND[:5]) | every(".", list("abcde")), "pass", []
    ),
    "one case of many is gone": Situation(
        {"x": "..."}, every(".") | {"x": "-"}, "pass", [], "missing: skipped or lacks"
    ),
    "half of the suite vanishes": of_many(10, "...", "-", "insufficient", [], "missing: 10 cases"),
    "half of the suite is skipped": of_many(10, "...", "S", "insufficient", [], "missing: fewer"),
    "a runner stops at its first failure": Situation(
        {"x": "F" + STEADY}, every("--.") | {"x": "F."}, "pass", [1, "whole"]
    ),
    "half is selected": of_many(10, "...", "-", "pass", [], "", {"partial": True}),
    "half is retired": of_many(10, "...", "-", "pass", [], "", {"retired": ["*sound_0?"]}),
    "a rerun grades nothing": of_x(STEADY, "FSF", "fail", [1, "whole", 1], "failed: Yours"),
    "no rerun ever grades it": of_x(
        STEADY, "FS", "insufficient", [1, "whole", "whole"], "undecided: did not grade"
    ),
    "the budget is spent": of_x(
        "", "F", "insufficient", [1], "undecided: 4 more failures", {"max_rounds": 2}
    ),
    "the budget ends before the whole suite": of_x(
        STEADY, "F.", "insufficient", [1], "undecided: must pass once among", {"max_rounds": 2}
    ),
    "a file loads on the second try": of_x("-" * 12, "ES-", "pass", [1, "whole"], "flaky: "),
    "main's file that did not load is mended": of_x("EEE--", "E", "fail", [1] * 5, "failed: Yours"),
    "a violation blocks at once": of_x(BAD_FLAKE, "V", "fail", [], "failed: Violated network"),
    "one case cannot be graded": Situation(
        {"x": "U.."}, every(".") | {"x": "U"}, "pass", [], "insufficient: says nothing"
    ),
    "many cannot be graded, once": of_many(5, "...", "U.", "pass", [5]),
    "many cannot be graded": of_many(
        5, "...", "U", "insufficient", [5, 5], "insufficient: 5 of 20 cases"
    ),
    "the ungradable count as failures": of_x(
        STEADY, "U", "fail", [1, 1], "failed: no machine", {"ungradable": "fail"}
    ),
    "everything is skipped": Situation({"x": ""}, every("S"), "insufficient", []),
    "the policy blocks flakes": of_x(
        STEADY, "r", "fail", [], "flaky: `fail_on`", {"fail_on": ["flaky"]}
    ),
    "the policy blocks drift": of_x(
        STEADY + "FF.FFF.FF.", ".", "fail", [], "drift: fell from", {"fail_on": ["drift"]}
    ),
    "history is older than `since`": of_x(
        "F" * 12, "F", "pass", [], "inherited: ", {"since": "2001-01-01"}
    ),
    "a new case is repeated": of_x("---", ".", "pass", [1, 1], "", {"repeat_new": 3}),
    "a new case wavers": of_x("---", ".F", "fail", [1], "failed: is new", {"repeat_new": 3}),
    "a new case fails first": of_x("---", "F.", "fail", [1], "failed: is new", {"repeat_new": 3}),
    "on a first run no case is new": of_x("", ".", "pass", [], "", {"repeat_new": 3}),
}
QUICK = 3


@pytest.fixture
def team(book):
    return Team(book)


def says(team, decision, subject, said):

    verdict, _, words = said.partition(": ")
    found = team.finding(decision, subject)
    assert (found.verdict, bool(re.search(words, found.reason))) == (verdict, True), found.reason


@pytest.mark.parametrize(
    "situation",
    [
        pytest.param(each, id=name, marks=[pytest.mark.slow] if place >= QUICK else [])
        for place, (name, each) in enumerate(SITUATIONS.items())
    ],
)
def test_situation(team, situation):
    team.policy |= situation.policy
    if SOUND[1] in situation.change:
        team.sound = SOUND
    team.main(situation.main)
    decision = team.change(situation.change)
    assert (decision.verdict, team.asked) == (situation.verdict, situation.asked)
    if situation.said:
        says(team, decision, "x" if "x" in situation.change else WHOLE, situation.said)


@pytest.mark.slow
class TestWhatARunIs:
    def test_a_decision_says_what_to_run_again(self, team):
        team.policy["repeat_new"] = 2
        team.main({"x": STEADY})
        run = team.run("pull/1", labels={"leg": "linux"})
        team.book.extend(team.trials(run, every(".", team.sound) | {"x": "F"}))
        wanted = {"cases": [team.name + "x"], "whole": False, "round": 2, "legs": ["linux"]}
        assert team.gate(run).figures["rerun"] == wanted
        run = team.run("pull/2")
        team.book.extend(team.trials(run, every(".", team.sound) | {"x": ".", "new": "."}))
        says(team, team.gate(run), "new", "undecided: must pass 1 more round")

    def test_a_broken_main_stays_red(self, team):
        team.main({"x": STEADY + "FF", "y": STEADY + "pp"})
        decision = team.change({"x": "F", "y": "A"}, team.run("main"))
        assert (decision.verdict, team.asked) == ("fail", [2, "whole"])
        says(team, decision, "x", "broken: Main stays red")
        decision = team.change({"x": ".", "y": "A"}, team.run("main"))
        says(team, decision, "y", "broken: Main stays red")

    def test_a_run_is_not_its_own_history_nor_are_later_ones(self, team):
        runs = team.main({"x": STEADY + "FFF"})
        says(team, team.gate(runs[30]), "x", "undecided: passed 30 of 30")

    def test_a_merge_queue_inherits_but_not_from_a_run_that_it_blocked(self, team):
        queue = "gh-readonly-queue/main/pr-{}"
        team.policy["branches"] = ["gh-readonly-queue/main/*"]
        team.main({"x": STEADY + "FF", "y": STEADY + ".."}, branch=queue)
        for _ in range(2):
            decision = team.change({"x": "F", "y": "F"}, team.run(queue))
            says(team, decision, "x", "inherited: Not yours")
            says(team, decision, "y", "failed: Yours")

    def test_trials_without_a_branch_are_not_mains(self, team):
        team.main({"x": "F" * 12}, branch="")
        assert team.change({"x": "F"}).verdict == "fail"

    def test_a_new_model_takes_over_the_record_of_the_old(self, team):
        team.main({"x": "F" * 12}, legs=[{"model": "old", "params": {"os": "linux"}}])
        decision = team.change({"x": "F"}, model="new", params={"os": "linux"})
        says(team, decision, "x", "inherited: On model=new params.os=linux: Not yours")
        assert team.change({"x": "F"}, model="new", params={"os": "mac"}).verdict == "fail"

    def test_files_that_name_no_run_are_one_run(self, team):
        team.main({"x": STEADY})
        shards = [team.run("pull/1", run_id=digit * 64, commit_sha=None) for digit in "abc"]
        letters = [every(".") | {"x": "."}, {"x": "F"}, {"x": "."}]
        team.book.extend(
            t for each in zip(shards, letters, strict=True) for t in team.trials(*each)
        )
        assert team.book.gate(team.policy).figures["rerun"]["cases"] == [team.name + "x"]

    def test_no_policy_hides_a_failed_runner_but_a_new_attempt_does(self, team):
        run = team.run("pull/1")
        crash = {"case_id": "(the runner)", "outcome": "failed", "violations": ["clean_exit"]}
        team.book.extend([run | crash | {"message": "it exited with status 2"}])
        says(team, team.change(run=run), "(the runner)", "failed: status 2")
        assert team.change(run=run, attempt=2).verdict == "pass"

    def test_two_jobs_of_one_leg_must_both_pass(self, team):
        run = team.run("pull/1")
        for part, letter in (("a", "."), ("b", "F")):
            team.book.extend(team.trials(run | {"part": part}, {"x": letter}))
        assert team.gate(run).verdict == "insufficient"


@pytest.mark.slow
class TestLegs:
    LEGS = ({"labels": {"leg": "linux"}}, {"labels": {"leg": "mac"}})

    def test_an_attempt_speaks_only_for_its_own_leg(self, team):
        team.main({"x": STEADY}, legs=self.LEGS)
        run = team.run("pull/1")
        assert team.change({"x": "F"}, run, "linux").verdict == "fail"
        assert team.change({"x": "."}, run, "mac", attempt=2).verdict == "pass"
        says(team, team.gate(run), "x", "failed: In linux: Yours")
        assert team.change({"x": "."}, run, "linux", attempt=2).verdict == "pass"
        says(team, team.gate(run), "x", "flaky: when the job was repeated")

    def test_only_the_whole_run_misses_a_leg(self, team):
        team.main(legs=self.LEGS)
        assert team.change(leg="linux").verdict == "pass"
        decision = team.gate(team.last_run)
        assert decision.verdict == "insufficient"
        says(team, decision, "(the leg mac)", "missing: Run its job again")
        with pytest.raises(NotFoundError, match="leg 'mac'"):
            team.gate(team.last_run, leg="mac")

    def test_history_pools_over_legs(self, team):
        team.main({"x": "r.F" + "F" * 9, "y": "r" * 12}, legs=self.LEGS)
        decision = team.change({"x": "F", "y": "r"}, leg="windows")
        says(team, decision, "x", "inherited: Not yours")
        says(team, decision, "y", "flaky: 12 of 12")


@pytest.mark.slow
class TestPolicies:
    def test_an_entry_by_hand_shields_a_function_with_its_parameters(self, team):
        team.main({"x[1]": STEADY, "x[2]": STEADY, "x[3]": STEADY})
        team.quarantine("x")
        team.quarantine("typo")
        decision = team.change({"x[1]": "F", "x[2]": ".", "x[3]": "S"})
        assert (decision.verdict, team.asked) == ("pass", [])
        says(team, decision, "x[1]", "quarantine: Quarantined by payments")
        says(team, decision, "typo", "unmatched: no case has this name")
        team.book.release(team.name + "typo", reason="misspelt")

    def test_an_entry_that_does_not_hold_shields_nothing(self, team):
        team.main({"x": STEADY, "y": STEADY})
        team.quarantine("x")
        team.quarantine("y")
        team.policy |= {"quarantine": {"cap": 0, "cap_at_least": 1}, "fail_on": ["lapsed"]}
        says(team, team.change({"x": ".", "y": "."}), "y", "lapsed: over its cap")
        team.policy |= {"quarantine": {"min_passes": 1}}
        says(team, team.change({"x": "F", "y": "."}), "x", "failed: must still pass 1 trial")
        team.policy |= {"quarantine": {"needs_tracking": True}, "fail_on": []}
        says(team, team.change({"x": "F", "y": "."}), "x", "failed: names no tracking issue")

    def test_an_entry_that_has_expired_says_so(self, team):
        with days_later(-8):
            team.quarantine("x", days=7)
        says(team, team.change({"x": "."}), "x", "lapsed: it expired on")

    def test_what_could_not_be_graded_is_run_again(self, team):
        assert team.change({"x": "U."}, keep_all=True).verdict == "pass"
        assert team.asked == [1]

    def test_a_tier_that_does_not_block_is_not_run_again(self, team):
        team.policy["blocking_tiers"] = ["gate"]
        run = team.run("pull/1")
        team.book.extend(team.trials(run, every(".", team.sound)))
        team.book.extend(team.trials(run | {"labels": {"tier": "nightly"}}, {"x": "F"}))
        decision = team.gate(run)
        assert decision.verdict == "pass"
        says(team, decision, "x", "failed: The tier nightly does not block")

    def test_a_panel_says_what_fails_a_round(self, team):
        team.policy["panel"] = {"trials": 3, "passes": 2}
        team.main({"x": "F" + STEADY, "y": "." + STEADY}, repeats=3)
        run = team.run("pull/1")
        team.book.extend(team.trials(run, every("..F", team.sound) | {"x": ".FF", "y": ".."}))
        decision = team.gate(run)
        assert decision.figures["rerun"]["cases"] == [team.name + "x"]
        says(team, decision, "y", "missing: panel")

    def test_a_conflict_costs_only_its_own_case(self, team):
        first, *_ = team.main({"x": STEADY})
        merge_in(team.book.path, *team.trials(first | {"part": "0"}, {"x": "F"}))
        decision = team.change({"x": "."})
        assert decision.verdict == "pass"
        says(team, decision, "x", "conflict: Main has two results.*ledger retract")
        merge_in(team.book.path, *team.trials(team.last_run, {SOUND[0]: "F"}))
        decision = team.gate(team.last_run)
        assert decision.verdict == "insufficient"
        says(team, decision, SOUND[0], "conflict: This run has two results")
        for each in decision.findings:
            sides = team.book.get_many(each.cites).items()
            (failure,) = (key for key, side in sides if "message" in side)
            team.book.retract(failure, reason="conflict")
        assert team.gate(team.last_run).verdict == "pass"


@pytest.mark.slow
class TestEvals:
    """Each case fails one run in five, in turn, so that main's mean is 80%."""

    @pytest.fixture
    def team(self, team):
        self.prepare(team)
        return team

    def prepare(self, team):
        team.policy["max_drop"], team.sound = 0.1, SOUND
        turns = ("....F" * 4)[:-1]
        team.main({case: (turns + "F")[n % 5 :][:15] for n, case in enumerate(SOUND)})

    def failing(self, count):
        """The rounds in which so many cases fail, and other ones each time."""
        return {
            case: "".join("F" if (n + 7 * r) % 20 < count else "." for r in range(8))
            for n, case in enumerate(SOUND)
        }

    def test_a_mean_as_good_as_mains_passes(self, team):
        decision = team.change(self.failing(3))
        assert decision.verdict == "pass"
        says(team, decision, WHOLE, "healthy: 85.0%.*against 80.0% over 15 runs")

    def test_a_fall_blocks_though_no_case_broke(self, team):
        decision = team.change(self.failing(7))
        assert decision.verdict == "fail"
        says(team, decision, WHOLE, "failed: Yours.*65.0%")

    def test_the_fifth_round_settles_it(self, team):
        decision = team.change(self.failing(5), keep_all=True)
        assert (decision.verdict, team.asked[:4]) == ("pass", ["whole"] * 4)

    def test_asking_again_adds_to_the_evidence(self, team):
        assert team.change(self.failing(9)).verdict == "fail"
        commit = team.last_run["commit_sha"]
        decision = team.change(self.failing(3), commit_sha=commit)
        assert team.finding(decision, WHOLE).figures["rounds"] > len(team.asked) + 1

    def test_an_outage_is_run_again(self, team):
        decision = team.change(every("F."), commit_sha=None)
        assert (decision.verdict, team.asked) == ("pass", ["whole"])

    def test_an_eval_that_never_passed_is_only_hard(self, team):
        team.main({"hard": "F" * 12})
        decision = team.change({"hard": "F"}, team.run("main"))
        assert decision.verdict == "pass"

    def test_new_cases_have_no_mean_to_fall_from(self, team):
        team.sound, team.policy["partial"] = ["new"], True
        assert team.change().findings == []
