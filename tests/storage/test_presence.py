import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger import ConflictError, Ledger
from ledger.records.canonical import record_line
from ledger.storage import presence
from ledger.storage.store import Store
from tests.stores import count, merge_in, trial, write_lines


def was_queried(store):
    return any(store.glob(".cache/rows-*"))


def import_run(store, path, run, outcome="passed"):
    write_lines(path, {"case_id": "a", "outcome": outcome, "run_id": run, "repetition": 1})
    with Ledger.open(store, create=True) as book:
        return book.import_files(path)


def test_a_new_file_of_a_new_run_needs_no_query_and_a_known_run_gets_one(store, tmp_path):
    path = tmp_path / "results.jsonl"
    assert [import_run(store, path, run).appended for run in ("1", "2", "11")] == [1, 1, 1]
    assert not was_queried(store)
    with pytest.raises(ConflictError):
        import_run(store, path, "2", "failed")
    assert was_queried(store)
    assert import_run(store, path, "1").duplicates == 1


def test_numbered_trials_of_a_new_run_need_no_query(book, store):
    for run in ("1", "2"):
        book.extend([trial(run_id=run, retry=0), trial(run_id=run, retry=1)])
    assert not was_queried(store)
    assert count(book) == 4


def test_a_run_is_known_however_it_came_and_whatever_became_of_the_cache(book, store):
    def held():
        return [run for run in "abc" if Store(store).may_hold("run_id", [run])]

    book.append(trial(run_id="a"))
    assert held() == ["a"]
    merge_in(store, trial(run_id="b"))
    book.pack(compress=True)
    assert held() == ["a", "b"]
    file = store / ".cache" / "presence-1"
    file.write_bytes(file.read_bytes()[:-3])
    assert held() == ["a", "b"]


def test_each_segment_is_read_once(book, store, monkeypatch):
    book.append(trial(run_id="a"))
    assert Store(store).may_hold("run_id", ["a"])
    book.append(trial(run_id="b"))
    read, real = [], presence.read_checked
    monkeypatch.setattr(presence, "read_checked", lambda path: read.append(path) or real(path))
    assert all(Store(store).may_hold("run_id", [run]) for run in "ab")
    assert len(read) == 1


@given(
    st.text(st.sampled_from('a"\\\n\0é😀:,{ '), min_size=1), st.sampled_from(["run_id", "digest"])
)
def test_any_stored_value_is_found(value, field):
    stored = record_line({"kind": "x", "message": 'run_id":"digest":"', field: value})
    asked = presence.encode_prepared([{field: "other"}, {field: value}])
    assert presence._hashes(stored) & presence._hashes(asked)
