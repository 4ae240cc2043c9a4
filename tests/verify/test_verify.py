import json
import os

import pytest

from ledger import Ledger, StoreError
from ledger.process import workers as parallel
from ledger.records.batch import batch_record
from ledger.records.canonical import digest, frame, record_line
from tests.stores import append_raw, count, problem_kinds, segment_holding, segments, trial


@pytest.fixture
def ids(book):
    """Three batches in a row; the first has two trials."""
    return [*book.extend([trial("a"), trial("b", "failed")]), *map(book.append, [trial(), trial()])]


def batch_id(path):
    return json.loads(path.read_bytes().splitlines()[-1])["id"]


def write_segment(store, *bodies):
    lines = b"".join(map(frame, bodies))
    batch = batch_record(len(bodies), digest(lines), [], "2026-01-01T00:00:00.000000Z", more=False)
    data = lines + record_line(batch)
    (store / "log" / f"{digest(data)}.jsonl").write_bytes(data)


@pytest.fixture(params=["line by line", "in blocks"])
def _either_way(request, monkeypatch):
    if request.param == "in blocks":
        monkeypatch.setattr("ledger.verify.segments._BLOCK_BYTES", 1)


@pytest.mark.usefixtures("_either_way")
def test_every_changed_byte_is_located(book, store, ids):
    path = segment_holding(store, ids[0])
    sound = path.read_bytes()
    line_ids = [json.loads(line)["id"] for line in sound.splitlines()]
    for offset in range(len(sound)):
        path.write_bytes(sound[:offset] + bytes([sound[offset] ^ 1]) + sound[offset + 1 :])
        first = book.verify().problems[0]
        line = sound.count(b"\n", 0, offset)
        assert (first.file, first.line) == (f"log/{path.name}", line + 1)
        assert line_ids[line] in f"{first.record} {first.message}"


def test_every_cut_is_noticed(book, store, ids):
    path = segment_holding(store, ids[0])
    sound = path.read_bytes()
    for length in range(len(sound)):
        path.write_bytes(sound[:length])
        first = book.verify().problems[0]
        assert (first.kind, first.file) == ("cut_segment", f"log/{path.name}")


@pytest.mark.parametrize("renamed", [False, True])
def test_a_removed_line_names_its_batch(book, store, ids, renamed):
    path = segment_holding(store, ids[0])
    batch, (first, _, last) = batch_id(path), path.read_bytes().splitlines(keepends=True)
    path.write_bytes(first + last)
    if renamed:
        path = path.rename(path.with_name(f"{digest(first + last)}.jsonl"))
    (problem,) = book.verify().problems
    assert (problem.kind, problem.file, problem.record) == (
        "changed_batch",
        f"log/{path.name}",
        batch,
    )
    with pytest.raises(StoreError, match=path.name):
        book.rates()


def test_a_removed_segment_is_named_by_the_batch_that_follows(book, store, ids):
    path = segment_holding(store, ids[2])
    batch = batch_id(path)
    path.unlink()
    (problem,) = book.verify().problems
    assert (problem.kind, problem.record) == ("missing_batch", batch)
    assert problem.file == f"log/{segment_holding(store, ids[3]).name}"


def test_only_a_pinned_head_catches_a_dropped_newest_batch(store, ids, cli):
    (head,) = cli("verify", "--format", "json").json["heads"]
    cli("verify", "--head", head[:12])
    segment_holding(store, ids[3]).unlink()
    cli("verify")
    assert head in cli("verify", "--head", head, code=1).out


def test_an_older_head_stays_good(book, ids):
    (head,) = book.verify().heads
    book.append(trial())
    book.pack(compress=True)
    assert book.verify(head=head).ok


def test_a_query_notices_an_edit_that_keeps_size_and_time(book, store, ids, cli):
    assert cli("rates", "--format", "json").json
    path = segment_holding(store, ids[1])
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"failed", b"passed"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    refusal = cli("rates", code=2)
    assert path.name in refusal.err
    assert refusal.out == ""
    assert ids[1] in cli("verify", code=1).out
    assert "was changed" in cli("append", "--case", "c", "--outcome", "passed").err


def test_a_damaged_compressed_segment(book, store, ids):
    book.pack(compress=True)
    (path,) = segments(store)
    sound = path.read_bytes()
    for damaged in (sound[:-5], sound[:100] + b"\0\0\0" + sound[103:], b""):
        path.write_bytes(damaged)
        assert book.verify().problems[0].file == f"log/{path.name}"


def test_converted_line_ends_are_explained(book, store, ids):
    path = segments(store)[0]
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    (problem,) = book.verify().problems
    assert "CRLF" in problem.message


def test_a_stray_file_is_named(book, store, ids):
    (store / "log" / ".DS_Store").touch()
    (store / "log" / "copy.jsonl").touch()
    assert [(each.kind, each.file) for each in book.verify().problems] == [
        ("stray_file", "log/copy.jsonl")
    ]


def test_a_missing_or_changed_blob(book, store):
    prompt = book.add("prompt", text="Be brief.")
    blob = book.get(prompt)["text"]
    path = store / "objects" / blob[:2] / blob
    path.write_text("Be rude.")
    assert problem_kinds(book) == ["changed_blob"]
    path.unlink()
    (problem,) = book.verify().problems
    assert (problem.kind, problem.file) == ("missing_blob", f"objects/{blob[:2]}/{blob}")
    assert blob in book.get(problem.record).values()
    assert book.add("prompt", text="Be brief.") == prompt
    assert book.verify().ok


@pytest.mark.usefixtures("_either_way")
def test_a_cited_record_must_be_there(book, store):
    append_raw(
        store, {"kind": "trial", "v": 1, "case_id": "a", "outcome": "passed", "prompt": "f" * 64}
    )
    assert problem_kinds(book) == ["missing_record"]


@pytest.mark.parametrize(
    "body",
    [
        b'{"case_id":"a","kind":"trial","outcome":"failed","outcome":"passed","v":1}',
        b'{"case_id":"a","kind":"trial","outcome":"great","v":1}',
        b'{"kind":"retraction","reason":"x","records":7,"v":1}',
        b'{"kind": "note"}',
        b"[1]",
        b"{",
    ],
)
@pytest.mark.usefixtures("_either_way")
def test_right_hashes_do_not_excuse_a_malformed_record(book, store, cli, body):
    write_segment(store, body)
    assert problem_kinds(book) == ["malformed_record"]
    cli("rates", code=None)


def test_kinds_and_fields_of_a_later_release_are_kept(book, store, caplog):
    known = {"kind": "trial", "v": 1, "case_id": "a", "outcome": "passed"}
    records = [{"kind": "hologram", "v": 3, "scores": "x"}, known | {"mood": [1]}, known | {"v": 2}]
    ids = append_raw(store, *records)
    book.append(trial(labels={"kind": "batch"}))
    book.pack(compress=True)
    assert book.verify().ok
    assert list(map(book.get, ids)) == records
    assert count(book) == 2
    assert "1 record of a newer version" in caplog.text


def test_worker_processes_find_the_same(store, ids, monkeypatch):
    path = segment_holding(store, ids[1])
    path.write_bytes(path.read_bytes().replace(b"failed", b"passed"))
    alone = Ledger.open(store).verify()
    monkeypatch.setattr(parallel, "_LEAST_BYTES", 0)
    assert Ledger.open(store).verify() == alone
    assert not alone.ok
