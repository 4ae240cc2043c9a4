"""A store rewritten with every hash put right passes alone, and fails under each anchor."""

import shutil
import subprocess

import pytest

from ledger import InputError, Ledger, StoreError
from tests.commands import git
from tests.stores import append_raw, problem_kinds, segment_holding, segments, trial
from tests.support import program


def make_key(path):
    subprocess.run([program("ssh-keygen"), "-qt", "ed25519", "-N", "", "-f", path], check=True)
    return path


def allow(path, key, options="", encoding="utf-8"):
    public = key.with_suffix(".pub").read_text()
    path.write_text(f"ci@example.invalid {options} {public}", encoding)
    return path


def commit(folder):
    git(folder, "add", "store")
    git(folder, "commit", "-m", "evidence")


def rewrite(book):
    shutil.rmtree(book.path / "log")
    with Ledger.open(book.path) as forger:
        forger.extend([trial("a"), trial("b")])


@pytest.fixture
def key(tmp_path):
    return make_key(tmp_path / "key")


@pytest.fixture
def signers(tmp_path, key):
    return allow(tmp_path / "signers", key)


@pytest.fixture
def based(book, tmp_path):
    """Two batches and a blob, committed on main, with a branch checked out."""
    book.append(trial("a"))
    book.append(trial("b", "failed"))
    git(tmp_path, "init", "-b", "main")
    commit(tmp_path)
    git(tmp_path, "checkout", "-b", "change")
    return book


def test_a_rewritten_store_fails_under_each_anchor(based, key, signers, tmp_path):
    signature = based.get(based.sign(key)["id"])
    anchors = [{"since": "main"}, {"head": based.verify().heads}, {"allowed_signers": signers}]
    assert [problem_kinds(based, **anchor) for anchor in anchors] == [[], [], []]
    rewrite(based)
    assert based.verify().ok
    found = [problem_kinds(based, **anchor) for anchor in anchors]
    assert found == [["removed_batch"] * 2, ["missing_head"], ["unsigned"]]

    append_raw(based.path, signature)
    assert problem_kinds(based, allowed_signers=signers) == ["missing_head"]
    rewrite(based)
    append_raw(based.path, signature | {"heads": based.verify().heads})
    assert problem_kinds(based, allowed_signers=signers) == ["bad_signature", "unsigned"]
    rewrite(based)
    based.sign(make_key(tmp_path / "forger"))
    assert problem_kinds(based, allowed_signers=signers) == ["unsigned"]


@pytest.mark.parametrize("compress", [False, True])
def test_appending_and_packing_lose_nothing(based, cli, tmp_path, compress):
    based.append(trial("c"))
    based.pack(compress=compress)
    assert "Nothing was removed or changed" in cli("verify", "--since", "main").out
    commit(tmp_path)
    based.append(trial("d"))
    based.pack()
    assert based.verify(since="HEAD").ok


def test_a_dropped_newest_batch_is_named(based, cli):
    (head,) = based.verify().heads
    (path := segment_holding(based.path, head)).unlink()
    (problem,) = cli("verify", "--since", "main", "--format", "json", code=1).json["problems"]
    assert (problem["record"], problem["file"]) == (head, f"log/{path.name}")


def test_a_blob_may_go_only_by_redaction(based, cli, tmp_path):
    (tmp_path / "log.txt").write_text("secret")
    cli("add", "blob", "log.txt")
    commit(tmp_path)
    (path,) = (based.path / "objects").glob("*/*")
    path.unlink()
    cli("retract", "--absent", path.name, "--reason", "mislaid")
    assert problem_kinds(based, since="HEAD") == ["removed_blob"]
    cli("retract", "--blob", path.name, "--reason", "a secret")
    assert based.verify(since="HEAD").ok


def test_a_base_branch_may_move_on_but_a_commit_is_taken_as_it_is(based, tmp_path):
    git(tmp_path, "checkout", "main")
    based.append(trial("later"))
    commit(tmp_path)
    git(tmp_path, "checkout", "change")
    assert based.verify(since="main").ok
    assert problem_kinds(based, since=git(tmp_path, "rev-parse", "main")) == ["removed_batch"]


def test_a_link_in_the_stores_place_is_still_compared(based, store, tmp_path):
    store.rename(tmp_path / "elsewhere")
    store.symlink_to("elsewhere")
    for path in segments(store):
        path.unlink()
    assert problem_kinds(based, since="main") == ["removed_batch"] * 2


def test_a_store_may_be_a_repository_of_its_own(book, store):
    book.append(trial())
    git(store, "init")
    git(store, "add", ".")
    git(store, "commit", "-m", "evidence")
    segments(store)[0].unlink()
    assert problem_kinds(book, since="HEAD") == ["removed_batch"]


def test_an_unknown_base_is_bad_input(based, cli):
    assert "no commit is called 'trunk'" in cli("verify", "--since", "trunk", code=2).err


def test_signers_are_read_from_the_base(based, key, store, tmp_path):
    allow(store / "allowed_signers", key)
    commit(tmp_path)
    allow(store / "allowed_signers", forger := make_key(tmp_path / "forger"))
    based.sign(forger)
    assert based.verify().ok
    assert problem_kinds(based, since="HEAD") == ["unsigned"]


def test_what_is_newer_than_the_signature_is_counted(based, cli, key, signers):
    cli("sign", "--key", key)
    checking = ("verify", "--allowed-signers", signers)
    assert "Signed by ci@example.invalid" in cli(*checking, "--all-signed").out
    based.append(trial("c"))
    assert "No signature covers 1 batch." in cli(*checking).out
    cli(*checking, "--all-signed", code=1)


def test_nothing_can_ride_in_a_signatures_batch(based, key, signers):
    signed = based.sign(key)["id"]
    signature = based.get(signed)
    segment_holding(based.path, signed).unlink()
    append_raw(
        based.path, signature, {"kind": "trial", "v": 1, "case_id": "x", "outcome": "passed"}
    )
    assert problem_kinds(based, allowed_signers=signers, all_signed=True) == ["unsigned"]


@pytest.mark.parametrize(
    ("options", "encoding", "ok"),
    [
        ("", "utf-16", True),
        ("", "utf-8-sig", True),
        ('namespaces="git"', "utf-8", False),
        ('valid-before="20200101"', "utf-8", False),
    ],
)
def test_the_signers_file_is_read_as_ssh_defines_it(based, key, tmp_path, options, encoding, ok):
    based.sign(key)
    signers = allow(tmp_path / "signers", key, options, encoding)
    assert based.verify(allowed_signers=signers).ok is ok


def test_the_key_is_gits_by_default(based, key, signers, tmp_path):
    git(tmp_path, "config", "gpg.format", "openpgp")
    with pytest.raises(InputError, match="no key to sign with"):
        based.sign()
    git(tmp_path, "config", "gpg.format", "ssh")
    git(tmp_path, "config", "user.signingkey", key)
    based.sign()
    assert based.verify(allowed_signers=signers).ok


def test_a_damaged_store_is_not_signed(based, key):
    path = segments(based.path)[0]
    path.write_bytes(path.read_bytes().replace(b"ed", b"ee"))
    with pytest.raises(StoreError, match="does not verify"):
        based.sign(key)
