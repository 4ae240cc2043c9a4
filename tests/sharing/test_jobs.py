"""A job fetches little, and yet judges as a whole store does."""

import os
import shutil
from contextlib import nullcontext
from datetime import timedelta
from itertools import count

import pytest

from ledger import Ledger, ShallowStoreError, StoreError
from ledger.records.times import now
from ledger.rules.gate import baselines
from ledger.rules.gate.asking import gate
from ledger.sharing import bucket_index, hinting, hints, search, taking
from ledger.sharing.bucket import Bucket
from ledger.sharing.cloud import Objects
from ledger.sharing.endpoint import Folder
from ledger.sharing.git_remote import GitRemote
from ledger.sharing.remotes import target_at
from ledger.sharing.transfer import transfer
from ledger.storage import store as stores
from ledger.storage.store import Store
from tests.sharing.team import CASES, Team, trials_of
from tests.sharing.test_interruptions import dying_at
from tests.stores import column, trial

pytestmark = pytest.mark.slow

PULL = {"branch": "pull/1"}


def begun(folder, address):
    """Runs 1 to 4 on main lie below a baseline."""
    team = Team(folder, address)
    team.import_runs([1, 2, 3])
    team.job(4)
    return team


@pytest.fixture(scope="module")
def first_remote(tmp_path_factory):
    folder = tmp_path_factory.mktemp("begun")
    return begun(folder, str(folder / "remote")).address


@pytest.fixture
def team(tmp_path, first_remote, monkeypatch):
    """A baseline is due with every second run."""
    monkeypatch.setattr(baselines, "_DUE_AFTER_RUNS", 2)
    return Team(tmp_path, str(shutil.copytree(first_remote, tmp_path / "remote")))


def main_hints(team):
    return hints.read_hints(target_at(team.address)).of_main


def push_unhinted(book, team):
    """As a release that knows no hints does."""
    transfer(Folder(Store(book.path)), target_at(team.address))


def test_a_job_takes_no_inventory_and_no_other_change(tmp_path, remote, monkeypatch, caplog):
    team = begun(tmp_path, remote.address)
    team.job(5)
    team.job(6, branch="pull/2")
    inventory = Folder.inventory

    def of_stores_only(self):
        assert self.layout.root != tmp_path / "remote"
        return inventory(self)

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "inventory", of_stores_only)
        patch.delattr(Bucket, "inventory")
        patch.delattr(GitRemote, "inventory")
        patch.delattr(GitRemote, "_know_all")
        job = team.job(7, ["search"], **PULL)
    assert (job.is_shallow, job.runs, caplog.messages) == (True, [5, 7], [])
    team.check(job)


def test_what_a_job_holds_does_not_grow(team):
    jobs = [team.job(run) for run in range(5, 10)]
    assert [job.runs for job in jobs] == [[5], [5, 6], [7], [7, 8], [9]]
    team.check(jobs[-1])
    assert len(list(team.folder.glob("remote/.hints/main/*"))) == 1


def test_a_remote_with_no_baseline_is_fetched_whole(tmp_path):
    team = Team(tmp_path, str(tmp_path / "remote"))
    assert team.job(1, ["cart"], **PULL).runs == [1]
    team.import_runs([2, 3])
    assert not team.checked_job(4).is_shallow
    assert team.checked_job(1, attempt=2, **PULL).runs == [1]


def test_a_changed_policy_starts_hints_of_its_own(team):
    policy = {"case": "s*"}
    assert not team.checked_job(5, policy=policy).is_shallow
    team.job(6, ["search"])
    assert team.checked_job(7, ["search"], policy=policy, **PULL).runs == [6, 7]
    assert len(main_hints(team)) == 2


def test_a_policy_that_names_a_prompt_has_hints_too(team):
    for run, is_shallow in ((5, False), (6, True)):
        job = team.start(run, policy={"where": {"prompt": "terse"}})
        prompt = job.book.add("prompt", name="terse", text="Be brief.")
        job.fetch().book.append(trial(run_id=str(run), branch="main", prompt=prompt))
        gate(job.reader, job.policy, str(run), None)
        assert job.push().is_shallow == is_shallow


def test_a_hint_that_no_gate_uses_is_dropped(team, monkeypatch):
    monkeypatch.setattr(hinting, "_MOST_BATCHES", 2)
    team.import_runs([5, 6, 7])
    assert not main_hints(team)
    assert not team.job(8).is_shallow
    monkeypatch.setattr(hints, "now", lambda: now() + timedelta(days=31))
    team.import_runs([9])
    assert not main_hints(team)


@pytest.mark.parametrize("harm", [os.unlink, lambda path: path.write_bytes(b"{}")])
def test_lost_hints_cost_only_time(team, harm):
    team.job(5, ["cart"])
    for path in team.folder.glob("remote/.hints/*/*"):
        harm(path)
    assert not team.job(6, **PULL).is_shallow
    assert team.checked_job(7, ["cart"], **PULL).is_shallow


def test_a_rename_reaches_below_the_baseline(team):
    with team.laptop() as book:
        book.rename("search", "find")
    cases = ("cart", "login", "find")
    team.checked_job(5, ["find"], cases=cases, **PULL)
    team.job(6, cases=cases)
    assert team.checked_job(7, ["find"], cases=cases, **PULL).runs == [7]


def test_a_retraction_of_a_listed_run(team):
    with team.laptop() as book:
        book.retract(run="3", reason="a broken runner")
    assert team.checked_job(5, ["search"], **PULL).runs == [3, 5]
    team.job(6)
    assert team.checked_job(7, ["search"], **PULL).runs == [7]


def test_a_retracted_baseline_is_not_read(team):
    with team.laptop() as book:
        book.retract(book.log(kind="baseline")[0]["id"], reason="forged")
    assert not team.checked_job(5).is_shallow
    assert team.checked_job(6, **PULL).is_shallow


def test_a_late_shard_joins_its_run(team):
    with Ledger.open(team.folder / "shard", create=True) as book:
        book.extend(trials_of(2, ["export"], cases=["export"]))
        book.push(team.address)
    assert team.checked_job(5, ["export"], cases=["export"], **PULL).runs == [2, 5]


@pytest.mark.parametrize("branch", ["main", "pull/1"])
def test_a_second_attempt_has_the_first_and_the_other_legs(team, branch):
    team.job(5, ["cart", "login"], branch=branch)
    team.job(5, leg="e2e", branch=branch)
    with team.laptop() as book:
        query = "SELECT id FROM trials WHERE case_id = 'login' AND outcome = 'failed'"
        (wrong,) = column(book, query)
        book.retract(wrong, reason="a broken runner")
    team.job(6)
    job = team.checked_job(5, ["cart"], attempt=2, branch=branch)
    assert job.is_shallow
    assert column(job.book, "SELECT count(*) FROM trials WHERE run_id = '5'") == [8]


def test_a_quarantine_travels_and_a_stale_laptop_cannot_revive_it(team):
    with team.laptop("stale") as book:
        entry = book.quarantine("cart", owner="ana", reason="flaky")
    team.job(5), team.job(6)
    assert team.checked_job(7, ["cart"], **PULL).decision.verdict == "pass"
    with team.laptop() as book:
        book.retract(entry, reason="the wrong case")
    team.job(8)
    with Ledger.open(team.folder / "stale") as book:
        book.push(team.address)
    assert team.checked_job(9, ["cart"], **PULL).decision.verdict != "pass"


def test_jobs_that_overlap_lose_nothing(team):
    jobs = [team.start(run).fetch() for run in (5, 6, 7)]
    before = shutil.copytree(team.folder / "remote/.hints", team.folder / "before")
    for job in jobs:  # each as if it had read the hints before any other wrote
        shutil.rmtree(team.folder / "remote/.hints")
        shutil.copytree(before, team.folder / "remote/.hints")
        job.judge(["cart"]).push()
        shutil.copytree(team.folder / "remote/.hints", team.folder / "all", dirs_exist_ok=True)
    shutil.copytree(team.folder / "all", team.folder / "remote/.hints", dirs_exist_ok=True)
    assert team.checked_job(8).runs == [5, 6, 7, 8]
    assert team.job(9, **PULL).runs == [9]


def test_only_main_searches_for_what_has_no_hint_and_not_every_time(team, monkeypatch, another):
    monkeypatch.setattr(baselines, "_DUE_AFTER_RUNS", 10)
    old = another("old release")
    old.extend(trials_of(5, ["cart"]))
    old.extend(trials_of(6, branch="pull/2"))
    old.quarantine("login", owner="ana", reason="flaky")
    push_unhinted(old, team)
    assert team.job(7).runs == [7]
    team.import_runs(range(8, 12))
    assert 5 not in team.job(12, **PULL).runs
    assert team.job(13).runs == [5, 7, 8, 9, 10, 11, 13]
    assert team.checked_job(14, ["login"], **PULL).is_shallow
    assert not any(map(search.is_due, main_hints(team).values()))


@pytest.mark.programs
def test_a_search_of_a_bucket_reads_only_what_is_new(tmp_path, bucket, another, monkeypatch):
    team, old, read = begun(tmp_path, bucket.address), another("old release"), []
    monkeypatch.setattr(search, "is_due", lambda hint: True)
    team.job(5, **PULL)
    team.start(6).fetch()
    before = {*bucket.files(".index"), *bucket.files("log")}
    old.extend(trials_of(7, ["cart"]))
    push_unhinted(old, team)
    with monkeypatch.context() as patch:
        reading = Objects.read
        patch.setattr(Objects, "read", lambda self, key: read.append(key) or reading(self, key))
        patch.delattr(Bucket, "inventory")
        assert team.start(8).fetch().runs == [7]
    (hint,) = main_hints(team).values()
    assert before.intersection(read) <= {f"log/{name}" for name in hint.batches.values()}
    team.checked_job(9, ["cart"], **PULL)


@pytest.mark.programs
@pytest.mark.parametrize("oddity", ["half packed", "an append in two files"])
def test_a_search_of_a_rewritten_index_takes_no_old_run(
    tmp_path, bucket, another, monkeypatch, oddity
):
    team, old = begun(tmp_path, bucket.address), another("old release")
    monkeypatch.setattr(search, "is_due", lambda hint: True)
    monkeypatch.setattr(baselines, "listed", lambda *_: set())  # as if they were too old for that
    monkeypatch.setattr(bucket_index, "_BATCHES_IN_A_FILE", 1)
    with monkeypatch.context() as patch:
        patch.setattr(stores, "PIECE_BYTES", 600)
        old.extend([*trials_of(5, ["cart"]), *trials_of(6, **PULL)])
    push_unhinted(old, team)
    target = Bucket(team.address)
    if oddity == "an append in two files":
        target.inventory()
        target.retire(set())
    else:
        old.pull(team.address)
        old.pack(compress=True)
        with dying_at(1, bucket_index.Index, "rewrite"):
            transfer(Folder(Store(old.path)), target, repack=True)
    assert team.checked_job(7, ["cart"]).runs == [5, 6, 7]


def test_a_hint_that_is_replaced_as_it_is_listed_is_not_missed(team, monkeypatch):
    (hint,), scandir = main_hints(team).values(), os.scandir
    other = target_at(team.address)

    def overtaken(folder):
        entries = list(scandir(folder))
        monkeypatch.setattr(os, "scandir", scandir)
        hints.write_hint(other, hints.MAIN, hint)
        other.delete_hints(hint.names)
        return nullcontext(entries)

    monkeypatch.setattr(os, "scandir", overtaken)
    assert list(hints.read_hints(other).of_main.values()) == [hint]


def test_a_mend_leaves_hints_as_a_push_does(team, another):
    another("mender").extend(trials_of(5, ["cart"]))
    another("mender").push(team.address, mend=True)
    assert team.job(6, **PULL).runs == [5, 6]


def test_a_search_sweeps_old_hints(team, monkeypatch):
    monkeypatch.setattr(hints, "now", lambda: now() + timedelta(days=36))
    team.job(5)
    topics = [path.name[:4] for path in sorted(team.folder.glob("remote/.hints/*"))]
    assert topics == ["main", "run-", "sear"]


@pytest.mark.parametrize("by_push", [True, False])
def test_after_packing_one_job_fetches_more_and_spares_the_next(team, monkeypatch, by_push):
    monkeypatch.setattr(taking, "_WASTED_BYTES", 0)
    with team.laptop() as book:
        book.push(team.address, pack=True) if by_push else Ledger.open(team.address).pack()
    assert team.checked_job(5, **PULL).is_shallow
    (hint,) = main_hints(team).values()
    sizes = {each.name: len(each.batches) for each in target_at(team.address).inventory().segments}
    assert [sizes[name] for name in hint.batches.values()] == [1]


def test_an_append_of_several_batches_travels_whole(team, monkeypatch):
    with Ledger.open(team.folder / "large", create=True) as book, monkeypatch.context() as patch:
        patch.setattr(stores, "PIECE_BYTES", 600)
        book.extend([*trials_of(5), *trials_of(6, branch="pull/2")])
        book.push(team.address)
    assert team.checked_job(7, **PULL).runs == [5, 6, 7]


def test_a_job_does_not_send_a_redacted_blob_again(team):
    with team.laptop() as book:
        blob = book.add("blob", text="a secret")
        book.redact(blob, reason="leaked")
    team.job(5)
    job = team.start(6).fetch()
    job.book.add("blob", text="a secret"), (kept := job.book.add("blob", text="a log"))
    job.judge().push()
    assert target_at(team.address).blobs_among({blob, kept}) == {kept}


@pytest.mark.parametrize("kind", ["folder", pytest.param("bucket", marks=pytest.mark.programs)])
def test_a_job_may_die_between_any_two_writes(tmp_path, request, kind, monkeypatch):
    team = begun(tmp_path, request.getfixturevalue(kind).address)
    monkeypatch.setattr(baselines, "_DUE_AFTER_RUNS", 1)
    writes = (os, "rename", "replace", "unlink") if kind == "folder" else (Objects, "put", "delete")
    job = team.start(5).fetch().judge(["cart"])
    mark, seen = (job.book.path / "shallow.json").read_bytes(), set()
    for step in count(1):
        (job.book.path / "shallow.json").write_bytes(mark)
        with dying_at(step, *writes) as died:
            job.push()
        with Ledger.open(tmp_path / "laptop", create=True) as whole:
            whole.pull(team.address)
        (hint,) = main_hints(team).values()
        if (state := frozenset(hint.batches)) not in seen:
            seen.add(state)
            after = team.start(100 + step, **PULL).fetch().judge(["cart"])
            assert after.is_shallow
            assert after.seen in (job.seen, job.seen[:-1])
        if not died:
            break
    assert len(seen) > 1
    team.checked_job(6)


def test_a_search_finds_what_a_dead_job_left_with_no_hint(team, monkeypatch):
    job = team.start(5).fetch().judge(["cart"])
    with dying_at(1, Folder, "write_hint"):
        job.push()
    assert team.job(6, **PULL).runs == [6]
    monkeypatch.setattr(search, "is_due", lambda hint: True)
    assert team.checked_job(7).runs == [5, 7]


def test_a_fetch_that_dies_leaves_no_part_that_passes_for_the_whole(team):
    for step in count(1):
        job = team.start(5, **PULL)
        with dying_at(step, os, "rename", "replace") as died:
            job.fetch()
        assert job.is_shallow or job.reader.is_empty()
        if step % 4 == 0 or not died:
            assert len(job.fetch().judge().seen) == 4
        if not died:
            break
    assert step > 5


def test_a_jobs_store_says_what_it_cannot_answer(team, cli, caplog):
    job = team.job(5, **PULL)
    store = ("--store", job.book.path)
    (team.folder / "other.toml").write_text('case = "cart"')
    cli("append", "--case", "cart", "--outcome", "passed", "--run-id", "6", *store)
    assert cli("gate", "--method", "rerun", "--run", "6", *store).err == ""
    assert cli("push", team.address, *store).err == ""
    for command in (
        ["rates"],
        ["history", "cart"],
        ["export", "-o", "all.csv"],
        ["compare", "a", "b"],
        ["gate", "--method", "sequential"],
        ["gate", "--method", "rerun", "--run", "2"],
        ["gate", "--method", "rerun", "--policy", "other.toml"],
        ["push", team.folder / "elsewhere"],
    ):
        assert "`ledger pull` fetches the rest" in cli(*command, *store, code=2).err
    assert "only the part of its history" in cli("sql", "FROM trials", *store).err
    cli("pull", team.address, *store)
    assert (job.is_shallow, cli("rates", *store).err) == (False, "")
    assert job.book.verify().ok


def test_a_whole_store_stays_whole(team, another):
    job = team.start(5, **PULL)
    job.book.append(trial(run_id="0"))
    assert (job.fetch().is_shallow, job.runs) == (False, [0, 1, 2, 3, 4])
    own = team.start(6, **PULL)
    own.book.extend(trials_of(6, leg="e2e", **PULL))
    assert own.fetch().is_shallow


def test_only_its_remote_makes_a_store_whole(team, another):
    job, shard, gatherer = team.job(5, **PULL), another("shard"), another("gatherer")
    shard.append(trial())
    job.book.pull(shard.path)
    gatherer.pull(job.book.path)
    with pytest.raises(ShallowStoreError):
        gatherer.rates()
    with pytest.raises(ShallowStoreError, match="job-0 holds only part"):
        shard.pull(job.book.path)
    gatherer.pull(shutil.copytree(team.address, team.folder / "mirror"))
    assert gatherer.verify().ok
    assert job.is_shallow
    assert not (gatherer.path / "shallow.json").exists()


@pytest.mark.parametrize("with_hints", [True, False])
def test_a_laptop_pulls_recent_history(team, cli, with_hints):
    with team.laptop() as book:
        book.quarantine("cart", owner="ana", reason="flaky")
        book.rename("search", "find")
    team.job(5)
    since = now().isoformat()
    team.job(6), team.job(7)
    if not with_hints:
        shutil.rmtree(team.folder / "remote/.hints")
    cli("pull", team.address, "--since", since)
    begins = f"holds history only from {since[:10]} on"
    rates = cli("rates", "--min-trials", "1", "--format", "json")
    assert {row["case_id"]: row["graded"] for row in rates.json} == dict.fromkeys(
        {*CASES, "find"} - {"search"}, 2
    )
    assert "cart" in cli("quarantine").out
    assert begins in rates.err
    for command in (["history", "find"], ["sql", "FROM trials"], ["report", "-o", "page.html"]):
        assert begins in cli(*command).err
    assert begins in (team.folder / "page.html").read_text()
    assert "ledger pull" in cli("compare", "a", "b", code=2).err
    cli("pull", team.address)
    cli("verify")
    assert cli("rates").err == ""


def test_since_never_makes_a_whole_store_shallow(team, book, caplog):
    book.append(trial())
    book.pull(team.address, since=now())
    assert "a whole store stays whole" in caplog.text
    assert book.verify().ok


def test_a_push_lands_though_its_hint_cannot_be_written(team, monkeypatch, caplog):
    def refuse(*_):
        raise StoreError("not allowed")

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "write_hint", refuse)
        job = team.job(5)
    assert "hints are not up to date" in caplog.text
    job.push()
    assert team.checked_job(6, **PULL).runs == [5, 6]
