import hashlib
import os

import pytest

from ledger import InputError
from tests.stores import append_raw, kept_files, trial


def described(root):
    return {
        path.relative_to(root).as_posix(): (
            ("link", str(path.readlink()))
            if path.is_symlink()
            else path.is_dir() or (path.read_bytes(), os.access(path, os.X_OK))
        )
        for path in root.rglob("*")
    }


@pytest.fixture
def tree(tmp_path):
    root = tmp_path / "case"
    (root / "deep" / "empty").mkdir(parents=True)
    (root / "cafe\u0301 notes.txt").write_bytes(b"one\r\ntwo\xff")
    (root / "deep" / "run.sh").write_text("#!/bin/sh\n")
    (root / "deep" / "run.sh").chmod(0o755)
    (root / "nothing").touch()
    (root / "out").symlink_to("../..//elsewhere")
    return root


def test_a_folder_is_restored_byte_for_byte(book, cli, tree, tmp_path):
    fixture = cli("add", "fixture", tree).out.strip()
    cli("show", fixture[:8], "--restore", "new/copy")
    assert described(tmp_path / "new/copy") == described(tree)
    assert book.add("fixture", tmp_path / "new/copy", name="case") == fixture
    assert "exists already" in cli("show", fixture, "--restore", "new/copy", code=2).err
    assert book.verify().ok


def test_a_text_and_a_blob_are_restored_as_files(book, cli, tmp_path):
    prompt = cli("add", "prompt", "-", stdin=b"Be brief.\r\n").out.strip()
    book.restore(prompt, "prompt.txt")
    book.restore(hashlib.sha256(b"Be brief.\r\n").hexdigest(), "blob.txt")
    assert (tmp_path / "prompt.txt").read_bytes() == b"Be brief.\r\n"
    assert (tmp_path / "blob.txt").read_bytes() == b"Be brief.\r\n"


def test_adding_again_writes_nothing(book, store, tree):
    first = book.add("harness", tree)
    before = kept_files(store)
    (tree / "__pycache__").mkdir()
    assert book.add("harness", tree) == first
    assert kept_files(store) == before


@pytest.mark.slow
def test_cited_inputs_give_the_series_identity(book, tree):
    def stamped(**cited):
        record = book.get(book.append(trial(**cited)))
        return record["series_identity"], record.get("harness_version")

    cited = {kind: book.add(kind, tree) for kind in ("fixture", "prompt", "harness")}
    first = stamped(**cited)
    assert stamped(**{kind: each[:8] for kind, each in cited.items()}) == first
    (tree / "nothing").chmod(0o755)
    moved = [stamped(**cited | {kind: book.add(kind, tree)}) for kind in cited]
    assert len({first[0], *(identity for identity, _ in moved)}) == 4
    assert [version for _, version in (first, *moved)] == ["1", "1", "1", "2"]
    assert stamped(**cited, series_identity="mine")[0] == "mine"


def test_what_is_cited_must_be_there_and_of_that_kind(book):
    prompt = book.add("prompt", text="x")
    for fields in ({"fixture": prompt}, {"prompt": "0" * 64}, {"artifacts": {"log": "0" * 64}}):
        with pytest.raises(InputError, match=f"{next(iter(fields))}: .*no .* in the store"):
            book.append(trial(**fields))


def test_unreadable_input_is_named(cli, book, tmp_path):
    (tmp_path / "void").mkdir()
    assert "absent: cannot be read" in cli("add", "fixture", "absent", code=2).err
    assert "void: the folder is empty" in cli("add", "fixture", "void", code=2).err
    assert "either a path or a text" in cli("add", "fixture", code=2).err


@pytest.mark.parametrize("path", ["../escaped", "/escaped", "a/.git/config", "link/escaped", "C:x"])
def test_a_forged_path_is_not_followed(book, store, tmp_path, path):
    files = {"link": {"link": str(tmp_path)}, path: {"blob": book.add("blob", text="x")}}
    (forged,) = append_raw(store, {"kind": "fixture", "v": 1, "name": "x", "files": files})
    with pytest.raises(InputError, match="unsafe path"):
        book.restore(forged, tmp_path / "out")
    assert [each.name for each in tmp_path.iterdir()] == ["store"]
