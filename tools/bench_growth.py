"""What one more `ledger ci` job costs as a team's history grows.

    python tools/bench_growth.py                            # 1,000 cases, 200 and 2,000 runs
    python tools/bench_growth.py --cases 10000 --runs 30 300
    python tools/bench_growth.py --bucket s3://BUCKET/PREFIX [--batches 200000]

Each job is a pull request's, in an empty folder, and its floor is importing its own report. Times
are processor time, the least of three. The bucket's prefix must be new, and AWS_ENDPOINT_URL a
plain HTTP server such as SeaweedFS: a relay in front of it counts requests and bytes.
"""

import argparse
import os
import random
import re
import select
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, NamedTuple
from urllib.parse import urlsplit

import attrs
from timing import LEDGER, record

from ledger import Ledger
from ledger.query.reader import Reader
from ledger.records.batch import batch_record
from ledger.records.canonical import digest, new_record, record_line
from ledger.rules.gate.asking import gate_policy
from ledger.rules.gate.baselines import to_read, write_if_due
from ledger.rules.gate.v2.baseline.derive import MainHistory, main_selection
from ledger.sharing.bucket import Bucket
from ledger.sharing.hints import MAIN, read_hints, write_hint
from ledger.sharing.job import push_after_gate
from ledger.storage.segment import PLAIN, scan
from ledger.storage.store import Store

MOST_GROWTH, MOST_FLOORS, MOST_MIB = 1.5, 8, 300
BATCHES_IN_A_SEGMENT, BATCHES_IN_A_PUSH, BATCHES_IN_A_DAY = 2000, 3, 300
REQUEST = re.compile(rb"(?:GET|PUT|POST|HEAD|DELETE) /\S* HTTP/1\.1\r\n")


class Cost(NamedTuple):
    seconds: float
    floor: float
    peak_mib: float
    kept_mb: float


def trials(run: int, cases: int) -> Iterator[dict[str, Any]]:
    """One case in 50 fails one time in five."""
    draw, shared = random.Random(run).random, {"run_id": str(run), "branch": "main", "part": "1"}
    for n in range(cases):
        outcome = "passed" if n % 50 or draw() > 0.2 else "failed"
        yield shared | {"case_id": f"tests.test_{n // 40}::test_{n}", "outcome": outcome}


def grow(store: Path, remote: str, runs: range, cases: int) -> None:
    """Add runs of main, and leave the baseline and hints that a job on main would."""
    reader, policy = Reader(Store(store, create=True)), gate_policy(None, method="rerun")
    for run in runs:  # with none of an import's checks, which would take most of the time
        reader.store.append(new_record("trial", retry=0, **each) for each in trials(run, cases))
    session = reader.session(quiet=True)
    write_if_due(
        reader.store, MainHistory(session, main_selection(policy), to_read(session, policy))
    )
    push_after_gate(reader, remote, policy)


def add_backlog(folder: Path, remote: str, first: int, cases: int) -> int:
    """As many runs as can come before the next baseline is due. Gives the next run's number."""
    runs = range(first, first + min(9, 19_999 // cases))
    with Ledger.open(tempfile.mkdtemp(dir=folder), create=True) as book:
        for run in runs:
            book.extend(trials(run, cases))
        book.push(remote)
    return runs.stop


def used(command: list[object], **options: Any) -> tuple[float, float]:
    """Processor seconds and peak MiB. A small process starts it, as a fork inherits the peak."""
    timer = (
        "import os, subprocess, sys;"
        "job = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL);"
        "_, status, used = os.wait4(job.pid, 0);"
        "print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024); sys.exit(status != 0)"
    )
    words = [sys.executable, "-S", "-c", timer, *map(str, command)]
    seconds, peak = subprocess.check_output(words, **options).split()
    return float(seconds), float(peak)


def job(folder: Path, remote: str, run: int, cases: int, ref: str, **variables: str) -> Cost:
    home = Path(tempfile.mkdtemp(dir=folder))
    rows = (f'<testcase classname="tests.test_{n // 40}" name="test_{n}"/>' for n in range(cases))
    (home / "made.xml").write_text(f"<testsuite>{''.join(rows)}</testsuite>")
    variables |= {
        "GITHUB_ACTIONS": "true",
        "GITHUB_EVENT_NAME": "pull_request" if "pull" in ref else "push",
        "GITHUB_REF": ref,
        "GITHUB_RUN_ID": str(run),
        "GITHUB_SHA": f"{run:040x}",
    }
    own = {k: v for k, v in os.environ.items() if not k.startswith(("GITHUB_", "CI", "LEDGER_"))}
    options = {"cwd": home, "env": own | variables}
    ci = [LEDGER, "ci", "--remote", remote, "--results", "junit.xml"]
    seconds, peak = used([*ci, "--", "cp", "made.xml", "junit.xml"], **options)
    kept = sum(path.stat().st_size for path in (home / "store").rglob("*") if path.is_file())
    floor, _ = used([LEDGER, "import", "made.xml", "--store", "floor"], **options)
    return Cost(seconds, floor, peak, kept / 1e6)


def best_job(folder: Path, remote: str, cases: int, when: str) -> Cost:
    runs = random.sample(range(10**6, 10**9), 3)
    costs = [job(folder, remote, run, cases, "refs/pull/1/merge") for run in runs]
    best = Cost._make(map(min, zip(*costs, strict=True)))
    print(
        f"{when:<40} {best.seconds:5.2f} s  {best.seconds / best.floor:4.1f} floors"
        f"  {best.peak_mib:4.0f} MiB  keeps {best.kept_mb:4.1f} MB",
        flush=True,
    )
    return best


def on_a_folder(folder: Path, cases: int, sizes: list[int]) -> bool:
    """The history is written straight into the remote, which is a store like any other."""
    remote, done, costs = folder / "remote", 0, []
    for runs in sizes:
        grow(remote, str(remote), range(done, runs), cases)
        best_job(folder, str(remote), cases, f"{runs:,} runs, just after a baseline")
        done = add_backlog(folder, str(remote), runs, cases)
        costs.append(best_job(folder, str(remote), cases, f"{runs:,} runs, just before one"))
    growth, floors = costs[-1].seconds / costs[0].seconds, costs[-1].seconds / costs[-1].floor
    print(
        f"growth {growth:.2f}x (target {MOST_GROWTH}), {floors:.1f} floors (target {MOST_FLOORS})"
    )
    is_met = growth <= MOST_GROWTH and floors <= MOST_FLOORS
    record("job", is_met, {"ratio": growth, "floors": floors}, cases=cases)
    return is_met


class Relay(socketserver.BaseRequestHandler):
    counts: ClassVar[Counter[str]] = Counter()

    def handle(self) -> None:
        address = urlsplit(os.environ["AWS_ENDPOINT_URL"])
        with socket.create_connection((address.hostname, address.port)) as server:
            while True:
                for side in select.select([self.request, server], [], [])[0]:
                    if not (data := side.recv(2**16)):
                        return
                    if side is server:
                        self.counts["down"] += len(data)
                        self.request.sendall(data)
                    else:
                        self.counts.update(up=len(data), requests=len(REQUEST.findall(data)))
                        server.sendall(data)


def fill(remote: str, batches: range, in_a_segment: int) -> None:
    """Other pull requests' batches, of one trial each."""
    bucket = Bucket(remote)
    for first in batches[::in_a_segment]:
        lines = []
        for n in range(first, min(first + in_a_segment, batches.stop)):
            fields = {"case_id": "a", "outcome": "passed", "branch": "pull/2", "run_id": f"p{n}"}
            line = record_line(new_record("trial", **fields))
            seal = batch_record(1, digest(line), [], "2025-01-01T00:00:00.000000Z", more=False)
            lines += [line, record_line(seal)]
        plain = b"".join(lines)
        name = digest(plain) + PLAIN
        bucket.add(name, [plain])
        bucket.commit([scan(Path(name), plain)], set())


def make_search_due(remote: str) -> None:
    """As a day's wait would."""
    bucket = Bucket(remote)
    (hint,) = read_hints(bucket).of_main.values()
    write_hint(bucket, MAIN, attrs.evolve(hint, search=hint.search._replace(interval=0)))
    bucket.delete_hints(hint.names)


def on_a_bucket(folder: Path, remote: str, cases: int, batches: int) -> bool:
    relay = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay)
    relay.daemon_threads = True
    threading.Thread(target=relay.serve_forever, daemon=True).start()
    through = f"http://127.0.0.1:{relay.server_address[1]}"

    peaks = []

    def counted_job(run: int, ref: str, when: str) -> int:
        Relay.counts.clear()
        cost, seen = job(folder, remote, run, cases, ref, AWS_ENDPOINT_URL=through), Relay.counts
        print(
            f"{when:<44} {cost.seconds:5.2f} s  {cost.peak_mib:4.0f} MiB  {seen['requests']:4}"
            f" requests  {seen['down'] / 1e6:6.2f} MB down  {seen['up'] / 1e6:5.2f} MB up",
            flush=True,
        )
        peaks.append(cost.peak_mib)
        return seen["down"]

    grow(folder / "team", remote, range(20), cases)
    counted_job(20, "refs/heads/main", "main, a new bucket")
    before = counted_job(1001, "refs/pull/1/merge", "a pull request, a new bucket")
    fill(remote, range(batches), BATCHES_IN_A_SEGMENT)
    after = counted_job(1002, "refs/pull/1/merge", f"a pull request, {batches:,} batches")
    counted_job(21, "refs/heads/main", f"main, {batches:,} batches")
    make_search_due(remote)
    counted_job(22, "refs/heads/main", f"main, searching {batches:,} new batches")
    fill(remote, range(batches, batches + BATCHES_IN_A_DAY), BATCHES_IN_A_PUSH)
    make_search_due(remote)
    counted_job(23, "refs/heads/main", f"main, searching {BATCHES_IN_A_DAY} new batches")
    bucket = Bucket(remote)
    bucket.inventory()
    bucket.retire(set())  # the last step of `push --pack`
    make_search_due(remote)
    counted_job(24, "refs/heads/main", "main, searching an index written again")
    return after <= MOST_GROWTH * before and max(peaks) <= MOST_MIB


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--runs", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--bucket", help="s3://BUCKET/PREFIX")
    parser.add_argument("--batches", type=int, default=200_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="ledger-") as scratch:
        if given.bucket:
            return 0 if on_a_bucket(Path(scratch), given.bucket, given.cases, given.batches) else 1
        return 0 if on_a_folder(Path(scratch), given.cases, given.runs) else 1


if __name__ == "__main__":
    sys.exit(main())
