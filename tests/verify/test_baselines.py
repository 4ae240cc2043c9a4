"""Forge each lie that a baseline, or the edge of a shallow store, makes possible."""

import json
import shutil

import pytest

from ledger import Ledger, ShallowStoreError
from ledger.decisions.derive import derive
from ledger.decisions.rule import policy_record
from ledger.query.log import first_batch
from ledger.query.lookup import of_kind
from ledger.records.canonical import digest, record_line
from ledger.records.times import now
from ledger.rules.gate import baselines
from ledger.rules.gate.asking import gate_policy
from ledger.rules.registry import newest_rule
from ledger.storage.blobs import blob_record
from ledger.storage.shallow import Shallow, write_mark
from ledger.storage.store import Store
from ledger.verify.store import sound_heads
from tests.stores import append_raw, built_once, column, problem_kinds, segment_holding, trial

RULE, POLICY = newest_rule("gate"), gate_policy({"method": "rerun"})


def run(book, name, branch="main", outcome="passed", **fields):
    """Gives the id of its first trial."""
    fields |= {"run_id": name, "branch": branch}
    return book.extend([trial("a", outcome, **fields), trial("b", **fields)])[0]


def gate(book, name):
    return book.gate(run=name, method="rerun")


def session(book):
    return book._reader.session()


def newest_baseline(book):
    return of_kind(session(book), "baseline")[-1]


@built_once
def history(book):
    """Two runs on main, and a baseline of them."""
    oldest = run(book, "1")
    run(book, "2")
    gate(book, "2")
    return oldest


def hiding(book, *record_ids):
    """The store as one would see it who lacked the batches of these records."""
    whole = session(book)
    return whole.as_of(whole.heads, [first_batch(whole, each) for each in record_ids])


def forge_gate(book, view, name, **question):
    question = {"runs": [name], "baselines": [newest_baseline(book).id]} | question
    record = derive(view, RULE, POLICY, question, now()).record
    return append_raw(book.path, policy_record(RULE, POLICY), record)[1]


def forge_baseline(book, view, change=lambda document: None):
    earlier = newest_baseline(book)
    history = baselines.MainHistory(view, baselines.main_selection(POLICY), [earlier.id])
    record, blob = history.next_record()
    document = json.loads(blob)
    change(document)
    blob = json.dumps(document, separators=(",", ":"), sort_keys=True).encode()
    Store(book.path).blobs.put(digest(blob), [blob])
    return append_raw(book.path, blob_record([blob]), record | {"blob": digest(blob)})[1]


def beside(book, write):
    """Write a batch that can be hidden while the heads still reach the older ones."""
    other = Store(book.path)
    other.snapshot()
    record_id = write()
    other.append([{"kind": "note", "v": 1}])
    session(book)
    return record_id


def only_problem(book):
    (problem,) = book.verify().problems
    return problem


@pytest.mark.slow
def test_a_false_baseline_is_named_with_its_remedy_and_dates_what_rests_on_it(book):
    history(book)
    run(book, "3", outcome="failed")
    false = forge_baseline(book, session(book), lambda blob: blob["runs"][-1].update(troubles=[]))
    forge_baseline(book, session(book))
    run(book, "4", "pull/1")
    decision = gate(book, "4")
    problem = only_problem(book)
    assert (problem.kind, problem.record) == ("false_baseline", false)
    assert f"ledger retract {false[:12]}" in problem.message
    book.retract(false, reason="forged")
    found = book.verify()
    assert (found.ok, found.baselines, found.decisions) == (True, 2, 2)
    assert book.decision(decision.id).stale == ["it rests on 1 retracted record: forged"]
    forge_gate(book, session(book), "4", baselines=[false])
    assert f"rests on {false}, which had been retracted" in only_problem(book).message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("write", "held"),
    [
        (lambda book: run(book, "3"), "trials of main"),
        (lambda book: run(book, "9", "pull/1", "failed", part="2"), "trials of the run"),
        (lambda book: book.quarantine("a", owner="o", reason="r"), "a quarantine entry"),
        (lambda book: append_raw(book.path, RENAME)[0], "a rename"),
        (lambda book: append_raw(book.path, retraction(book))[0], "a retraction"),
    ],
)
def test_a_decision_cannot_hide_a_batch_behind_absent(book, write, held):
    history(book)
    hidden = beside(book, lambda: write(book))
    run(book, "9", "pull/1")
    forged = forge_gate(book, hiding(book, hidden), "9")
    problem = only_problem(book)
    assert (problem.kind, problem.record) == ("false_decision", forged)
    assert f"{first_batch(session(book), hidden)}, which lies below" in problem.message
    assert held in problem.message


RENAME = {"kind": "rename", "v": 1, "old": "a", "new": "c"}


def retraction(book):
    return {"kind": "retraction", "v": 1, "reason": "r", "records": column(book, "FROM trials")[:1]}


def test_a_baseline_cannot_hide_one_either(book):
    history(book)
    hidden = beside(book, lambda: run(book, "3", outcome="failed"))
    run(book, "4")
    forged = forge_baseline(book, hiding(book, hidden))
    problem = only_problem(book)
    assert (problem.kind, problem.record) == ("false_baseline", forged)
    assert "holds trials of main" in problem.message


def test_a_job_need_not_read_what_its_baseline_covers_or_other_changes_or_attempts(book):
    oldest = history(book)
    other = beside(book, lambda: run(book, "8", "pull/2"))
    earlier = beside(book, lambda: run(book, "9", "pull/1"))
    run(book, "9", "pull/1", attempt=2)
    decision = forge_gate(book, hiding(book, oldest, other, earlier), "9")
    assert problem_kinds(book) == []
    cited = column(book, f"SELECT record_id FROM citations WHERE decision_id = '{decision}'")
    read = column(book, "SELECT id FROM trials WHERE branch = 'main' OR attempt = 2")
    assert sorted(cited) == sorted([*read, newest_baseline(book).id])
    assert not book.decision(decision).stale
    book.retract(oldest, reason="an outage")
    assert book.decision(decision).stale == ["it rests on 1 retracted record: an outage"]


def test_a_baseline_that_cannot_be_read_is_no_traceback(book):
    history(book)
    true = newest_baseline(book).record
    append_raw(book.path, true | {"heads": 1}, true | {"v": 2}, true | {"selection": {"x": 1}})
    assert problem_kinds(book) == ["malformed_record", "unreplayable_baseline", "false_baseline"]


def test_a_shallow_store_checks_what_it_has_and_names_pull(book, store, cli):
    with Ledger.open(store) as other:
        oldest = run(other, "1")
    run(book, "2")
    gate(book, "2")
    segment_holding(store, oldest).unlink()
    assert "missing_batch" in problem_kinds(book)
    write_mark(book._store.layout, Shallow())
    run(book, "3", "pull/1")
    gate(book, "3")
    said = " ".join(cli("verify").out.split())
    assert "1 decision replayed" in said
    assert "cannot prove that 1 baseline would replay" in said
    assert "`ledger pull`" in said
    with pytest.raises(ShallowStoreError):
        sound_heads(book._store)
    append_raw(store, of_kind(session(book), "decision")[-1].record | {"verdict": "fail"})
    assert problem_kinds(book) == ["false_decision"]


def test_a_bundle_carries_its_baseline_and_not_the_trials_below_it(book, store, tmp_path):
    oldest = history(book)
    run(book, "3", "pull/1", "failed")
    decision = gate(book, "3")
    book.export_decision(decision.id, path := tmp_path / "bundle.jsonl")
    shutil.rmtree(store / "objects")
    found = Ledger.verify_bundle(path)
    assert (found.ok, found.decision.verdict) == (True, decision.verdict)
    assert "baselines are true" in found.unproven[-1]
    opening, rest = path.read_bytes().split(b"\n", 1)
    assert oldest.encode() not in rest
    header = json.loads(opening)["record"]
    path.write_bytes(record_line(header | {"blobs": [header["blobs"][0] + " "]}) + rest)
    assert [each.kind for each in Ledger.verify_bundle(path).problems] == ["unreplayable_decision"]
