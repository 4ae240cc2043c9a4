"""What `ledger ci --remote git:origin` fetches as the history grows tenfold.

    python tools/bench_git.py [--cases 100] [--runs 200 2000] [--jobs 8] [--texts 0]

A synthetic history is pushed to a bare repository. Two rounds of jobs on main then go by, each job
in a new folder, and the second round is measured. A pull request's job follows each of its jobs.
With `--texts`, that many cases fail in each job's first round and in half of the older runs, each
with 32 kB of text of its own.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from timing import LEDGER, record

from ledger import Ledger

TARGET = 1.5


class Cost(NamedTuple):
    fetched_bytes: int
    exchanges: int
    refs: int


def git(folder: Path, *words: str) -> str:
    return subprocess.check_output(["git", "-C", folder, *words], text=True)


def commit_of(run: int) -> str:
    return f"{run + 1:08x}" * 5


def long_text() -> str:
    return "\n".join(" ".join(os.urandom(4).hex() for _ in range(9)) for _ in range(400))


def report(cases: int, failing: int) -> str:
    rows = (
        f'<testcase classname="tests.test_shop" name="test_{n}">'
        + (f'<failure message="it broke">{long_text()}</failure>' if n < failing else "")
        + "</testcase>"
        for n in range(cases)
    )
    return f"<testsuite>{''.join(rows)}</testsuite>"


def fill(folder: Path, runs: int, cases: int, texts: int) -> None:
    git(folder, "init", "--quiet", "--bare", "remote.git")
    draw = random.Random(0).random
    with Ledger.open(folder / "team", create=True) as book:

        def trial(run: int, case: int) -> dict[str, object]:
            fields = {
                "case_id": f"tests.test_shop::test_{case}",
                "outcome": "failed" if case % 50 == 0 and draw() < 0.2 else "passed",
                "duration_s": round(draw(), 3),
                "run_id": str(run),
                "branch": "main",
                "commit_sha": commit_of(run),
            }
            if case < texts and run % 2:
                text = book.add("blob", text=long_text())
                fields |= {"outcome": "failed", "artifacts": {"failure_text": text}}
            return fields

        for first in range(0, runs, 10):
            book.extend([trial(run, n) for run in range(first, first + 10) for n in range(cases)])
        book.push(f"git:{folder / 'remote.git'}")


def job(folder: Path, run: int, cases: int, texts: int, *, on_main: bool) -> Cost:
    """Counts all that the server sends, in fetches and pushes alike."""
    home, remote = Path(tempfile.mkdtemp(dir=folder)), folder / "remote.git"
    sent, calls = home / "sent", home / "calls"
    git(home, "init", "--quiet")
    git(home, "remote", "add", "origin", str(remote))
    for service in ("upload", "receive"):
        counting = f'serve() {{ echo >>{calls}; git {service}-pack "$1" | tee -a {sent}; }}; serve'
        may_serve = on_main or service == "upload"
        git(home, "config", f"remote.origin.{service}pack", counting if may_serve else "false")
    (home / "1.xml").write_text(report(cases, texts))
    (home / "rerun.xml").write_text(report(cases, 0))
    variables = {
        "PATH": os.environ["PATH"],
        "GITHUB_ACTIONS": "true",
        "GITHUB_EVENT_NAME": "push" if on_main else "pull_request",
        "GITHUB_REF": "refs/heads/main" if on_main else "refs/pull/1/merge",
        "GITHUB_RUN_ID": str(run),
        "GITHUB_SHA": commit_of(run),
    }
    refs = len(git(remote, "for-each-ref").splitlines())
    command = [LEDGER, "ci", "--remote", "git:origin", "--results", "junit.xml"]
    command += ["--", "sh", "-c", "cp $LEDGER_ROUND.xml junit.xml || cp rerun.xml junit.xml"]
    done = subprocess.run(command, cwd=home, env=variables, capture_output=True, text=True)
    if done.returncode or "no history" in done.stderr or (on_main and "git:origin" in done.stderr):
        sys.exit(done.stdout + done.stderr)
    return Cost(sent.stat().st_size, calls.stat().st_size, refs)


def measure(folder: Path, runs: int, cases: int, texts: int, jobs: int) -> dict[str, list[Cost]]:
    fill(folder, runs, cases, texts)
    for run in range(runs, runs + jobs):
        job(folder, run, cases, texts, on_main=True)
    costs: dict[str, list[Cost]] = {"main": [], "pull request": []}
    for run in range(runs + jobs, runs + 3 * jobs, 2):
        costs["main"].append(job(folder, run, cases, texts, on_main=True))
        costs["pull request"].append(job(folder, run + 1, cases, texts, on_main=False))
    return costs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--runs", type=int, nargs=2, default=(200, 2000))
    parser.add_argument("--jobs", type=int, default=8, help="in a round")
    parser.add_argument("--texts", type=int, default=0, help="long failure texts in a run")
    given = parser.parse_args()
    means: dict[str, list[float]] = {}
    for runs in given.runs:
        with tempfile.TemporaryDirectory() as scratch:
            costs = measure(Path(scratch), runs, given.cases, given.texts, given.jobs)
            git(Path(scratch, "remote.git"), "gc", "--quiet", "--prune=now")
            size = sum(file.stat().st_size for file in Path(scratch).glob("remote.git/**/*.pack"))
        print(f"{runs:,} runs: the store takes {size:,} bytes")
        for kind, found in costs.items():
            fetched, exchanges, refs = zip(*found, strict=True)
            means.setdefault(kind, []).append(statistics.mean(fetched))
            print(
                f"  {kind:<12} fetches {means[kind][-1]:9,.0f} bytes (at most {max(fetched):,}) in "
                f"{statistics.median(exchanges):.0f} exchanges; at most {max(refs)} refs",
                flush=True,
            )
    ratio = max(long / short for short, long in means.values())
    print(f"growth {ratio:.2f}x (target {TARGET}x)")
    record("git-fetch", ratio <= TARGET, {"ratio": ratio, "target": TARGET})
    return int(ratio > TARGET)


if __name__ == "__main__":
    sys.exit(main())
