"""What one more stored gate costs `verify`, by the method `rerun` against `sequential`.

    python tools/bench_verify.py [--runs 20 200] [--cases 300] [--floor PYTHON] [--keep FOLDER]

`--floor` is the Python of another release, which then writes and verifies the `sequential` stores.
Stores in `--keep` are used again. Times are processor time.
"""

import argparse
import logging
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import record

TARGET = 1 / 6


def fill(store: str, method: str, runs: str, cases: str) -> None:
    """Synthetic runs on main, each gated. One case in 50 fails one time in five."""
    from ledger import Ledger

    logging.disable(logging.WARNING)
    with Ledger.open(store, create=True) as book:
        for run in range(int(runs)):
            draw = random.Random(run).random
            fields = {"run_id": str(run), "branch": "main", "commit_sha": f"{run + 1:08x}" * 5}
            book.extend(
                fields
                | {
                    "case_id": f"tests.test_{case // 40}::test_{case}",
                    "outcome": "passed" if case % 50 or draw() > 0.2 else "failed",
                    "part": "1",
                }
                for case in range(int(cases))
            )
            book.gate(run=str(run), method=method)


def verify_seconds(python: str, method: str, runs: int, cases: int, folder: Path) -> float:
    store = folder / f"{method}-{cases}-{runs}"
    if not store.exists():
        subprocess.run([python, __file__, "fill", store, method, str(runs), str(cases)], check=True)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [Path(python).with_name("ledger"), "verify", "--store", store]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, nargs=2, default=(20, 200))
    parser.add_argument("--cases", type=int, default=300)
    parser.add_argument("--floor", default=sys.executable)
    parser.add_argument("--keep", type=Path)
    given = parser.parse_args()
    few, many = given.runs
    costs = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.keep or Path(scratch)
        for method, python in (("sequential", given.floor), ("rerun", sys.executable)):
            small, large = (
                verify_seconds(python, method, n, given.cases, folder) for n in (few, many)
            )
            costs[method] = (large - small) / (many - few)
            print(
                f"{method:<11}{few} gates {small:6.2f} s  {many} gates {large:6.2f} s"
                f"  one more {costs[method] * 1000:4.0f} ms",
                flush=True,
            )
    ratio = costs["rerun"] / costs["sequential"]
    print(f"ratio {ratio:.3f} (target {TARGET:.3f}{', MISSED' if ratio > TARGET else ''})")
    record("replay", ratio <= TARGET, {"ratio": ratio, "target": TARGET})
    sys.exit(ratio > TARGET)


if __name__ == "__main__":
    if sys.argv[1:2] == ["fill"]:
        fill(*sys.argv[2:])
    else:
        main()
