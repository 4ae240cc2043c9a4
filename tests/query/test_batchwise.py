import pytest

from ledger.query import batchwise as module
from ledger.query.batchwise import batchwise
from ledger.query.selection import Selection
from tests.stores import append_raw, trial

QUERY = "SELECT batch, id, case_id FROM {}".format


@pytest.mark.parametrize("is_renamed", [False, True])
def test_each_past_session_gets_its_own_answer(book, store, monkeypatch, is_renamed):
    def note_heads():
        moments.append(book._store.snapshot().history.heads)

    monkeypatch.setattr(module, "_AHEAD_BYTES", 1000)
    moments = []
    for runs in ("1", "2", "34", "1", "5", "6"):
        ids = book.extend(trial(f"case-{len(moments)}", run_id=run) for run in runs)
        note_heads()
    book.retract(ids[0], reason="wrong")
    if is_renamed:
        append_raw(store, {"kind": "rename", "v": 1, "old": "case-0", "new": "other"})
    note_heads()
    book.append(trial())
    whole = book._reader.session()
    selections = [Selection(where={"run_id": list(runs)}) for runs in ("1", "36")]
    selections.append(Selection(batches=sorted(whole.batches)))
    for heads in [moments[0], moments[2], moments[5], moments[6], moments[1]]:
        then = whole.as_of(heads)
        for selection in selections:
            expected = then.tuples(QUERY(selection.sql()))
            assert sorted(batchwise(then, selection, QUERY)) == sorted(expected)
