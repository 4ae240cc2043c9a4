import json
import random
import shutil

import pytest

from ledger import Ledger
from ledger.query import tables
from tests.commands import LEDGER, run_installed
from tests.stores import count, merge_in, trial
from tests.support import in_own_mounts


@pytest.fixture
def answer(book, store):
    """Of a store with a twin and a retraction, so that every kind of cache file is in use."""
    ids = book.extend(
        trial(f"case-{n % 5}", ["passed", "failed"][n % 3 == 0], retry=n) for n in range(40)
    )
    merge_in(store, trial("case-1", retry=1, duration_s=2))
    book.retract(ids[0], reason="outage")
    assert count(book) == 39
    return book.rates()


def cache_files(store):
    return sorted(path for path in (store / ".cache").rglob("*") if path.is_file())


@pytest.mark.slow
def test_a_deleted_cache_changes_no_answer(book, store, answer):
    shutil.rmtree(store / ".cache")
    assert book.rates() == answer
    shutil.rmtree(store / ".cache")
    (store / ".cache").write_text("not even a folder")
    assert run_installed("rates", "--format", "json").json == answer


@pytest.mark.parametrize("damage", ["flip", "cut", "delete"])
@pytest.mark.slow
def test_a_damaged_cache_file_changes_no_answer(store, answer, damage):
    rng = random.Random(damage)
    sound = {path: path.read_bytes() for path in cache_files(store)}
    assert len(sound) > 2
    for victim, data in sound.items():
        for path, original in sound.items():
            path.write_bytes(original)
        at = rng.randrange(len(data))
        victim.write_bytes(
            data[:at] + (bytes([data[at] ^ 4]) + data[at + 1 :]) * (damage == "flip")
        )
        if damage == "delete":
            victim.unlink()
        with Ledger.open(store) as book:
            assert book.rates() == answer


@pytest.mark.parametrize("cached", [True, False])
@pytest.mark.slow
def test_a_read_only_store_gives_the_same_answers(store, tmp_path, answer, cached):
    if not cached:
        shutil.rmtree(store / ".cache")
    in_own_mounts(f"""
        mount --bind store store && mount -o remount,bind,ro store
        {LEDGER} rates --format json > rates.json
        {LEDGER} verify
        ! {LEDGER} append --case a --outcome passed 2> refusal
    """)
    assert json.loads((tmp_path / "rates.json").read_text()) == answer
    assert "Read-only file system" in (tmp_path / "refusal").read_text()


def test_only_new_batches_are_read_and_a_pack_costs_nothing(book, store, answer):
    before = cache_files(store)
    book.pack(compress=True)
    assert book.rates() == answer
    assert cache_files(store) == before
    book.append(trial())
    assert count(book) == 40
    assert len(cache_files(store)) == len(before) + 1


@pytest.mark.slow
def test_small_parts_are_merged_and_an_earlier_relation_still_answers(book):
    book.append(trial())
    early = book.sql("SELECT count(*) FROM trials")
    for expected in range(2, 11):
        book.append(trial())
        assert count(book) == expected
    assert len(book._reader.session().tables.parts) < 8
    assert early.fetchall() == [(1,)]


@pytest.mark.parametrize(
    "runs", [[None], ["1"], [str(n) for n in range(250)]], ids=["none", "one", "many"]
)
def test_a_twin_that_comes_after_the_cache_is_found_in_any_run(book, store, runs):
    book.extend(trial(run_id=run, retry=0) for run in runs)
    assert count(book) == len(runs)
    merge_in(store, *(trial(run_id=run, retry=0, duration_s=2) for run in runs))
    assert count(book) == len(runs)


def test_a_map_that_was_always_empty_is_read_once_a_trial_has_it(book, monkeypatch):
    monkeypatch.setattr(tables, "_MOST_BYTES_TO_LOAD", 0)
    book.append(trial(labels={"os": "linux"}))
    assert [row["params"] for row in book.rates(where={"labels.os": "linux"})] == [{}]
    book.append(trial(params={"arm": "b"}))
    assert [row["params"] for row in book.rates()] == [{}, {"arm": "b"}]
    assert count(book, "labels['os'] = 'linux' OR params['arm'] = 'b'") == 2
