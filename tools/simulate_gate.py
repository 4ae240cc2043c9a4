"""How often the gate wrongly quarantines, and how soon it rightly does, on synthetic cases.

    python tools/simulate_gate.py [CASES]

Each scenario is appended to a real store and read back by the gate's own queries. The gate's own
test of a case's health is then asked after every run.
"""

import random
import statistics
import sys
import tempfile
from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs

from ledger import Ledger
from ledger.query.reader import Reader
from ledger.records.times import now
from ledger.rules.gate.v1.facts import Series
from ledger.rules.gate.v1.gather import gather
from ledger.rules.gate.v1.health import assess
from ledger.rules.gate.v1.policy import GatePolicy
from ledger.storage.store import Store

SEED = 20260301
HEALTHY_RATE = 0.97


class Scenario(NamedTuple):
    pass_rate: float
    runs: int = 200
    healthy_runs: int = 0
    """Before those, at `HEALTHY_RATE`."""
    repeats: int = 1
    correlation: float = 0
    """Between the repeats of one run."""
    retries: int = 0


def trials(scenario: Scenario, cases: int) -> Iterator[dict[str, Any]]:
    draw = random.Random(SEED).random
    for run in range(scenario.healthy_runs + scenario.runs):
        rate = HEALTHY_RATE if run < scenario.healthy_runs else scenario.pass_rate
        for case in range(cases):
            alike, common = draw() < scenario.correlation, draw() < rate
            for repetition in range(1, scenario.repeats + 1):
                for retry in range(scenario.retries + 1):
                    passed = common if alike else draw() < rate
                    yield {
                        "case_id": f"case-{case}",
                        "outcome": "passed" if passed else "failed",
                        "run_id": f"run-{run}",
                        "repetition": repetition,
                        "retry": retry,
                    }
                    if passed:
                        break


def histories(book: Ledger) -> list[Series]:
    session = Reader(Store(book.path)).session()
    _, facts = gather(session, GatePolicy(), {"runs": ["run-0"]}, now())
    return [facts.history[case][-1] for case in sorted(facts.history)]


def runs_to_quarantine(series: Series, scenario: Scenario, policy: GatePolicy) -> int | None:
    """Counted from the end of the healthy past."""
    for seen in range(scenario.healthy_runs + 1, len(series.runs) + 1):
        runs = series.runs[:seen]
        # The plain rate is simulated only with one trial to a run.
        then = attrs.evolve(
            series, runs=runs, passed=runs.count("P"), trials=seen * scenario.repeats
        )
        if assess(policy, then).flaky:
            return seen - scenario.healthy_runs
    return None


def simulate(scenario: Scenario, cases: int, method: Any = "sequential") -> tuple[float, float]:
    """The share of cases that were ever quarantined, and the median number of runs it took."""
    with tempfile.TemporaryDirectory() as folder, Ledger.open(folder, create=True) as book:
        book.extend(trials(scenario, cases))
        policy = GatePolicy(method=method)
        waits = [runs_to_quarantine(each, scenario, policy) for each in histories(book)]
    caught = sum(wait is not None for wait in waits)
    return caught / cases, statistics.median(wait or float("inf") for wait in waits)


def main() -> None:
    cases = int(sys.argv[1]) if sys.argv[1:] else 2000
    print(f"{cases:,} cases in each row\n{'scenario':58}quarantined  median runs")
    for words, scenario, method in [
        ("0.97, threshold", Scenario(0.97), "threshold"),
        ("0.97", Scenario(0.97), "sequential"),
        ("0.95", Scenario(0.95), "sequential"),
        ("0.95, 3 repeats, correlation 0.5", Scenario(0.95, 200, 0, 3, 0.5), "sequential"),
        ("0.95, 2 retries, correlation 1", Scenario(0.95, 200, 0, 1, 1, 2), "sequential"),
        ("0.9", Scenario(0.9), "sequential"),
        ("0.8", Scenario(0.8), "sequential"),
        ("0.8, after 200 runs at 0.97", Scenario(0.8, healthy_runs=200), "sequential"),
    ]:
        share, median = simulate(scenario, cases, method)
        print(f"pass rate {words:48}{share:11.1%}{median:13g}", flush=True)


if __name__ == "__main__":
    main()
