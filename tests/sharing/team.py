"""A team's jobs and laptops around one remote, each job in a store that starts empty."""

from contextlib import contextmanager
from itertools import count

from ledger import Ledger, ShallowStoreError
from ledger.query.reader import Reader
from ledger.rules.gate import baselines
from ledger.rules.gate.asking import gate, gate_policy
from ledger.rules.gate.v2.baseline.derive import MainHistory, main_selection
from ledger.sharing.job import fetch_batches, fetch_for_gate, push_after_gate
from ledger.storage.store import Store
from tests.stores import trial

CASES = ("cart", "login", "search")


def trials_of(run, failing=(), *, branch="main", leg="unit", attempt=1, cases=CASES):
    fields = {"run_id": str(run), "branch": branch, "commit_sha": f"{run:040x}", "attempt": attempt}
    fields |= {"part": leg, "labels": {"ci": "github", "leg": leg}}
    return [
        trial(case, "failed" if case in failing else "passed", retry=0, **fields) for case in cases
    ]


class Job:
    """The steps of `ledger ci`, one at a time."""

    def __init__(self, path, address, run, *, branch="main", policy=None, **fields):
        self.book = Ledger.open(path, create=True)
        self.reader, self.address = Reader(Store(path)), address
        self.run, self.branch, self.fields = run, branch, fields
        self.policy = gate_policy(None, method="rerun", max_rounds=1, **policy or {})

    def fetch(self):
        names = {"commit": f"{self.run:040x}", "run_id": str(self.run)}
        on_main = self.branch == "main"
        fetch_for_gate(self.reader, self.address, self.policy, on_main=on_main, **names)
        return self

    def judge(self, failing=()):
        """`seen` is what the gate knew of main."""
        self.book.extend(trials_of(self.run, failing, branch=self.branch, **self.fields))
        for _ in range(3):
            try:
                self.decision = gate(self.reader, self.policy, str(self.run), None)
                break
            except ShallowStoreError as error:
                fetch_batches(self.reader, self.address, error.batches)
        session = self.reader.session(quiet=True)
        self.seen = history(session, self.policy, baselines.to_read(session, self.policy))
        return self

    def push(self):
        push_after_gate(self.reader, self.address, self.policy)
        return self

    @property
    def is_shallow(self):
        return (self.book.path / "shallow.json").exists()

    @property
    def runs(self):
        """Those that it holds trials of."""
        query = "SELECT DISTINCT run_id FROM internal.lines WHERE is_trial"
        return sorted(map(int, self.reader.session(quiet=True).column(query)))


def history(session, policy, baseline_ids):
    summaries = MainHistory(session, main_selection(policy), baseline_ids).baseline.summaries
    return [
        (key, set(each.cases), dict(each.troubles), set(each.cleared), dict(each.conflicts))
        for key, each in summaries.items()
    ]


def said(decision):
    findings = [(each.subject, each.verdict, each.reason) for each in decision.findings]
    return decision.verdict, decision.summary, findings


class Team:
    def __init__(self, folder, address):
        self.folder, self.address, self._serial = folder, address, count()

    def start(self, run, **options):
        return Job(self.folder / f"job-{next(self._serial)}", self.address, run, **options)

    def job(self, run, failing=(), **options):
        return self.start(run, **options).fetch().judge(failing).push()

    def checked_job(self, run, failing=(), **options):
        """A job that must know and say what a whole store does, which must then verify."""
        job = self.job(run, failing, **options)
        self.check(job)
        return job

    def check(self, job):
        with self.laptop() as whole:
            reader = Reader(Store(whole.path))
            assert job.seen == history(reader.session(), job.policy, [])
            verdict = gate(reader, job.policy, str(job.run), None, dry_run=True)
            assert said(job.decision) == said(verdict)
            assert [each for each in whole.verify().problems if each.kind != "conflict"] == []

    @contextmanager
    def laptop(self, name="laptop"):
        """A whole store, up to date. What is done in it is pushed."""
        with Ledger.open(self.folder / name, create=True) as book:
            book.pull(self.address)
            before = book.log(limit=1)
            yield book
            if book.log(limit=1) != before:
                book.push(self.address)

    def import_runs(self, runs):
        """As a back-fill does: plainly, in a store of its own. `search` fails in every other."""
        with Ledger.open(self.folder / f"import-{next(self._serial)}", create=True) as book:
            for run in runs:
                book.extend(trials_of(run, ["search"] if run % 2 else []))
            book.push(self.address)
