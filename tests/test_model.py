"""Stores and a remote, driven at random, must agree with a few sets, and jobs with whole stores."""

import shutil
import tempfile
from collections import defaultdict
from contextlib import suppress
from itertools import count
from pathlib import Path

import attrs
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from ledger import ConflictError, InputError, Ledger
from ledger.rules.gate import baselines
from ledger.sharing.remotes import target_at
from tests.sharing.bare import BareRemote
from tests.sharing.team import CASES, Team, trials_of
from tests.stores import column, trial, write_lines

pytestmark = pytest.mark.slow

SIDES = st.sampled_from(["left", "right"])
OUTCOMES = st.sampled_from(["passed", "failed"])
CHOICES = st.integers(0, 30)


@attrs.define
class Model:
    """All that a store knows. A transfer is a union."""

    trials: dict[str, tuple[str, str]] = attrs.field(factory=dict)
    """The case, which stands for the key, and the outcome, by id."""
    retractions: dict[str, str] = attrs.field(factory=dict)
    blobs: set[str] = attrs.field(factory=set)
    redacted: set[str] = attrs.field(factory=set)

    def take(self, other):
        self.trials |= other.trials
        self.retractions |= other.retractions
        self.blobs |= other.blobs
        self.redacted |= other.redacted

    def stands(self, record_id):
        against = (each for each, target in self.retractions.items() if target == record_id)
        return not any(map(self.stands, against))

    def results(self):
        """For each key, the trials that are not retracted. Two are a conflict."""
        found = defaultdict(list)
        for trial_id, (case, _) in self.trials.items():
            if self.stands(trial_id):
                found[case].append(trial_id)
        return found

    def refuses(self, case, outcome):
        return (case, outcome) not in self.trials.values() and case in self.results()


class Stores(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(dir="."))
        self.models = {name: Model() for name in ("left", "right", "remote")}
        self.books = {name: Ledger.open(self.folder / name, create=True) for name in self.models}
        self.serial = count()

    @initialize()
    def begin(self):
        for side in ("left", "right"):
            self.append(side, "passed", with_blob=True)

    @rule(side=SIDES, outcome=OUTCOMES, with_blob=st.booleans())
    def append(self, side, outcome, with_blob):
        book, model, case = self.books[side], self.models[side], f"new-{next(self.serial)}"
        artifacts = {"log": book.add("blob", text=case)} if with_blob else {}
        model.blobs.update(artifacts.values())
        model.trials[book.append(trial(case, outcome, retry=0, artifacts=artifacts))] = (
            case,
            outcome,
        )

    @rule(side=SIDES, rows=st.dictionaries(st.sampled_from("ab"), OUTCOMES, min_size=1))
    def import_file(self, side, rows):
        """The same few keys on both sides, so that duplicates and conflicts are common."""
        book, model = self.books[side], self.models[side]
        lines = [{"case_id": c, "outcome": o, "run_id": "1", "retry": 0} for c, o in rows.items()]
        path = write_lines(self.folder / "results.jsonl", *lines)
        if any(model.refuses(*row) for row in rows.items()):
            with pytest.raises(ConflictError):
                book.import_files(path)
        else:
            new = rows.items() - model.trials.values()
            assert book.import_files(path).appended == len(new)
            query = "SELECT id, record->>'case_id', record->>'outcome' FROM records"
            stored = {(case, outcome): each for each, case, outcome in book.sql(query).fetchall()}
            model.trials |= {stored[row]: row for row in new}
        self.check(side)

    @rule(side=SIDES, choice=CHOICES)
    def retract(self, side, choice):
        """A trial, or a retraction, which undoes it."""
        model = self.models[side]
        standing = list(filter(model.stands, [*model.trials, *model.retractions]))
        target = standing[-1 - choice % len(standing)]
        model.retractions[self.books[side].retract(target, reason="wrong").id] = target
        self.check(side)

    @rule(side=SIDES, choice=CHOICES)
    def redact(self, side, choice):
        model = self.models[side]
        blob = sorted(model.blobs)[choice % len(model.blobs)]
        self.books[side].redact(blob, reason="leaked")
        model.redacted.add(blob)

    @rule(side=SIDES | st.just("remote"), compress=st.booleans())
    def pack(self, side, compress):
        assert self.books[side].pack(compress=compress).files_after <= 1

    @rule(side=SIDES, pack=st.booleans())
    def push(self, side, pack):
        self.books[side].push(self.folder / "remote", pack=pack)
        self.models["remote"].take(self.models[side])
        assert self.books[side].push(self.folder / "remote").files == 0
        self.check("remote")

    @rule(side=SIDES, directly=st.booleans())
    def pull(self, side, directly):
        source = {"left": "right", "right": "left"}[side] if directly else "remote"
        self.books[side].pull(self.folder / source)
        self.models[side].take(self.models[source])
        assert self.books[side].pull(self.folder / source).files == 0
        self.check(side)

    @rule(side=SIDES, reopen=st.booleans())
    def lose_cache(self, side, reopen):
        if reopen:
            self.books[side].close()
            self.books[side] = Ledger.open(self.folder / side)
        for disposable in (".cache", ".tmp"):
            shutil.rmtree(self.folder / side / disposable, ignore_errors=True)
        self.check(side)

    def check(self, side):
        book, model = self.books[side], self.models[side]
        results = model.results().values()
        counting = sorted(ids[0] for ids in results if len(ids) == 1)
        assert sorted(column(book, "SELECT id FROM trials")) == counting
        assert {path.name for path in book.path.glob("objects/*/*")} == model.blobs - model.redacted
        problems = [problem.kind for problem in book.verify().problems]
        assert problems == ["conflict" for ids in results if len(ids) > 1]

    def teardown(self):
        for side, book in self.books.items():
            self.check(side)
            book.close()


TestStores = Stores.TestCase
# Shrinking would take many minutes; the steps of a failure are printed as they are.
TestStores.settings = settings(max_examples=4, stateful_step_count=20, phases=[Phase.generate])


FAILING = st.sets(st.sampled_from(CASES), max_size=2)


class Jobs(RuleBasedStateMachine):
    """Whatever has happened, a job that starts empty must judge as a whole store does."""

    def __init__(self, in_git):
        super().__init__()
        folder = Path(tempfile.mkdtemp(dir=".")).absolute()
        address = BareRemote(folder / "remote.git").address if in_git else str(folder / "remote")
        self.team, self.runs, self.serial, self.waiting = Team(folder, address), [1], count(2), []
        self.team.job(1, ["cart"])

    @rule(failing=FAILING, pushes_later=st.booleans())
    def run_on_main(self, failing, pushes_later):
        job = self.team.start(next(self.serial)).fetch().judge(failing)
        if pushes_later:
            self.waiting.append(job)
        else:
            self.runs.append(job.push().run)

    @rule(choice=CHOICES, failing=FAILING)
    def try_again(self, choice, failing):
        self.team.job(self.runs[choice % len(self.runs)], failing, attempt=next(self.serial))

    @rule(choice=CHOICES)
    def push_a_late_shard(self, choice):
        case = f"late-{next(self.serial)}"
        with Ledger.open(self.team.folder / case, create=True) as book:
            book.extend(trials_of(self.runs[choice % len(self.runs)], [case], cases=[case]))
            book.push(self.team.address)

    @rule(choice=CHOICES)
    def retract(self, choice):
        """A trial, a quarantine entry, a rename, a baseline, or a retraction, which undoes it."""
        with self.team.laptop() as book:
            kinds = "'trial', 'quarantine', 'rename', 'baseline', 'retraction'"
            ids = column(
                book, f"SELECT id FROM records WHERE kind IN ({kinds}) ORDER BY received_at"
            )
            standing = [each for each in ids if not book.retractions(each)]
            book.retract(standing[-1 - choice % len(standing)], reason="wrong")

    @rule(case=st.sampled_from(CASES))
    def quarantine(self, case):
        with self.team.laptop() as book:
            book.quarantine(case, owner="ana", reason="flaky")

    @rule(case=st.sampled_from(CASES))
    def rename(self, case):
        with self.team.laptop() as book, suppress(InputError):  # it may have a new name already
            book.rename(case, f"renamed-{next(self.serial)}")

    @rule()
    def pack(self):
        with self.team.laptop() as book:
            book.push(self.team.address, pack=True)

    @rule()
    def lose_hints(self):
        remote = target_at(self.team.address)
        remote.delete_hints(remote.hint_names())

    def teardown(self):
        for job in self.waiting:
            job.push()
        self.team.checked_job(next(self.serial), CASES, branch="pull/1")


@pytest.mark.parametrize(("in_git", "examples"), [(False, 3), (True, 1)])
def test_jobs_judge_as_whole_stores_do(monkeypatch, in_git, examples):
    monkeypatch.setattr(baselines, "_DUE_AFTER_RUNS", 2)
    chosen = settings(max_examples=examples, stateful_step_count=8, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Jobs(in_git), settings=chosen)
