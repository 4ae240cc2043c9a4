"""Blobs and named texts from a program."""

import pytest

from ledger import InputError, Ledger
from ledger.query.reader import Reader
from ledger.records.canonical import digest


def saying(feedback, **more):
    return {"case_id": "a", "outcome": "failed", "artifacts": {"feedback": feedback}, **more}


def test_new_and_repeated_blobs_need_no_query(book, monkeypatch):
    with monkeypatch.context() as patched:
        patched.delattr(Reader, "session")
        blob = book.add("blob", text="one")
        assert book.add("blob", text="one") == blob
        ids = book.extend([saying(b"one"), saying(b"two"), saying(blob[:8])])
    cited = [book.get(each)["artifacts"]["feedback"] for each in ids]
    assert cited == [blob, digest(b"two"), blob]
    assert len(book.log()) == 2
    assert book.verify().ok


def test_a_blob_of_an_earlier_writer_has_one_record_even_if_that_was_killed(book):
    with Ledger.open(book.path) as earlier:
        earlier.add("blob", text="whole")
        earlier._store.blobs.put(digest(b"cut"), [b"cut"])
    book.add("blob", text="whole")
    assert book.get(book.add("blob", text="cut"))["size"] == 3
    assert len(book.log()) == 2


def test_a_blob_that_another_writer_redacted_does_not_come_back(book, caplog):
    trial = book.append(saying(b"private"))
    with Ledger.open(book.path) as other:
        other.redact(digest(b"private"), reason="it is private")
        other.pack()
    with pytest.raises(InputError, match="was redacted"):
        book.add("blob", text="private")
    assert book.extend(book.sql("FROM trials").df()) == [trial]
    book.append(saying(b"private"))
    assert "is not stored again" in caplog.text
    assert not list(book.path.glob("objects/*/*"))
    assert book.verify().ok


def test_a_refused_or_duplicate_trial_leaves_no_blob(book):
    book.append(saying(b"kept", retry=0))
    book.append(saying(b"of a duplicate", retry=0))
    with pytest.raises(InputError, match="trial 2"):
        book.extend([saying(b"of a refused append"), {"case_id": "b"}])
    assert [path.read_text() for path in book.path.glob("objects/*/*")] == ["kept"]


def test_a_prompt_of_named_texts_restores_as_a_folder(book, tmp_path):
    prompt = book.add("prompt", text={"system": "Be brief.", "judge": "Be fair."})
    assert book.add("prompt", text={"judge": "Be fair.", "system": "Be brief."}) == prompt
    book.restore(prompt, tmp_path / "texts")
    assert (tmp_path / "texts/judge").read_text() == "Be fair."


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("prompt", ["a"], "text: expected text or bytes"),
        ("prompt", {"a": 1}, "text: a: expected text or bytes"),
        ("prompt", {}, "at least one"),
        ("prompt", {"../a": "b"}, "no name that a file could have"),
        ("blob", "\ud800", "not valid Unicode"),
        ("blob", {"a": "b"}, "one text"),
    ],
)
def test_a_bad_text_is_refused_clearly(book, kind, text, cause):
    with pytest.raises(InputError, match=cause):
        book.add(kind, text=text)
