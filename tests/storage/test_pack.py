import os
import shutil
from pathlib import Path

import pytest

from ledger import Ledger, StoreError
from ledger.storage import catalog, pack
from ledger.storage.store import Store
from tests.stores import column, count, kept_files, problem_kinds, segments, trial


@pytest.fixture
def ids(book):
    return sorted(book.append(trial(f"case-{n}")) for n in range(6))


def stored_ids(store):
    shutil.rmtree(store / ".cache", ignore_errors=True)
    with Ledger.open(store) as book:
        assert book.verify().ok
        return column(book, "SELECT id FROM trials ORDER BY id")


@pytest.mark.parametrize(("compress", "suffix"), [(False, ".jsonl"), (True, ".zst")])
def test_pack_changes_no_id_and_no_head(book, store, ids, compress, suffix):
    heads = book.verify().heads
    done = book.pack(compress=compress)
    assert (done.files_before, done.files_after) == (6, 1)
    assert segments(store)[0].suffix == suffix
    assert (stored_ids(store), book.verify().heads) == (ids, heads)


@pytest.mark.parametrize("compress", [False, True])
def test_packing_again_changes_nothing(book, store, ids, compress):
    book.pack(compress=compress)
    before = kept_files(store)
    book.pack(compress=compress)
    book.pack()
    assert kept_files(store) == before


def test_compressing_one_segment_keeps_its_name(book, store, ids):
    book.pack()
    (plain,) = segments(store)
    done = book.pack(compress=True)
    assert [path.name for path in segments(store)] == [plain.name + ".zst"]
    assert done.bytes_after < done.bytes_before


def test_a_writer_joins_only_its_own_segments_when_it_closes(book, store, ids):
    with Ledger.open(store) as other:
        theirs = other.append(trial())
    book.close()
    assert len(segments(store)) == 2
    assert stored_ids(store) == sorted([*ids, theirs])


def test_a_deletion_that_fails_is_left_for_later(book, store, ids, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    with monkeypatch.context() as windows:
        windows.setattr(Path, "unlink", refuse)
        assert book.pack().files_after == 7
    assert stored_ids(store) == ids
    assert book.pack().files_after == 1
    assert stored_ids(store) == ids


def test_two_packers_with_one_plan_do_not_delete_each_others_work(store, ids):
    packer = Store(store)
    sources = packer.snapshot().segments
    before = kept_files(store)
    pack.pack_segments(packer.layout, sources)
    for path, data in before.items():
        path.write_bytes(data)
    pack.pack_segments(packer.layout, sources[::-1])
    pack.pack_segments(packer.layout, packer.snapshot().segments + sources)
    assert stored_ids(store) == ids


def test_a_full_group_is_never_made_by_splitting_a_segment(book, store, monkeypatch):
    for _ in range(4):
        with Ledger.open(store) as writer:
            for _ in range(4):
                writer.append(trial())
    before = [path.read_bytes() for path in segments(store)]
    monkeypatch.setattr(pack, "MAX_SEGMENT_BYTES", int(2.5 * len(before[0])))
    assert book.pack().files_after == 2
    after = [path.read_bytes() for path in segments(store)]
    assert all(any(source in joined for joined in after) for source in before)


def test_a_listing_that_a_packer_overtakes_is_taken_again(store, ids, monkeypatch):
    """The listing passes the joined file's place too early, and the sources' too late."""
    real_listdir = os.listdir

    def overtaken(path):
        monkeypatch.setattr(catalog.os, "listdir", real_listdir)
        Store(store).pack(compress=False)
        return []

    reader = Store(store)
    monkeypatch.setattr(catalog.os, "listdir", overtaken)
    assert len(reader.snapshot().history.batches) == len(ids)


def test_a_listing_that_misses_a_parent_is_taken_again(store, ids, monkeypatch):
    listings = iter(
        [[each.name for each in Store(store).snapshot().segments if each.batches[0].parents]]
    )
    real_listdir = os.listdir
    monkeypatch.setattr(
        catalog.os, "listdir", lambda path: next(listings, None) or real_listdir(path)
    )
    assert not Store(store).snapshot().history.absent


def test_pack_refuses_to_launder_a_changed_segment(book, store, ids):
    path = segments(store)[0]
    path.write_bytes(path.read_bytes().replace(b"passed", b"failed"))
    before = kept_files(store)
    with pytest.raises(StoreError, match=path.name):
        book.pack()
    assert kept_files(store) == before


def test_a_chain_counts_only_once_its_last_batch_lands(book, store, monkeypatch):
    monkeypatch.setattr("ledger.storage.store.PIECE_BYTES", 1000)
    book.extend(trial(f"case-{n}") for n in range(20))
    chain = segments(store)
    assert len(chain) > 2
    assert count(book) == 20
    (last,) = (path for path in chain if b'"more":true' not in path.read_bytes())
    last.unlink()
    assert (count(book), problem_kinds(book)) == (0, [])
    book.append(trial())
    book.pack()
    assert (count(book), problem_kinds(book)) == (1, [])
