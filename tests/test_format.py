"""The format is what its page says, and a store that was once written stays readable."""

import json
import shutil

import pytest

from ledger import Ledger
from ledger.records.canonical import record_id
from tests import independent_verifier
from tests.stores import column, merge_in, segments, trial
from tests.support import ROOT

FORMAT_1 = ROOT / "fixtures" / "format-1"
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_text("utf-8"))


@pytest.fixture
def old(store):
    with Ledger.open(shutil.copytree(FORMAT_1 / "store", store)) as book:
        yield book


def heads_and_trials(book):
    found = book.verify()
    assert found.problems == []
    return found.heads, column(book, "SELECT id FROM trials ORDER BY id")


def test_a_store_of_format_1_opens_whole(old, tmp_path):
    assert heads_and_trials(old) == (EXPECTED["heads"], EXPECTED["trials"])
    kinds = old.sql("SELECT kind, count(*) FROM records GROUP BY kind").fetchall()
    assert dict(kinds) == EXPECTED["kinds"]
    old.restore(old.log(kind="fixture")[0]["id"], tmp_path / "restored")
    assert (tmp_path / "restored" / "run.sh").read_bytes() == b"#!/bin/sh\r\nexit 0\n"


def test_the_same_input_still_gives_the_same_trials(old, tmp_path):
    done = old.import_files(shutil.copytree(FORMAT_1 / "inputs", tmp_path / "inputs"))
    assert (done.appended, done.duplicates) == (0, EXPECTED["imported"])
    assert set(map(record_id, done.sample)) <= set(EXPECTED["trials"])


def test_a_verifier_written_from_the_page_agrees(old, store):
    assert independent_verifier.verify(store) == heads_and_trials(old)
    old.extend([trial(scores={"\U0001f600": 1e21, "\uff5e": 1e-7}), trial(run_id="x", retry=0)])
    merge_in(store, trial(run_id="x", retry=0, attempt=1))
    old.retract(EXPECTED["trials"][0], reason="outage")
    old.pack()
    assert independent_verifier.verify(store) == heads_and_trials(old)


@pytest.mark.parametrize("damage", ["line", "blob", "conflict"])
def test_both_verifiers_object_to_the_same_damage(old, store, damage):
    if damage == "line":
        path = next(each for each in segments(store) if each.suffix == ".jsonl")
        path.write_bytes(path.read_bytes().split(b"\n", 1)[1])
    elif damage == "blob":
        next(store.glob("objects/*/*")).unlink()
    else:
        for outcome in ("passed", "failed"):
            merge_in(store, trial(outcome=outcome, retry=0))
    assert not old.verify().ok
    with pytest.raises(AssertionError):
        independent_verifier.verify(store)
