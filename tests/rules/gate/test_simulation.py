"""`tools/simulate_gate.py`, with fewer cases."""

import pytest

from ledger.rules.gate.v1.policy import GatePolicy
from tests.rules.gate.histories import verdicts
from tools.simulate_gate import Scenario, histories, runs_to_quarantine, simulate, trials

pytestmark = pytest.mark.slow

CASES = 200


@pytest.mark.parametrize(
    "scenario",
    [Scenario(0.97), Scenario(0.97, repeats=3, correlation=0.5)],
    ids=["independent", "correlated repeats"],
)
def test_few_healthy_cases_are_ever_quarantined(scenario):
    assert simulate(scenario, CASES)[0] <= 0.05


def test_the_plain_rate_quarantines_about_half_of_them():
    assert simulate(Scenario(0.97), CASES, "threshold")[0] > 0.45


@pytest.mark.parametrize("healthy_runs", [0, 200])
def test_a_drop_to_four_in_five_is_caught_soon(healthy_runs):
    assert simulate(Scenario(0.8, runs=60, healthy_runs=healthy_runs), CASES)[1] <= 45


def test_the_simulation_agrees_with_asking_the_gate_after_every_run(book):
    scenario, policy = Scenario(0.7, runs=11, repeats=2, retries=1), {"cap": 1}
    drawn, entered = list(trials(scenario, 12)), {}
    for run in range(scenario.runs):
        book.extend(each for each in drawn if each["run_id"] == f"run-{run}")
        if run < 4:  # with two repeats, these are short of ten trials
            continue
        for case, verdict in verdicts(book.gate(quarantine=policy)).items():
            if verdict == "quarantine":
                entered.setdefault(case, run + 1)
    waits = [runs_to_quarantine(each, scenario, GatePolicy()) for each in histories(book)]
    assert waits == [entered.get(case) for case in sorted({each["case_id"] for each in drawn})]
    assert len(set(waits)) > 2
