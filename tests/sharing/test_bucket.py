"""What only a bucket has: an index, and a server that can refuse."""

import sys

import orjson
import pytest

from ledger import StoreError
from ledger.records.canonical import digest
from ledger.sharing import bucket as buckets
from ledger.sharing import bucket_index
from ledger.sharing.cloud import Objects
from tests.sharing.remotes import append_apart, cases
from tests.sharing.test_interruptions import dying_at
from tests.stores import trial

pytestmark = pytest.mark.programs


def test_the_index_stays_a_few_files(book, another, bucket, monkeypatch):
    monkeypatch.setattr(bucket_index, "_MOST_FILES", 2)
    for n in range(9):
        another(f"job-{n}").append(trial(str(n)))
        another(f"job-{n}").push(bucket.address)
    assert len(bucket.files(".index")) <= 4
    book.pull(bucket.address)
    assert cases(book) == list("012345678")


def test_a_push_reads_no_segment_and_resends_none(book, store, another, bucket, monkeypatch):
    another("earlier").append(trial())
    another("earlier").push(bucket.address)
    append_apart(store, "a", "b", "c")
    with dying_at(3, Objects, "put"):
        book.push(bucket.address)
    touched = []
    for name in ("put", "read"):
        method = getattr(Objects, name)
        monkeypatch.setattr(
            Objects, name, lambda s, key, *rest, m=method: touched.append(key) or m(s, key, *rest)
        )
    assert book.push(bucket.address).batches == 3
    assert len([key for key in touched if key.startswith("log/")]) == 1


def test_a_large_blob_and_many_small_ones(book, another, bucket, monkeypatch):
    monkeypatch.setattr(buckets, "MAX_SEGMENT_BYTES", 2**20)
    monkeypatch.setattr(buckets, "_MOST_ASKED", 1)
    book.add("blob", text=bytes(range(256)) * 50_000)
    book.add("blob", text=b"")
    assert (book.push(bucket.address).files, book.push(bucket.address).files) == (4, 0)
    another("new").pull(bucket.address)
    assert another("new").verify() == book.verify()


def listing(name, batches=(("0" * 64, [], "2026", False, 0, 1),)):
    return {"v": 1, "segments": [[name, batches, [], []]]}


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"v": 2}, "newer format"),
        ([], "is damaged"),
        (listing("../../ledger.toml"), "is damaged"),
        (listing("0" * 64 + ".jsonl", []), "is damaged"),
        (listing("0" * 64 + ".jsonl", [[1, 2]]), "is damaged"),
        (listing("0" * 64 + ".jsonl"), "is missing"),
    ],
)
def test_a_bad_index_is_refused(book, bucket, document, cause):
    book.push(bucket.address)
    body = orjson.dumps(document)
    bucket.write(f".index/{digest(body)}", body)
    with pytest.raises(StoreError, match=cause):
        book.pull(bucket.address)


def test_an_index_cannot_erase_a_blob_without_a_record(book, bucket):
    blob = book.add("blob", text="a log")
    book.push(bucket.address)
    for key in bucket.files(".index"):
        document = orjson.loads(bucket.read(key))
        for segment in document["segments"]:
            segment[2] = [blob]
        bucket.delete(key)
        bucket.write(f".index/{digest(orjson.dumps(document))}", orjson.dumps(document))
    assert book.pull(bucket.address).erased == 0
    assert book.verify().ok


def test_a_bucket_that_another_tool_filled_is_not_taken_for_empty(cli, bucket):
    bucket.write("ledger.toml", b"format = 1\n")
    bucket.write(f"log/{'0' * 64}.jsonl", b"copied")
    assert "has no index" in cli("pull", bucket.address, code=2).err


def test_refusals_are_put_into_words(cli, book, bucket, monkeypatch):
    assert "NoSuchBucket" in cli("pull", "s3://absent/ledger", code=2).err
    assert "expected s3://BUCKET/PREFIX" in cli("push", "s3://", code=2).err
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    error = cli("push", bucket.address, code=2).err
    assert "SignatureDoesNotMatch" in error
    assert (error.count("\n"), "not-the-secret" in error) == (1, False)
    monkeypatch.setitem(sys.modules, "obstore.store", None)
    assert "evidence-ledger[s3]" in cli("push", bucket.address, code=2).err
