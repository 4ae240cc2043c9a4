#!/usr/bin/env python3
"""Time the installed `ledger` against bare floors on synthetic trials. Exits with 1 on a miss."""

import argparse
import itertools
import json
import random
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from timing import LEDGER, Timed, race, timed

FLOORS = Path(__file__).with_name("floors.py")
CASES, APPENDS, JUNIT_BYTES, SEPARATE_APPENDS = 2000, 300, 100_000_000, 10_000
APPENDER = f"""
import sys, time, ledger
with ledger.Ledger.open(sys.argv[1]) as book:
    trial = ledger.Trial(case_id="appended", outcome="passed", duration_s=0.25)
    book.append(trial)
    began = time.perf_counter()
    for _ in range({APPENDS}):
        book.append(trial)
    print(time.perf_counter() - began)
"""
BLOB_ADDER = f"""
import sys, time, ledger
with ledger.Ledger.open(sys.argv[1]) as book:
    book.add("blob", text=f"feedback at {{time.time()}}")
    began = time.perf_counter()
    for n in range({APPENDS}):
        book.add("blob", text=f"feedback {{n}} at {{began}}")
    print(time.perf_counter() - began)
"""
# A segment for each trial, as separate commands leave them. Those would take a quarter of an hour.
SCATTERER = f"""
import sys, ledger, ledger.storage.store
ledger.storage.store._JOIN_WHILE_OPEN = {SEPARATE_APPENDS + 1}
book = ledger.Ledger.open(sys.argv[1], create=True)
for n in range({SEPARATE_APPENDS}):
    book.append(ledger.Trial(case_id=f"case-{{n % 200}}", outcome="passed"))
"""


def write_history(path: Path, trials: int, first_run: int = 0) -> None:
    """Every run tries every case, and one case in twenty fails a tenth of the time."""
    rng = random.Random(first_run)
    places = ((run, case) for run in itertools.count(first_run) for case in range(CASES))
    with path.open("w") as out:
        for run, case in itertools.islice(places, trials):
            started = time.gmtime(1_770_000_000 + 3600 * run + case)
            row = {
                "case_id": f"tests/package_{case % 40}/test_module.py::test_something_{case}",
                "outcome": "failed" if case % 20 == 0 and rng.random() < 0.1 else "passed",
                "model": "small" if run % 2 else "large",
                "series_identity": f"{case:08x}{(run + case) // 400:08x}",
                "run_id": str(100_000 + run),
                "repetition": 1,
                "commit_sha": f"{run // 6:040x}",
                "branch": "main",
                "started_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", started),
                "duration_s": round(rng.expovariate(0.5), 3),
            }
            print(json.dumps(row), file=out)


def write_junit(path: Path) -> None:
    rng = random.Random(0)
    failure = (
        f'<failure message="assert 1 == 2">{"  at some frame (file.py:12)&#10;" * 12}</failure>'
    )
    with path.open("w") as out:
        out.write("<testsuites>\n")
        for suite in itertools.takewhile(lambda _: out.tell() < JUNIT_BYTES, itertools.count()):
            out.write(f'<testsuite name="suite_{suite}" timestamp="2026-03-01T12:00:00">\n')
            out.writelines(
                f'<testcase classname="tests.package.test_module_{suite}" name="test_case_{case}"'
                f' time="{rng.expovariate(2):.3f}">{failure * (rng.random() < 0.02)}</testcase>\n'
                for case in range(500)
            )
            out.write("</testsuite>\n")
        out.write("</testsuites>\n")


class Bench:
    def __init__(self, folder: Path, trials: int) -> None:
        self.folder, self.trials, self.store = folder, trials, folder / "store"
        self.source, self.lines = folder / "trials.jsonl", folder / "floor.jsonl"
        self.parquet, self.junit = folder / "floor.parquet", folder / "junit.xml"
        self.next_runs = itertools.count(trials // CASES + 1)

    def floor(self, *arguments: object) -> Timed:
        return timed(sys.executable, FLOORS, *arguments)

    def ledger(self, *words: object, store: Path | None = None) -> Timed:
        return timed(LEDGER, *words, "--store", store or self.store, "--format", "json")

    def fresh_import(self, source: Path, store: Path) -> Timed:
        shutil.rmtree(store, ignore_errors=True)
        return self.ledger("import", source, store=store)

    def small_import(self, store: Path) -> Timed:
        write_history(self.folder / "more.jsonl", 1000, next(self.next_runs))
        return self.ledger("import", self.folder / "more.jsonl", store=store)

    def increment(self) -> Timed:
        both = self.small_import(self.store), self.ledger("rates")
        return Timed(sum(each.seconds for each in both), max(each.peak_mib for each in both))

    def prepare(self) -> None:
        write_history(self.source, self.trials)
        self.floor("import_lines", self.source, self.lines)
        self.floor("to_parquet", self.source, self.parquet)
        self.fresh_import(self.source, self.store)
        cold = self.ledger("rates", "--all-series")
        if sum(row["graded"] for row in json.loads(cold.output)) != self.trials:
            sys.exit("rates lost trials")
        print(f"first rates, building the cache: {cold.seconds:.1f} s  {cold.peak_mib:.0f} MiB")

    def scattered(self) -> None:
        store = self.folder / "scattered"
        timed(sys.executable, "-c", SCATTERER, store)
        shutil.rmtree(store / ".cache", ignore_errors=True)
        cold, warm = (self.ledger("rates", store=store).seconds for _ in range(2))
        segments = len(list(store.glob("log/*")))
        last = self.ledger("append", "--case=c", "--outcome=passed", store=store).seconds
        print(f"{segments:,} files: rates {cold:.2f} s, then {warm:.2f} s; append {last:.2f} s")


def by_own_clock(result: Timed) -> Timed:
    return result._replace(seconds=float(result.output))


def races(bench: Bench) -> dict[str, tuple]:
    """Each work's floor, the product, and the target for their ratio."""
    floor, ledger, other = bench.floor, bench.ledger, bench.folder / "other"
    return {
        "import": (
            partial(floor, "import_lines", bench.source, bench.lines),
            partial(bench.fresh_import, bench.source, other),
            1.25,
        ),
        "verify": (partial(floor, "verify", bench.lines), partial(ledger, "verify"), 1.25),
        "rates": (partial(floor, "rates", bench.parquet), partial(ledger, "rates"), 0.75),
        "increment": (partial(ledger, "rates"), bench.increment, 1.5),
        "small": (
            partial(bench.small_import, bench.folder / "young"),
            partial(bench.small_import, bench.store),
            1.25,
        ),
        "append": (
            lambda: by_own_clock(floor("durable_files", bench.folder / "files", APPENDS)),
            lambda: by_own_clock(timed(sys.executable, "-c", APPENDER, bench.store)),
            1.3,
        ),
        "blob": (
            lambda: by_own_clock(timed(sys.executable, "-c", APPENDER, bench.store)),
            lambda: by_own_clock(timed(sys.executable, "-c", BLOB_ADDER, bench.store)),
            3,
        ),
        "help": (
            partial(timed, sys.executable, "-c", "import click"),
            partial(timed, LEDGER, "--help"),
            3,
        ),
        "junit": (
            partial(floor, "import_junit", bench.junit, bench.folder / "junit.jsonl"),
            partial(bench.fresh_import, bench.junit, other),
            2,
        ),
    }


def scale(small: Bench, rounds: int) -> list[bool]:
    """Ten times the trials. Here the floor is the ledger itself, on the smaller store."""
    (folder := small.folder / "large").mkdir()
    large = Bench(folder, 10 * small.trials)
    write_history(large.source, large.trials)
    benches = (small, large)
    imports = (partial(each.fresh_import, each.source, each.store) for each in benches)
    verifies, rates = ([partial(each.ledger, w) for each in benches] for w in ("verify", "rates"))
    return [
        race("10x import", *imports, 12, 1),
        race("10x verify", *verifies, 12, 1),
        race("10x index", *rates, 12, 1),
        race("10x rates", *rates, 12, rounds),
        race("10x increment", rates[1], large.increment, 2, rounds),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("works", nargs="*", help="by default all but `scattered` and `scale`")
    parser.add_argument("--trials", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.trials)
        known = races(bench)
        works = set(options.works or known)
        if not works <= {*known, "scattered", "scale"}:
            parser.error(f"the works are: {' '.join(known)} scattered scale")
        if works - {"help", "junit", "scattered"}:
            bench.prepare()
        if "junit" in works:
            write_junit(bench.junit)
        met = [race(work, *known[work], options.rounds) for work in known if work in works]
        if "scattered" in works:
            bench.scattered()
        if "scale" in works:
            met += scale(bench, options.rounds)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
