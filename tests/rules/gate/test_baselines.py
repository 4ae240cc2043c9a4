"""A baseline stands for the trials that it summarises, whatever happens to them later."""

from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.records.batch import Batch, latest_times
from ledger.rules.gate.v1.facts import Case
from ledger.rules.gate.v2.baseline import derive, summary
from ledger.rules.gate.v2.baseline.encoding import Baseline, decode, encode
from ledger.rules.gate.v2.baseline.summary import RunLeg, Summary, newest, united
from ledger.rules.gate.v2.order import in_order, timing
from ledger.rules.gate.v2.tallies import Tally
from tests.rules.gate.teams import Team, every
from tests.rules.gate.test_rerun import STEADY, says


@pytest.fixture
def team(book):
    return Team(book)


def baselines(team):
    records = (row["record"] for row in team.book.log(kind="baseline", limit=0))
    return [each for each in records if each["selection"]["case"] == team.policy["case"]]


def with_baseline(team, letters):
    runs = team.main({"x": letters})
    team.change({"x": letters[-1]}, team.run("main"))
    return runs


def test_a_gate_on_main_writes_a_baseline_that_later_gates_read(team):
    with_baseline(team, STEADY + "F")
    decision = team.change({"x": "F"})
    says(team, decision, "x", "inherited: last 2 runs")
    assert len(decision.question["baselines"]) == len(baselines(team)) == 1
    assert decision.evidence["count"] < 30


def test_a_gate_on_main_reads_its_history_once_to_decide_and_to_write(team, monkeypatch):
    read, filled = [], derive.filled
    monkeypatch.setattr(derive, "filled", lambda *given: read.append(given) or filled(*given))
    team.gate(team.main(runs=2)[-1])
    assert len(read) == len(baselines(team)) == 1


@pytest.mark.slow
class TestWhatComesAfter:
    def test_the_next_is_due_after_ten_runs(self, team):
        with_baseline(team, STEADY)
        with_baseline(team, "." * 8)
        assert len(baselines(team)) == 1
        team.change({"x": "."}, team.run("main"))
        assert len(baselines(team)) == 2
        says(team, team.change({"x": "F"}), "x", "failed: passed 41 of 41")

    def test_a_late_shard_joins_its_run(self, team):
        runs = with_baseline(team, STEADY)
        team.book.extend(t for run in runs[:3] for t in team.trials(run, {"late": "."}))
        says(team, team.change({"x": ".", "late": "F"}), "late", "failed: passed 3 of 3")

    def test_a_second_attempt_on_main_clears_its_failure(self, team):
        with_baseline(team, STEADY + "F")
        team.book.extend(team.trials(team.last_run | {"attempt": 2}, {"x": "."}))
        says(team, team.change({"x": "F"}), "x", "failed: failed 2 of 32")

    def test_a_retraction_and_its_withdrawal_reach_below_it(self, team):
        with_baseline(team, STEADY + "F")
        retracted = team.book.retract(run=team.last_run["run_id"], reason="an outage")
        says(team, team.change({"x": "F"}), "x", "inherited: its last run")
        team.change({"x": "F"}, team.run("main"))
        team.book.retract(retracted.id, reason="it was none")
        says(team, team.change({"x": "F"}), "x", "inherited: its last 3 runs")

    def test_a_rename_reaches_below_it(self, team):
        with_baseline(team, STEADY + "F")
        team.book.rename(team.name + "x", team.name + "y")
        says(team, team.change({"y": "F"}), "y", "inherited: last 2 runs")
        team.change({"y": "F"}, team.run("main"))
        assert len(baselines(team)[0]["keep"]) >= 1

    def test_another_selection_has_its_own(self, team):
        with_baseline(team, STEADY)
        team.policy["branches"] = ["main"]
        assert "baselines" not in team.change({"x": "."}).question

    def test_a_retracted_baseline_is_not_read(self, team):
        with_baseline(team, STEADY)
        (named,) = team.change({"x": "."}).question["baselines"]
        team.book.retract(named, reason="false")
        assert "baselines" not in team.change({"x": "."}).question

    def test_only_the_newest_runs_of_a_leg_are_kept(self, team):
        team.sound = []
        with_baseline(team, "F" * 5 + "." * 199)
        says(team, team.change({"x": "F"}), "x", "failed: passed 200 of 200")

    def test_the_ci_systems_numbers_order_runs(self, team):
        for number, letter in ((9002, "F"), (9001, ".")):
            run = team.run("main", run_id=f"{team.name}#{number}", labels={"ci": "jenkins"})
            team.book.extend(team.trials(run, every(".", team.sound) | {"x": letter}))
        says(team, team.change({"x": "F"}), "x", "inherited: ")


def at(minute):
    return f"2026-01-01T00:{minute:02}:00.000000Z"


def a_summary(run, batches):
    cases = frozenset(Case(batch, "") for batch in batches)
    return Summary(
        batches=frozenset(batches),
        timing=timing(str(run), "github" if run % 2 else None, at(run), 0, at(59)),
        branch="main",
        commit="",
        cases=cases,
        troubles=dict.fromkeys(sorted(cases)[:1], Tally(1, 0, 1, 0, False, "ab")),
    )


_SUMMARIES = st.dictionaries(
    st.tuples(st.integers(0, 8), st.sampled_from("ab")), st.sampled_from(["p", "pq", "pqr"])
).map(lambda found: {RunLeg(str(r), leg): a_summary(r, b) for (r, leg), b in found.items()})


@settings(max_examples=40)
@given(st.lists(_SUMMARIES, min_size=1, max_size=4), st.data())
def test_neither_order_nor_repetition_changes_a_merge(baselines, data):
    def blob(summaries):
        return encode(Baseline(summaries, frozenset(), frozenset()))

    def merged(one, other):
        return newest(united([decode(blob(one)).summaries, other])[0])

    shuffled = data.draw(st.permutations(baselines * 2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(summary, "RUNS_OF_A_LEG", 3)
        assert blob(reduce(merged, shuffled, {})) == blob(newest(united(baselines)[0]))


def test_summaries_that_each_lack_a_batch_are_made_again():
    key = RunLeg("1", "")
    assert united([{key: a_summary(1, "pq")}, {key: a_summary(1, "pr")}])[1] == {key}
    assert united([{key: a_summary(1, "pq")}, {key: a_summary(1, "p")}])[1] == set()


def test_a_clock_that_is_ahead_does_not_keep_its_run_the_newest():
    times, parents = {"a": 1, "ahead": 50, "b": 3}, {"a": [], "ahead": ["a"], "b": ["ahead"]}
    held = {key: Batch(key, parents[key], at(times[key]), False, 0, 0) for key in times}
    latest = latest_times(held, held.keys())
    timings = {key: timing(key, None, at(times[key] - 1), 0, latest[key]) for key in times}
    assert in_order(timings) == ["a", "ahead", "b"]
