"""What only a git remote has: a checkout beside it, and refs that are gathered."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import orjson
import pytest

from ledger import StoreError
from ledger.sharing import git_remote
from ledger.sharing.endpoint import Folder, path_of
from ledger.sharing.git_refs import Refs
from ledger.sharing.git_remote import GitRemote
from ledger.sharing.hints import read_hints, read_searched, sweep
from ledger.sharing.transfer import Part, restarting, transfer_part
from ledger.storage.store import Store
from tests.sharing.bare import git
from tests.sharing.remotes import append_apart, cases
from tests.sharing.team import Team
from tests.stores import segments, trial

pytestmark = pytest.mark.slow

GATHERED = ["refs/ledger/archive", "refs/ledger/index"]


@pytest.fixture
def gather_after(monkeypatch):
    return lambda refs: monkeypatch.setattr(git_remote, "_MOST_NEW_REFS", refs)


@pytest.fixture
def checkout(repository, tmp_path, monkeypatch):
    root = tmp_path / "shop"
    git(tmp_path, "init", "--quiet", "--initial-branch=main", root)
    git(root, "commit", "--quiet", "--allow-empty", "--message=First")
    git(root, "remote", "add", "origin", "../remote.git")
    git(root, "push", "--quiet", "origin", "main")
    (root / "tests").mkdir()
    monkeypatch.chdir(root / "tests")
    return root


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_checkout_and_its_clones_see_nothing(book, another, repository, checkout, tmp_path):
    hook = checkout / ".git/hooks/pre-push"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    before = contents(checkout)
    book.append(trial("a"))
    book.push("git:origin")
    another("new").pull("git:origin")
    assert (cases(another("new")), contents(checkout)) == (["a"], before)
    assert [ref for ref in repository.refs() if "/ledger/" not in ref] == ["refs/heads/main"]
    git(tmp_path, "clone", "--quiet", "--branch=main", repository.root.as_uri(), "clone")
    objects = git(tmp_path / "clone", "cat-file", "--batch-all-objects", "--batch-check")
    assert b"blob" not in objects


def test_ssh_and_rewritten_urls_are_the_checkouts(book, repository, checkout):
    (checkout / "ssh").write_text('for last; do :; done\nexec sh -c "$last"\n')
    git(checkout, "config", "core.sshCommand", "sh ./ssh")
    git(checkout, "config", "ssh.variant", "simple")
    git(checkout, "config", f"url.git@127.0.0.1:{repository.root}.insteadOf", "team:shop")
    book.append(trial())
    assert book.push("git:team:shop").files == len(repository.files("log")) == 1


def test_a_sha256_repository_serves(book, another, tmp_path, gather_after):
    gather_after(0)
    git(tmp_path, "init", "--quiet", "--bare", "--object-format=sha256", "long.git")
    git(tmp_path, "init", "--quiet", "--object-format=sha256")
    git(tmp_path, "remote", "add", "origin", "long.git")
    book.append(trial("a"))
    book.push("git:origin")
    assert another("new").pull("git:origin").files == 1


def test_pushers_that_all_gather_lose_nothing(book, another, repository, gather_after, recwarn):
    gather_after(2)

    def work(job):
        for turn in "ab":
            job.append(trial(job.path.name + turn))
            job.push(repository.address)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, map(another, "0123")))
    repository.git("gc", "--quiet", "--prune=now")
    book.pull(repository.address)
    assert cases(book) == [job + turn for job in "0123" for turn in "ab"]
    assert set(GATHERED) <= set(repository.refs())
    assert not recwarn


@pytest.mark.parametrize("step", ["gather", "rewrite"])
def test_the_loser_of_a_race_undoes_nothing(
    book, another, repository, gather_after, monkeypatch, step
):
    gather_after(0)
    rival, method = another("rival"), getattr(Refs, step)
    mine, theirs = book.add("blob", text="mine"), rival.add("blob", text="theirs")
    book.push(repository.address)
    rival.push(repository.address)
    book.redact(mine, reason="leaked")
    rival.redact(theirs, reason="leaked")
    rival.append(trial("rival"))

    def overtaken(*arguments, **options):
        monkeypatch.setattr(Refs, step, method)
        rival.push(repository.address)
        method(*arguments, **options)

    monkeypatch.setattr(Refs, step, overtaken)
    book.push(repository.address)
    assert (repository.refs(), repository.files("objects")) == (GATHERED, [])
    repository.git("gc", "--quiet", "--prune=now")
    another("new").pull(repository.address)
    assert (cases(another("new")), another("new").verify().ok) == (["rival"], True)


def test_a_race_that_is_lost_among_many_refs_is_no_fault(
    repository, gather_after, monkeypatch, caplog
):
    writer, gather = GitRemote(repository.address, create=True), Refs.gather
    for _ in range(8):
        writer.delete_hints(["main/none"])

    def overtaken(refs, view):
        """The rival has deleted a ref, and has not moved the index yet."""
        repository.git("update-ref", "-d", repository.refs()[-1])
        gather(refs, view)

    monkeypatch.setattr(Refs, "gather", overtaken)
    gather_after(0)
    writer.delete_hints(["main/none"])
    assert (len(repository.refs()), caplog.messages) == (8, [])


def test_a_redacted_blob_stays_until_git_collects_it(book, repository, gather_after):
    gather_after(0)
    blob = book.add("blob", text="a secret")
    book.push(repository.address)
    book.redact(blob, reason="leaked")
    assert book.push(repository.address).erased == 1
    everything = ("cat-file", "--batch-all-objects", "--batch")
    assert b"a secret" in git(repository.root, *everything)
    repository.git("gc", "--quiet", "--prune=now")
    assert b"a secret" not in git(repository.root, *everything)


@pytest.mark.parametrize("protocol", [2, 0])
def test_a_hint_leads_to_one_old_file(book, store, repository, checkout, gather_after, protocol):
    gather_after(0)
    git(checkout, "config", "protocol.version", protocol)
    append_apart(store, "old")
    (old,) = segments(store)
    book.push(repository.address)
    writer = GitRemote(repository.address)
    writer.write_hint("main/kept", b"\xff\n", {old.name})
    writer.write_hint("main/dropped", b"", set())
    writer.delete_hints(["main/dropped"])
    for case in "ab":
        append_apart(store, case)
        book.push(repository.address)
    assert repository.refs("refs/ledger") == GATHERED
    job = GitRemote(repository.address)
    assert job.hints(["main", "other"]) == {"main/kept": b"\xff\n"}
    assert b"".join(job.read(old.name)) == old.read_bytes()
    fetched = job._scratch.run("cat-file", "--batch-all-objects", "--batch-check")
    # The tip of the index and one parcel, unless the server gives only what a ref points at.
    assert (fetched.count("commit") == 2) == (protocol == 2)


def test_a_job_sends_its_logs_without_reading_the_index(
    book, store, repository, gather_after, monkeypatch
):
    gather_after(0)
    book.push(repository.address)
    blob = book.add("blob", text="a log")
    source = Folder(Store(store))
    offered = source.inventory()
    monkeypatch.delattr(GitRemote, "_know_all")
    transfer_part(source, GitRemote(repository.address), Part(offered, set(offered.places)))
    assert repository.files("objects") == [path_of(blob)]


def test_older_hints_are_shelved_and_still_found(repository, gather_after, monkeypatch):
    gather_after(0)
    monkeypatch.setattr("ledger.sharing.git_refs._MOST_CARRIED", 1)
    writer = GitRemote(repository.address, create=True)
    for name in ("main/1", "run-a/1", "run-b/1", "run-c/1"):
        writer.write_hint(name, name.encode(), set())
    writer.delete_hints(["run-b/1"])
    carried = orjson.loads(repository.git("show", "refs/ledger/index:carried.json"))
    assert list(carried["hints"]) == ["main/1", "run-c/1"]
    job = GitRemote(repository.address)
    assert job.hints(["run-a", "run-b"]) == {"run-a/1": b"run-a/1"}
    assert sorted(job.hint_names()) == ["main/1", "run-a/1", "run-c/1"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"v": 2}, "newer format"),
        ({"hints": []}, "is damaged"),
        ({"parcels": [["+refs/*:refs/*", [], []]]}, "is damaged"),
        ({"parcels": [["0" * 40, [1], []]]}, "is damaged"),
    ],
)
def test_a_bad_note_is_refused(book, repository, change, cause):
    book.push(repository.address)
    (ref,) = repository.refs()
    note = orjson.loads(repository.git("show", f"{ref}:note.json"))
    repository.replace_note(ref, "note.json", orjson.dumps(note | change))
    with pytest.raises(StoreError, match=cause):
        book.pull(repository.address)


def foreign(repository):
    """A commit of something else."""
    blob = repository.git("hash-object", "-w", "--stdin", given=b"other")
    tree = repository.git("mktree", given=f"100644 blob {blob}\tREADME\n".encode())
    return repository.git("commit-tree", "-m", "other", tree)


@pytest.mark.parametrize(
    ("ref", "is_gathered", "stops"),
    [
        ("{note}", False, "pull"),
        ("index", True, "pull"),
        ("files", True, "push"),
        ("archive", True, None),
        ("index/old", False, None),
    ],
)
def test_a_foreign_ref_is_set_aside_by_any_store(
    cli, book, another, repository, gather_after, ref, is_gathered, stops
):
    gather_after(0 if is_gathered else 32)
    book.append(trial("a", artifacts={"log": book.add("blob", text="a log")}))
    book.push(repository.address)
    other, note = foreign(repository), "".join(repository.refs("refs/ledger/new"))
    ref = "refs/ledger/" + ref.format(note=note.removeprefix("refs/ledger/"))
    repository.git("update-ref", ref, other)
    another("next").append(trial("b"))
    if stops:
        assert ref in cli(stops, repository.address, "--store", "next", code=2).err
    mender = another("empty")
    assert (
        f"{ref} was damaged"
        in cli("push", repository.address, "--mend", "--store", mender.path).err
    )
    assert repository.refs(f"refs/ledger/aside/{other}")
    repository.git("gc", "--quiet", "--prune=now")
    gather_after(0)
    assert cli("push", repository.address, "--store", "next").err == ""
    another("new").pull(repository.address)
    assert (cases(another("new")), another("new").verify().ok) == (["a", "b"], True)
    assert mender.push(repository.address, mend=True).mended == 0


def test_jobs_go_on_beside_a_damaged_note(tmp_path, repository, gather_after):
    team = Team(tmp_path, repository.address)
    team.job(1)
    other = foreign(repository)
    repository.git("update-ref", f"refs/ledger/new/{other}", other)
    gather_after(0)
    team.job(2)
    assert team.start(3, branch="pull/1").fetch().runs == [2]
    assert repository.refs("refs/ledger/new") == [f"refs/ledger/new/{other}"]


def test_a_job_fetches_no_attachment_no_index_and_no_search(tmp_path, repository, gather_after):
    team = Team(tmp_path, repository.address)
    team.job(1)
    earlier = team.start(2).fetch()
    log = earlier.book.add("blob", text="another run's log")
    earlier.book.append(trial(run_id="2", branch="main", artifacts={"log": log}))
    earlier.judge().push()
    gather_after(0)
    GitRemote(repository.address).delete_hints(["main/none"])
    job = GitRemote(repository.address)
    (hint,) = read_hints(job).of_main.values()
    job.prefetch([*hint.batches.values(), *hint.baselines.values()])
    fetched = job._scratch.run("cat-file", "--batch-all-objects", "--batch")
    assert '"run_id":"2"' in fetched
    for unneeded in ("another run's log", '"parcels":[[', "index_files"):
        assert unneeded not in fetched
    assert read_searched(job, hint.search)
    sweep(job, hint.search)
    assert repository.refs() == GATHERED


def test_a_stale_hint_leads_to_a_parcel_that_was_written_again(book, repository, gather_after):
    gather_after(0)
    secret, log = (book.add("blob", text=text) for text in ("a secret", "a log"))
    book.push(repository.address)
    slow = GitRemote(repository.address)
    slow.inventory()
    book.redact(secret, reason="leaked")
    book.push(repository.address)
    slow.write_hint("main/late", b"", {log})
    repository.git("gc", "--quiet", "--prune=now")
    job = GitRemote(repository.address)
    assert restarting(job, lambda: b"".join(job.read(log))) == b"a log"


def test_a_parcel_that_was_deleted_is_named_and_mended(cli, book, repository, gather_after):
    book.append(trial(artifacts={"log": book.add("blob", text="a log")}))
    # The mended copy must win, though the lost one came from a clock that was ahead.
    with mock.patch("ledger.git.scratch.time", mock.Mock(time=lambda: time.time() + 3600)):
        book.push(repository.address)
    for ref in repository.refs("refs/ledger/files"):
        repository.git("update-ref", "-d", ref)
    repository.git("gc", "--quiet", "--prune=now")
    assert "is missing" in cli("pull", repository.address, "--store", "new", code=2).err
    gather_after(0)
    cli("push", repository.address, "--mend")
    assert repository.refs() == GATHERED
    cli("pull", repository.address, "--store", "new")


def test_a_wrong_address_is_put_into_words(cli, book):
    Path("plain").mkdir()
    assert "the name of a remote" in cli("push", "git:origin", code=2).err
    assert "the name of a remote" in cli("push", "git:", code=2).err
    assert "not appear to be a git repository" in cli("push", "git:plain", code=2).err
