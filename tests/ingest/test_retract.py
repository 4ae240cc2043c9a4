import pytest

from ledger import InputError, NotFoundError
from ledger.records import retraction
from tests.stores import column, count, kept_files, problem_kinds, trial


@pytest.mark.slow
def test_a_retraction_holds_until_it_is_retracted(book):
    target = book.append(trial())
    counts = []
    for _ in range(4):
        target = book.retract(target, reason="on second thoughts").id
        counts.append(count(book))
    assert counts == [0, 1, 0, 1]


def test_retracting_again_is_said_once_but_may_follow_an_undo(book):
    trial_id = book.append(trial())
    first = book.retract(trial_id, reason="outage")
    again = book.retract(trial_id, reason="outage")
    assert (again.id, again.retracted) == (first.id, 0)
    assert book.retractions(trial_id) == [{"id": first.id, "reason": "outage"}]
    book.retract(first.id, reason="no outage")
    assert book.retract(trial_id, reason="outage").id != first.id
    assert count(book) == 0


def test_a_whole_run_however_large(book, monkeypatch):
    monkeypatch.setattr(retraction, "_MOST_TARGETS", 2)
    book.extend(trial(run_id=run) for run in ["4"] * 5 + ["41"])
    done = book.retract(run="4", reason="the mirror was down")
    assert (done.retracted, len(done.ids)) == (5, 3)
    assert column(book, "SELECT run_id FROM trials") == ["41"]
    book.retract(*done.ids, reason="it was not")
    assert count(book) == 6


def test_a_batch_stands_for_its_trials(book):
    book.append(trial("kept"))
    book.extend([trial(), trial()])
    assert book.retract(book.log()[0]["id"], reason="wrong store").retracted == 2
    assert column(book, "SELECT case_id FROM trials") == ["kept"]


def test_bad_retractions_write_nothing(book, store):
    trial_id = book.append(trial())
    before = kept_files(store)
    with pytest.raises(InputError, match="needs a reason"):
        book.retract(trial_id, reason=" ")
    with pytest.raises(NotFoundError):
        book.retract(trial_id, "0" * 12, reason="x")
    with pytest.raises(NotFoundError):
        book.retract(run="never", reason="x")
    with pytest.raises(InputError, match="not absent"):
        book.acknowledge(trial_id, reason="x")
    assert kept_files(store) == before


def test_a_redacted_blob_is_gone_for_good(book, store, tmp_path):
    blob = book.add("blob", text="a customer's address")
    book.append(trial(artifacts={"log": blob[:10]}))
    before = kept_files(store)
    done = book.redact(blob[:10], reason="personal data")
    assert not any(b"address" in data for data in kept_files(store).values())
    assert (count(book), problem_kinds(book)) == (1, [])
    assert book.retractions(blob) == [{"id": done.id, "reason": "personal data"}]
    for attempt in (
        lambda: book.add("prompt", text="a customer's address"),
        lambda: book.retract(done.id, reason="undo"),
        lambda: book.restore(blob, tmp_path / "out"),
    ):
        with pytest.raises(InputError, match="redact"):
            attempt()
    for path, data in before.items():
        path.write_bytes(data)
    assert problem_kinds(book) == ["redacted_blob"]
    assert book.redact(blob, reason="again").id == done.id
    assert book.verify().ok
