"""What replays share must be what each would have been told on its own."""

from datetime import timedelta

import pytest

from ledger.query import batchwise as module
from ledger.query.batchwise import batchwise
from ledger.query.selection import Selection
from ledger.query.session import Session
from ledger.records.times import now
from tests.stores import append_raw, merge_in, trial

QUERY = "SELECT batch, id, case_id, outcome FROM {}".format


def heads(book):
    return book._store.snapshot().history.heads


def check(then, selection, query=QUERY):
    """Gives how many rows there were."""
    rows = 0
    for uncounted, reader in ((False, then), (True, then.uncounted)):
        expected = reader.tuples(query(selection.sql(then))) if reader else []
        assert sorted(batchwise(then, selection, query, uncounted=uncounted)) == sorted(expected)
        rows += len(expected)
    return rows


def test_each_past_session_gets_its_own_runs_and_times(book, monkeypatch):
    monkeypatch.setattr(module, "_AHEAD_BYTES", 1000)
    moments, long_ago = [], now() - timedelta(days=9)
    for runs in ("1", "2", "34", "1", "5", "6"):
        book.extend(trial(f"case-{len(moments)}", run_id=run) for run in runs)
        moments.append(heads(book))
    book.extend([trial("old", run_id="6", started_at=long_ago), trial("new", run_id="6")])
    moments.append(heads(book))
    book.append(trial())
    whole = book._reader.session()
    selections = [
        Selection(where={"run_id": ["1"]}),
        Selection(where={"run_id": ["3", "6"]}, since=long_ago + timedelta(days=1)),
        Selection(batches=sorted(whole.batches)),
    ]
    counts = [
        [check(whole.as_of(moments[place]), each) for each in selections] for place in (0, 2, 6, 1)
    ]
    assert counts == [[1, 0, 1], [1, 1, 4], [2, 3, 9], [1, 0, 2]]


@pytest.mark.slow
def test_each_past_session_gets_its_own_amendments(book, store):
    def rename(old, new):
        return append_raw(store, {"kind": "rename", "v": 1, "old": old, "new": new})[0]

    def then(result):
        moments.append(heads(book))
        return result

    moments = []
    ids = [then(book.append(trial("a", run_id=run, series_identity="first"))) for run in "1234"]
    then(merge_in(store, trial("a", run_id="1", series_identity="first", duration_s=1)))
    (rival,) = then(merge_in(store, trial("a", "failed", run_id="2")))
    retracted = then(book.retract(ids[2], rival, reason="wrong"))
    renaming = then(rename("a", "b"))
    then(book.append(trial("b", run_id="5", series_identity="second")))
    then(book.retract(renaming, retracted.id, reason="wrong after all"))
    then(rename("a", "c"))
    book.append(trial())
    whole = book._reader.session()
    every = sorted(whole.batches)
    identities = "SELECT batch, series_identity FROM {}".format
    for moment in [*moments[3:], moments[7], moments[3]]:
        for past in (whole.as_of(moment), whole.as_of(moment, moments[4] + moments[6])):
            check(past, Selection(batches=every))
            check(past, Selection(where={"run_id": ["2", "4"]}, case="b"))
        check(whole.as_of(moment), Selection(batches=every), identities)
    joined = Selection(where={"run_id": ["4"], "series_identity": ["second"]})
    assert [check(whole.as_of(moments[place]), joined) for place in (7, 8)] == [0, 1]


def test_a_later_verdict_of_a_grader_is_not_seen(book, store):
    judged = book.append(trial(run_id="1"))
    before = heads(book)
    append_raw(
        store, {"kind": "grade", "v": 1, "trial": judged, "grader": "g", "outcome": "failed"}
    )
    after = heads(book)
    book.append(trial())
    whole, selection = book._reader.session(), Selection(where={"run_id": ["1"]}, grader="g")
    assert [check(whole.as_of(each), selection) for each in (before, after)] == [0, 1]


@pytest.mark.slow
def test_more_gates_take_no_more_queries_in_a_store_with_amendments(book, store, monkeypatch):
    def gate(run):
        ids = book.extend(trial(case, run_id=str(run), branch="pull/1") for case in "bc")
        book.gate(run=str(run), method="rerun", since="90d")
        return ids

    def queries_of_verify():
        asked, execute = [], Session._execute
        with monkeypatch.context() as patched:
            patched.setattr("os.cpu_count", lambda: 1)
            patched.setattr(Session, "_execute", lambda *given: asked.append(1) or execute(*given))
            assert book.verify().ok
        return len(asked)

    wrong, _ = book.extend(trial(case, run_id="0", branch="main") for case in "ac")
    merge_in(store, trial("c", run_id="0", branch="main", duration_s=1))
    book.rename("a", "b")
    book.retract(wrong, reason="wrong")
    book.quarantine("c", owner="payments", reason="races")
    book.gate(run="0", method="rerun")
    for run in range(1, 3):
        gate(run)
    few = queries_of_verify()
    for run in range(3, 7):
        gate(run)
    assert queries_of_verify() == few
