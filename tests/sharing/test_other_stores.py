"""Shards, and forks."""

import gzip
import os
import shutil
import zipfile

import pytest

from ledger import InputError, StoreError
from tests.sharing.remotes import cases
from tests.stores import append_raw, column, count, kept_files, segments, trial


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_shards_come_from_a_folder_or_an_archive(cli, book, another, packing):
    for name in "ab":
        shard = another(f"shards/{name}/store")
        log = shard.add("blob", text=gzip.compress(name.encode()))
        shard.append(trial(name, artifacts={"log": log}))
    given = shutil.make_archive("shards", packing, "shards") if packing else "shards"
    assert cli("pull", given).out == "Took in 6 files.\n"
    assert cases(book) == ["a", "b"]
    assert book.verify().ok


def test_an_archive_writes_nothing_outside(book, another, tmp_path):
    another("shard").append(trial())
    archive = shutil.make_archive("shard", "zip", "shard")
    with zipfile.ZipFile(archive, "a") as file:
        for name in ("log/../../../escaped", f"{tmp_path}/escaped"):
            file.writestr(name, "out")
    assert book.pull(archive).files == 1
    assert not list(tmp_path.rglob("escaped"))


def test_a_pipe_is_not_read(book, another):
    shard = another("shard")
    os.mkfifo(shard.path / "log" / f"{'0' * 64}.jsonl")
    with pytest.raises(StoreError, match="no regular file"):
        book.pull(shard.path)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["pull", "results.xml"], "`ledger import` takes result files"),
        (["pull", "ftp://127.0.0.1/store"], "expected a folder"),
        (["pull", "store", "--origin", "x"], "--origin goes with --trials-only"),
        (["pull", "store", "--trials-only", "--origin", " "], "needs a name"),
        (["pull", "store", "--artifact", "x"], "go with github:"),
        (["pull", "store", "--since", "3d", "--trials-only"], "does not go with"),
        (["push", "results.xml"], "it is a file"),
        (["push", ""], "expected a folder"),
    ],
)
def test_bad_usage_is_explained(cli, book, tmp_path, words, cause):
    (tmp_path / "results.xml").write_text("<testsuite/>")
    assert cause in cli(*words, code=2).err


def test_a_fork_gives_trials_and_nothing_else(cli, book, store, another):
    ours, blob = book.append(trial("ours", "failed")), book.add("blob", text="a log")
    fork = another("fork")
    fork.pull(store)
    fork.retract(ours, reason="inconvenient")
    fork.redact(blob, reason="inconvenient")
    append_raw(fork.path, {"kind": "policy", "v": 1}, {"kind": "decision", "v": 1})
    theirs = fork.append(trial("theirs", run_id="7", branch="main", labels={"origin": "home"}))
    ran = cli("pull", fork.path, "--trials-only", "--origin", "pull/12")
    assert ran.out == "Took in 1 file; appended 1 trial.\n"
    assert "passed over 4 records other than trials" in ran.err
    assert cases(book) == ["ours", "theirs"]
    assert set(column(book, "SELECT kind FROM records")) == {"trial", "blob", "batch"}
    assert book.sql("SELECT run_id, branch, labels FROM trials WHERE run_id <> ''").fetchall() == [
        ("fork/pull/12/7", "fork/pull/12/main", {"origin": "pull/12", "origin_id": theirs})
    ]
    assert book.verify().ok


def test_a_fork_cannot_knock_out_a_trial_or_pose_as_history(book, another):
    place = {"run_id": "7", "retry": 0}
    ours = book.append(trial(outcome="failed", **place))
    another("fork").append(trial(started_at="2999-01-01T00:00:00Z", **place))
    assert book.pull("fork", trials_only=True, origin="x").conflicts == 0
    assert column(book, "SELECT id FROM trials WHERE branch IS NULL") == [ours]
    assert count(book, "branch = 'fork/x' AND started_at IS NULL") == 1
    another("second-try").append(trial(outcome="skipped", **place))
    assert book.pull("second-try", trials_only=True, origin="x").appended == 0
    assert count(book) == 2


def test_a_fork_pulled_again_adds_only_what_is_new(book, another, remote):
    fork = another("fork")
    fork.append(trial("first"))
    book.pull(fork.path, trials_only=True)
    assert column(book, "SELECT labels['origin'] FROM trials")[0].endswith("/fork")
    fork.append(trial("second"))
    fork.push(remote.address, pack=True)
    again = book.pull(remote.address, trials_only=True, origin="another name")
    assert (again.appended, again.duplicates) == (1, 1)
    assert book.pull(fork.path, trials_only=True).files == 0
    assert cases(book) == ["first", "second"]


def test_what_a_fork_cites_does_not_dangle(book, another):
    fork = another("fork")
    known, _ = (each.add("prompt", text="shared") for each in (book, fork))
    own, log = fork.add("prompt", text="its own"), fork.add("blob", text="a log")
    fork.extend([trial("a", prompt=known), trial("b", prompt=own, artifacts={"log": log})])
    append_raw(
        fork.path,
        {"kind": "trial", "v": 1, "case_id": "c", "outcome": "passed", "registration": "0" * 64},
    )
    book.pull(fork.path, trials_only=True)
    query = "SELECT prompt, params['prompt'], registration FROM trials ORDER BY case_id"
    assert book.sql(query).fetchall() == [(known, None, None), (None, own, None), (None,) * 3]
    assert book.verify().ok


@pytest.mark.parametrize("flaw", [{"outcome": "great"}, {"labels": [1]}, {"v": 2}, {"prompt": {}}])
def test_a_forks_bad_trial_keeps_all_out(book, store, another, flaw):
    fork = another("fork")
    fork.append(trial())
    append_raw(fork.path, {"kind": "trial", "v": 1, "case_id": "a", "outcome": "passed"} | flaw)
    with pytest.raises(InputError, match=r"fork/log/.*: trial "):
        book.pull(fork.path, trials_only=True)
    assert kept_files(store) == {}


def test_a_forks_changed_file_is_refused(book, another):
    fork = another("fork")
    fork.append(trial(outcome="failed"))
    (path,) = segments(fork.path)
    path.write_bytes(path.read_bytes().replace(b"failed", b"passed"))
    with pytest.raises(StoreError, match="was changed"):
        book.pull(fork.path, trials_only=True)
