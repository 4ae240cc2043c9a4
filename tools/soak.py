"""Kill writers, packers, pushers, pullers and CI jobs at random: nothing acknowledged may be lost.

    python tools/soak.py [--kills 1000] [--seed 1] [--remote s3://BUCKET/PREFIX | git:URL]

Several work at once on two stores and one remote. Each is forked with its imports done, so that
the kill falls in its work and not in Python's start. The remote must be new; by default it is a
folder. Exits with 1, and keeps its folder, if a check fails.
"""

import argparse
import os
import random
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import ledger.rules.gate.baselines
import ledger.sharing.exchange
import ledger.storage.store
from ledger import Ledger, Trial
from ledger.query.reader import Reader
from ledger.rules.gate.asking import gate, gate_policy
from ledger.rules.gate.v2.baseline.derive import MainHistory, main_selection
from ledger.rules.gate.v2.baseline.summary import RUNS_OF_A_LEG
from ledger.sharing.endpoint import Folder
from ledger.sharing.job import fetch_for_gate, push_after_gate
from ledger.sharing.remotes import sources_at
from ledger.sharing.transfer import transfer
from ledger.storage.store import Store

STORES = ("left", "right")
AT_ONCE, CHECK_EVERY = 4, 50
POLICY = gate_policy(None, method="rerun")
WHOLE_PIECE_BYTES = ledger.storage.store.PIECE_BYTES
JOB_LIVES = 5
"""How many times longer a job lives than the others, since it has more to do."""
GIT_LIVES = 4
"""Likewise on a git remote, where each step starts several programs."""
GROUP = 6
"""How many trials make one append, which is a chain of several segments."""


def acknowledge(folder: Path, what: str, store: str, ids: list[str]) -> None:
    """A line counts only with its full stop, since a kill can tear a write."""
    with (folder / "acknowledged").open("ab", buffering=0) as file:
        file.write(f"\n{what} {store} {' '.join(ids)}.".encode())


def acknowledged(folder: Path, what: str, store: str | None = None) -> set[str]:
    text = (folder / "acknowledged").read_text()
    lines = [line[:-1].split() for line in text.split("\n") if line.endswith(".")]
    return {i for kind, at, *ids in lines if kind == what and store in (None, at) for i in ids}


def is_folder(remote: str) -> bool:
    return ":" not in remote


def write(folder: Path, store: str, remote: str) -> None:
    with Ledger.open(folder / store) as book:
        for _ in range(random.randint(1, 5)):
            group = os.urandom(8).hex()
            trials = [Trial(case_id=group, outcome="passed") for _ in range(GROUP)]
            acknowledge(folder, "stored", store, book.extend(trials))
            time.sleep(random.uniform(0, 0.02))


def pack(folder: Path, store: str, remote: str) -> None:
    is_remote = is_folder(remote) and random.random() < 0.3
    with Ledger.open(remote if is_remote else folder / store) as book:
        book.pack(compress=random.random() < 0.3)


def push(folder: Path, store: str, remote: str) -> None:
    owed = sorted(acknowledged(folder, "stored", store) - acknowledged(folder, "pushed"))
    with Ledger.open(folder / store) as book:
        book.push(remote, pack=random.random() < 0.2)
    acknowledge(folder, "pushed", store, owed)


def pull(folder: Path, store: str, remote: str) -> None:
    """Without the query for conflicts that ends a pull, in which most kills would else fall."""
    (source,) = sources_at(remote, folder, trusted=True)
    transfer(source, Folder(Store(folder / store)))


def job(folder: Path, store: str, remote: str) -> None:
    """A run on main, in a store of its own that starts empty. Each writes a baseline."""
    ledger.storage.store.PIECE_BYTES = WHOLE_PIECE_BYTES  # a decision is one long line
    ledger.rules.gate.baselines._DUE_AFTER_RUNS = 1
    run = os.urandom(8).hex()
    with fetched(folder, remote, run) as reader:
        fields = {"case_id": run, "outcome": "passed", "run_id": run, "branch": "main"}
        with Ledger.open(reader.store.layout.root) as book:
            ids = book.extend(fields | {"retry": n} for n in range(GROUP))
        gate(reader, POLICY, run, None)
        push_after_gate(reader, remote, POLICY)
    acknowledge(folder, "pushed", "job", ids)
    acknowledge(folder, "gated", "job", [run])


@contextmanager
def fetched(folder: Path, remote: str, run: str) -> Iterator[Reader]:
    with tempfile.TemporaryDirectory(dir=folder) as home:
        reader = Reader(Store(Path(home), create=True))
        reader.store.ensure()
        fetch_for_gate(reader, remote, POLICY, commit=None, run_id=run, on_main=True)
        yield reader


ROLES = (write, write, pack, push, push, pull, job)


def forked(work, *arguments) -> int:
    """This process itself opens no store, so it has no threads and is safe to fork."""
    if process := os.fork():
        return process
    random.seed()
    try:
        work(*arguments)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def succeeds(work, *arguments) -> bool:
    return os.waitpid(forked(work, *arguments), 0)[1] == 0


def forever(role, *arguments) -> None:
    while True:
        role(*arguments)


def prepare(folder: Path, remote: str) -> None:
    (folder / "acknowledged").touch()
    for store in STORES:
        with Ledger.open(folder / store, create=True) as book:
            book.push(remote)
    job(folder, STORES[0], remote)


def check_store(path: Path, owed: set[str]) -> None:
    with Ledger.open(path) as book:
        problems = book.verify().problems
        rows = book.sql("SELECT id, case_id FROM trials").fetchall()
    lost = owed - {trial_id for trial_id, _ in rows}
    torn = [case for case, n in Counter(case for _, case in rows).items() if n != GROUP]
    if problems or lost or torn:
        raise AssertionError(f"{path}: {problems[:3]}, {len(lost)} lost, {len(torn)} torn")


def check(folder: Path, remote: str) -> None:
    for store in STORES:
        check_store(folder / store, acknowledged(folder, "stored", store))
    pushed = acknowledged(folder, "pushed")
    if is_folder(remote):
        check_store(Path(remote), pushed)
    with Ledger.open(folder / "clone", create=True) as clone:
        clone.pull(remote)
    check_store(folder / "clone", pushed)
    shutil.rmtree(folder / "clone")
    job(folder, STORES[0], remote)  # on a busy machine, no other may live to its end
    check_next_job(folder, remote)


def check_next_job(folder: Path, remote: str) -> None:
    """It must know of every run that a job acknowledged, up to as many as a baseline lists."""
    with fetched(folder, remote, "next") as reader:
        session = reader.session(quiet=True)
        named = ledger.rules.gate.baselines.to_read(session, POLICY)
        known = MainHistory(session, main_selection(POLICY), named).baseline.summaries
    lost = acknowledged(folder, "gated") - {key.run for key in known}
    if lost and len(known) < RUNS_OF_A_LEG:
        raise AssertionError(f"a job does not know of {len(lost)} runs")


def finish(folder: Path, remote: str) -> None:
    """Undisturbed at last, every store must come to hold everything."""
    for role in (push, pull):
        for store in STORES:
            role(folder, store, remote)
    for store in STORES:
        check_store(folder / store, acknowledged(folder, "stored"))


def kill_some(folder: Path, remote: str, count: int, killed: Counter[str]) -> bool:
    """False if a process ended by itself, which only an error makes it do."""
    living: list[tuple[float, int, str]] = []
    is_sound = True
    while count or living:
        while count and len(living) < AT_ONCE:
            role, life_s = random.choice(ROLES), random.uniform(0.005, 0.8)
            if role is job:
                life_s *= JOB_LIVES
            if remote.startswith("git:") and role is not write and role is not pack:
                life_s *= GIT_LIVES
            process = forked(forever, role, folder, random.choice(STORES), remote)
            living.append((time.monotonic() + life_s, process, role.__name__))
            count -= 1
        living.remove(due := min(living))
        deadline, process, name = due
        time.sleep(max(deadline - time.monotonic(), 0))
        os.kill(process, signal.SIGKILL)
        is_sound &= os.WIFSIGNALED(os.waitpid(process, 0)[1])
        killed[name] += 1
    return is_sound


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1, help="chooses the roles and their lifetimes")
    parser.add_argument("--remote", help="a new folder, s3://BUCKET/PREFIX or git:URL")
    options = parser.parse_args()
    random.seed(options.seed)
    ledger.storage.store.PIECE_BYTES = 600
    folder, killed = Path(tempfile.mkdtemp(prefix="ledger-soak-")), Counter[str]()
    tempfile.tempdir = str(folder)  # the killed cannot clear their own scratch
    remote = options.remote or str(folder / "remote")
    is_sound = succeeds(prepare, folder, remote)
    while is_sound and (left := options.kills - killed.total()):
        is_sound = kill_some(folder, remote, min(left, CHECK_EVERY), killed)
        is_sound = is_sound and succeeds(check, folder, remote)
        print(f"{killed.total():,} killed", file=sys.stderr)
    if not (is_sound and succeeds(finish, folder, remote)):
        print(f"FAILED; the stores are in {folder}")
        return 1
    stored, pushed, gated = (acknowledged(folder, what) for what in ("stored", "pushed", "gated"))
    print(f"Killed {killed.total():,}: {', '.join(f'{n} {r}' for r, n in sorted(killed.items()))}.")
    print(f"None of {len(stored | pushed):,} acknowledged trials was lost.")
    print(f"Later jobs knew of the {len(gated):,} runs that jobs acknowledged.")
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
