"""What one more stored gate costs `verify`, by the method `rerun` against `sequential`.

    python tools/bench_verify.py [--gates 20 200 400 1000] [--floor PYTHON] [--keep FOLDER]

The `rerun` store is a lived-in one: see `Team`. The `sequential` store has only runs on main, and
grows to the second size. `--floor` is the Python of another release, which then writes and verifies
that one. Stores in `--keep` are used again. Times are processor time.
"""

import argparse
import json
import logging
import os
import random
import shutil
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

from timing import record

from ledger import Ledger

TARGET, CASES = 1 / 6, 300
SIZES = (20, 200, 400, 1000)


def trials(run: int, names: list[str], branch: str = "main") -> list[dict[str, Any]]:
    """One case in 50 fails one time in five."""
    draw = random.Random(run).random
    fields = {"run_id": str(run), "branch": branch, "commit_sha": f"{run + 1:08x}" * 5, "part": "1"}
    return [
        fields | {"case_id": name, "outcome": "passed" if place % 50 or draw() > 0.2 else "failed"}
        for place, name in enumerate(names)
    ]


class SpotlessTeam:
    def __init__(self, book: Ledger, scratch: Path) -> None:
        self.book, self.scratch = book, scratch
        self.names = [f"tests.test_{case // 40}::test_{case}" for case in range(CASES)]

    def gate(self, run: int) -> None:
        self.book.extend(trials(run, self.names))
        self.book.gate(run=str(run), method="sequential")


class Team(SpotlessTeam):
    """Every fourth run is a pull request's, and every tenth is judged in a job's shallow store.

    In each 200 runs, it renames a case, quarantines two, retracts a trial and a run, and twice
    imports a run again in another store.
    """

    def gate(self, run: int) -> None:
        made = trials(run, self.names, f"pull/{run}" if run % 4 == 1 else "main")
        if run % 20 in (9, 18):
            self._job(made)
            return
        ids = self.book.extend(made)
        if run % 100 == 42:
            self._import_elsewhere(made)
        self.book.gate(run=str(run), method="rerun")
        place = run // 100 + 1
        if run % 100 == 12:
            self.book.quarantine(self.names[place], owner="payments", reason="It races the clock")
        elif run % 200 == 26:
            self.book.retract(ids[0], reason="The disk was full")
        elif run % 200 == 126:
            self.book.retract(run=str(run - 2), reason="The runner was misconfigured")
        elif run % 200 == 64:
            self.book.rename(self.names[place], f"{self.names[place]}_renamed")
            self.names[place] += "_renamed"

    def _job(self, made: list[dict[str, Any]]) -> None:
        """It has one round, as the other runs do."""
        folder, remote = Path(tempfile.mkdtemp(dir=self.scratch)), self.scratch / "remote"
        source, report = folder / "made.jsonl", folder / "report.jsonl"
        rows = ({name: each[name] for name in ("case_id", "outcome")} for each in made)
        source.write_text("".join(json.dumps(row) + "\n" for row in rows))
        fields = {name: made[0][name] for name in ("run_id", "branch", "commit_sha")}
        self.book.push(remote)
        with Ledger.open(folder / "store", create=True) as job:
            job.ci(
                ["cp", source, report], results=report, remote=remote, fields=fields, max_rounds=1
            )
        self.book.pull(remote)
        shutil.rmtree(folder)

    def _import_elsewhere(self, made: list[dict[str, Any]]) -> None:
        folder = Path(tempfile.mkdtemp(dir=self.scratch), "store")
        with Ledger.open(folder, create=True) as other:
            other.extend(each | {"duration_s": 1.5} for each in made)
        self.book.pull(folder)


def fill(method: str, folder: Path, sizes: list[int]) -> None:
    """Grow one store, and leave a copy of it at each size."""
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        store = Path(scratch, "store")
        with Ledger.open(store, create=True) as book:
            team = (Team if method == "rerun" else SpotlessTeam)(book, Path(scratch))
            for run in range(max(sizes)):
                team.gate(run)
                copy = folder / f"{method}-{run + 1}"
                if run + 1 in sizes and not copy.exists():
                    shutil.copytree(store, copy, ignore=shutil.ignore_patterns(".cache"))


def verify_cost(python: str, store: Path) -> tuple[float, float]:
    """Seconds, and peak MiB."""
    command = [Path(python).with_name("ledger"), "verify", "--store", store]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{store} does not verify")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def costs_of_one_more(python: str, method: str, folder: Path, sizes: list[int]) -> list[float]:
    """Between each size and the next."""
    if not all((folder / f"{method}-{size}").exists() for size in sizes):
        subprocess.run([python, __file__, "fill", method, folder, *map(str, sizes)], check=True)
    measured = {size: verify_cost(python, folder / f"{method}-{size}") for size in sizes}
    more = {
        many: (measured[many][0] - measured[few][0]) / (many - few) for few, many in pairwise(sizes)
    }
    for size, (seconds, peak_mib) in measured.items():
        one_more = f"  one more {more[size] * 1000:4.0f} ms" if size in more else ""
        print(
            f"{method:<11}{size:5} gates {seconds:6.1f} s {peak_mib:5.0f} MiB{one_more}", flush=True
        )
    return list(more.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gates", type=int, nargs="+", default=SIZES)
    parser.add_argument("--floor", default=sys.executable)
    parser.add_argument("--keep", type=Path)
    given = parser.parse_args()
    if len(sizes := sorted(set(given.gates))) < 2:
        parser.error("--gates takes two sizes or more")
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.keep or Path(scratch)
        (floor,) = costs_of_one_more(given.floor, "sequential", folder, sizes[:2])
        ratio = max(costs_of_one_more(sys.executable, "rerun", folder, sizes)) / floor
    print(f"worst ratio {ratio:.3f} (target {TARGET:.3f}{', MISSED' if ratio > TARGET else ''})")
    record("replay", ratio <= TARGET, {"ratio": ratio, "target": TARGET})
    sys.exit(ratio > TARGET)


if __name__ == "__main__":
    if sys.argv[1:2] == ["fill"]:
        fill(sys.argv[2], Path(sys.argv[3]), list(map(int, sys.argv[4:])))
    else:
        main()
