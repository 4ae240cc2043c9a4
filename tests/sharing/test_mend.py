"""`push --mend`, and a pull into a store that a cache restored in part."""

import pytest

from ledger import InputError, Ledger, StoreError
from tests.sharing.remotes import append_apart, cases
from tests.stores import segments

DAMAGE = {
    "flipped": lambda data: data[:90] + bytes([data[90] ^ 1]) + data[91:],
    "cut": lambda data: data[: len(data) // 2],
    "empty": lambda data: b"",
}


@pytest.fixture(params=["folder", pytest.param("bucket", marks=pytest.mark.programs)])
def remote(request):
    """Git checks its own objects, so a repository's files do not rot in these ways."""
    return request.getfixturevalue(request.param)


def damage(remote, key, how):
    if how == "missing":
        remote.delete(key)
    else:
        remote.write(key, DAMAGE[how](remote.read(key)))


def holding(remote, case):
    mark = f'"case_id":"{case}"'.encode()
    return next(key for key in remote.files("log") if mark in remote.read(key))


def assert_pulls(remote, book, expected):
    book.pull(remote.address)
    assert book.verify().ok
    assert cases(book) == list(expected)


@pytest.mark.slow
@pytest.mark.parametrize("how", [*DAMAGE, "missing"])
@pytest.mark.parametrize("packed", ["here", "there"])
def test_a_segment_is_mended_from_a_copy_packed_otherwise(remote, store, another, how, packed):
    append_apart(store, *"abc")
    good, packer = another("store"), another("packer")
    good.push(remote.address)
    if packed == "here":
        good.pack(compress=True)
    else:
        packer.pull(remote.address)
        packer.push(remote.address, pack=True)
    damage(remote, holding(remote, "b") if packed == "here" else remote.files("log")[0], how)
    if how != "missing":
        with pytest.raises(StoreError, match=f"ledger push {remote.address} --mend"):
            another("new").pull(remote.address)
    assert good.push(remote.address, mend=True).lost == 0
    assert_pulls(remote, another("new"), "abc")
    again = good.push(remote.address, mend=True)
    assert (again.mended, again.files) == (0, 0)


@pytest.mark.parametrize("how", ["flipped", "missing"])
@pytest.mark.parametrize("case", "bc")
def test_a_loss_is_recorded_only_for_a_reason(remote, store, another, how, case):
    append_apart(store, *"abc")
    another("store").push(remote.address)
    damage(remote, holding(remote, case), how)
    files, empty = remote.files("log"), another("empty")
    # In a folder, nothing shows that the newest segment was ever there.
    if (how, case) != ("missing", "c") or remote.address.startswith("s3"):
        with pytest.raises(StoreError, match=r"no good copy.*--reason"):
            empty.push(remote.address, mend=True)
        assert remote.files("log") == files
        assert empty.push(remote.address, mend=True, reason="the disk failed").lost == 1
    assert_pulls(remote, another("new"), "abc".replace(case, ""))


def test_the_intact_batches_of_a_lost_segment_are_kept(remote, store, another):
    append_apart(store, *"abc")
    another("store").pack()
    another("store").push(remote.address)
    damage(remote, remote.files("log")[0], "flipped")
    another("empty").push(remote.address, mend=True, reason="the disk failed")
    assert_pulls(remote, another("new"), "bc")


@pytest.mark.parametrize("how", ["flipped", "missing"])
def test_a_blob_is_restored_or_redacted(remote, book, another, how):
    blob = book.add("blob", text="x" * 100)
    book.push(remote.address)
    (key,) = remote.files("objects")
    damage(remote, key, how)
    with pytest.raises(StoreError, match="--mend"):
        another("new").pull(remote.address)
    assert book.push(remote.address, mend=True).mended == 1
    assert remote.read(key) == b"x" * 100
    damage(remote, key, how)
    assert another("empty").push(remote.address, mend=True, reason="gone").lost == 1
    assert_pulls(remote, new := another("new"), "")
    assert new.retractions(blob)[0]["reason"] == "gone"


@pytest.mark.programs
@pytest.mark.parametrize("how", ["flipped", "missing"])
def test_an_index_is_written_again_from_the_bucket_itself(bucket, store, another, how):
    append_apart(store, *"abc")
    another("store").push(bucket.address)
    for key in bucket.files(".index"):
        damage(bucket, key, "cut" if how == "flipped" else how)
    with pytest.raises(StoreError, match="--mend"):
        another("new").pull(bucket.address)
    assert another("empty").push(bucket.address, mend=True).mended
    assert_pulls(bucket, another("new"), "abc")


@pytest.mark.slow
def test_mending_a_sound_repository_is_a_push(repository, store, another):
    append_apart(store, *"ab")
    done = another("store").push(repository.address, mend=True)
    assert (done.batches, done.mended) == (2, 0)


def test_a_reason_needs_mend(book, folder):
    with pytest.raises(InputError, match="goes with --mend"):
        book.push(folder.address, reason="why")


@pytest.mark.parametrize("settings", [b"", b"\0" * 40, b"# An evidence-l"])
def test_a_pull_mends_a_cache_that_was_restored_in_part(folder, store, another, cli, settings):
    append_apart(store, *"ab")
    with Ledger.open(store) as book:
        book.add("blob", text="x" * 100)
        book.push(folder.address)
    another("remote").pack(compress=True)
    (store / "ledger.toml").write_bytes(settings)
    for path in (*segments(store)[:2], *store.glob("objects/*/*")):
        path.write_bytes(path.read_bytes()[:50])
    assert "empty or cut short" in cli("rates", code=2).err
    assert "has default settings now" in cli("pull", folder.address).err
    assert_pulls(folder, another("store"), "ab")
