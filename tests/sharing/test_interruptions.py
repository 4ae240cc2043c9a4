"""A transfer that stops at any step counts whole or not at all, and goes on later."""

import os
import shutil
import threading
from contextlib import contextmanager
from itertools import count

import pytest

from ledger import Ledger, StoreError
from ledger.sharing.cloud import Objects
from ledger.sharing.endpoint import Folder
from ledger.storage import catalog
from ledger.storage.pack import pack_segments
from ledger.storage.store import Store
from tests.sharing.remotes import BucketRemote, append_apart, cases
from tests.stores import kept_files, segment_holding, trial


class Killed(BaseException):
    pass


@contextmanager
def dying_at(step, owner, *names):
    """From that call on, no call has any effect, so no clean-up runs either: as under SIGKILL."""
    steps, lock, died = count(1), threading.Lock(), []

    def mortal(function):
        def call(*arguments, **options):
            with lock:
                if next(steps) >= step:
                    raise Killed
                return function(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in names:
            patch.setattr(owner, name, mortal(getattr(owner, name)))
        try:
            yield died
        except Killed:
            died.append(step)


def on_disk(step):
    return dying_at(step, os, "replace", "rename", "unlink", "rmdir", "link")


@pytest.fixture
def tangled(book, store, another):
    """Two segments that each need the other, and a redaction. `earlier` lacks all that."""
    secret = book.add("blob", text="a secret")
    another("earlier").pull(store)
    ids = append_apart(store, "a", "b", "c", "d")
    by_name = {each.name: each for each in Store(store).snapshot().segments}
    for pair in (ids[::2], ids[1::2]):
        pack_segments(Store(store).layout, [by_name[segment_holding(store, i).name] for i in pair])
    with Ledger.open(store) as writer:
        writer.add("blob", text="a log")
        writer.redact(secret, reason="leaked")
    return book


def is_all_or_nothing(book):
    checked = book.verify()
    assert checked.problems == []
    assert checked.batches in (1, 7)
    return checked.batches == 7


@pytest.mark.parametrize("verb", ["push", "pull"])
@pytest.mark.slow
def test_a_folder_verifies_after_a_kill_at_any_step(tangled, tmp_path, verb):
    outcomes = set()
    for step in count(1):
        copy = shutil.copytree(tmp_path / "earlier", tmp_path / f"killed-{step}")
        with Ledger.open(copy) as book:
            send = {"push": (tangled.push, copy), "pull": (book.pull, tangled.path)}[verb]
            with on_disk(step) as died:
                send[0](send[1])
            outcomes.add(is_all_or_nothing(book))
            tangled.push(copy)
            assert is_all_or_nothing(book)
        if not died:
            break
    assert outcomes == {False, True}
    assert step > 12


@pytest.mark.programs
@pytest.mark.parametrize("pack", [False, True])
def test_a_bucket_can_be_pulled_after_a_kill_at_any_step(tangled, another, bucket, pack):
    outcomes = set()
    for step in count(1):
        remote, clone = BucketRemote("s3"), another(f"clone-{step}")
        another("earlier").push(remote.address)
        with dying_at(step, Objects, "put", "delete") as died:
            tangled.push(remote.address, pack=pack)
        clone.pull(remote.address)
        outcomes.add(is_all_or_nothing(clone))
        tangled.push(remote.address, pack=pack)
        clone.pull(remote.address)
        assert is_all_or_nothing(clone)
        assert len(remote.files("objects")) == 1
        if not died:
            break
    assert outcomes == {False, True}


def test_a_second_try_reads_only_what_the_first_did_not_get(tangled, another, monkeypatch):
    clone, read, again = another("clone"), Folder.read, []
    with dying_at(4, os, "replace"):
        clone.pull(tangled.path)
    gathered = list(clone.path.glob(".tmp/*/*.jsonl"))
    gathered[0].write_bytes(b"damaged since")
    monkeypatch.setattr(Folder, "read", lambda self, name: again.append(name) or read(self, name))
    assert clone.pull(tangled.path).files == 6
    assert (len(gathered), len(again)) == (3, 4)
    assert cases(clone) == list("abcd")
    assert clone.verify().ok


def test_what_a_killed_transfer_left_is_redacted_too_and_swept_in_time(book, another):
    blob, clone = book.add("blob", text="a secret"), another("clone")
    with dying_at(1, os, "rename"):
        clone.pull(book.path)
    clone.pull(book.path)
    clone.redact(blob, reason="leaked")
    assert not list(clone.path.rglob(blob))
    (left,) = (clone.path / ".tmp").iterdir()
    os.utime(left, (0, 0))
    clone.pack()
    assert not list((clone.path / ".tmp").iterdir())


def test_a_listing_never_shows_half_a_transfer(tangled, another, monkeypatch):
    clone, listdir = another("clone"), os.listdir

    def overtaken(path):
        monkeypatch.setattr(os, "listdir", listdir)
        clone.pull(tangled.path)
        return listdir(path)[:2]

    monkeypatch.setattr(os, "listdir", overtaken)
    assert len(catalog.list_log(Store(clone.path).layout)) == 5


def test_a_reader_who_cannot_finish_a_transfer_says_so(book, store, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    (store / "log" / f".transfer-{'0' * 24}").mkdir()
    monkeypatch.setattr(catalog, "_WAIT_FOR_TRANSFER_S", 0)
    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(StoreError, match="a transfer was cut short"):
        book.verify()


def test_a_strangers_transfer_cannot_reach_outside_its_store(book, store, another):
    blob, fork = book.add("blob", text="ours"), another("fork")
    fork.append(trial())
    (fork.path / "objects").symlink_to(store / "objects")
    (planted := fork.path / "log" / f".transfer-{'0' * 24}").mkdir()
    (planted / f"{blob}.erase").touch()
    before = kept_files(store)
    with pytest.raises(StoreError, match="through the link"):
        book.pull(fork.path, trials_only=True)
    assert kept_files(store) == before
