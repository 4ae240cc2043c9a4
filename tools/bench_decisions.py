"""Time each decision over a synthetic history, and weigh what it adds to the store.

    python tools/bench_decisions.py [TRIALS] [CASES]

Times are of the installed command, with a warm cache. The floor is one grouped mean by `sql`.
"""

import json
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from timing import LEDGER, Timed, timed

from ledger import Ledger

FLOOR = "SELECT count(*) FROM (SELECT case_id, model, avg(scores['q']) FROM trials GROUP BY ALL)"
SELECT = 'metric = "scores.q"\n'
CASCADE = SELECT + '[[cascade]]\nstages = ["m0", "m1"]\nescalate_if = "scores.q < 0.5"\n'


def synthetic(runs: int, cases: int) -> Iterator[dict[str, Any]]:
    """Each run tries every case on two models. One case in twenty is flaky, but not in the last."""
    rng = random.Random(0)
    for run in range(runs):
        for case in range(cases):
            for model in (0, 1):
                fails = case % 20 == 0 and run < runs - 1 and rng.random() < 0.2
                yield {
                    "case_id": f"tests/test_module_{case % 40}.py::test_something_{case}",
                    "model": f"m{model}",
                    "outcome": "failed" if fails else "passed",
                    "run_id": f"run-{run}",
                    "repetition": 1,
                    "commit_sha": f"{run:040x}",
                    "branch": "main",
                    "scores": {"q": round(rng.random() + 0.05 * model, 4)},
                    "duration_s": round(rng.expovariate(0.1), 3),
                }


def log_bytes(store: Path) -> int:
    return sum(path.stat().st_size for path in (store / "log").iterdir())


def measure(folder: Path) -> None:
    store = folder / "store"

    def ledger(*words: object) -> Timed:
        return timed(LEDGER, *words, "--store", store, "--format", "json")

    def report(work: str, took: Timed, more: str = "") -> None:
        print(f"{work:10}{took.seconds:7.2f} s{took.peak_mib:7.0f} MiB  {more}", flush=True)

    (folder / "select.toml").write_text(SELECT)
    (folder / "cascade.toml").write_text(CASCADE)
    ledger("sql", FLOOR)
    report("floor", ledger("sql", FLOOR))
    report("verify", ledger("verify"), "with no decision")
    for work, words in {
        "compare": ("compare", "m0", "m1", "--metric", "scores.q"),
        "select": ("select", "--policy", folder / "select.toml"),
        "cascade": ("select", "--policy", folder / "cascade.toml"),
        "gate": ("gate",),
    }.items():
        before, took = log_bytes(store), ledger(*words)
        added, decision = log_bytes(store) - before, json.loads(took.output)
        cites = f"cites {decision['evidence']['count']:,} records in {added:,} bytes"
        report(work, took, f"{cites}, {added / before:.3%} of the store")
    citations = f"SELECT count(*) FROM citations WHERE decision_id = '{decision['id']}'"
    report("citations", ledger("sql", citations), "all of the gate's")
    report("verify", ledger("verify"), "replaying all four")


def main(trials: int = 1_000_000, cases: int = 2_000) -> None:
    runs = trials // (2 * cases)
    with tempfile.TemporaryDirectory() as folder:
        with Ledger.open(Path(folder, "store"), create=True) as book:
            book.extend(synthetic(runs, cases))
        print(f"{2 * runs * cases:,} trials of {cases:,} cases on two models")
        measure(Path(folder))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
