import pytest

from ledger.errors import InputError
from ledger.records.canonical import digest
from ledger.sources import encoding
from tests.formats.opening import sources, trials_in, values, write

TEXT = "case_id,outcome\ncrème brûlée,passed\nGröße – 5 €,failed\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "codec",
    ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be", "cp1252"],
)
def test_saved_any_way_a_file_has_the_same_text_and_digest(tmp_path, codec, line_end):
    path = write(tmp_path / "a.csv", TEXT.replace("\n", line_end).encode(codec))
    (source,) = sources(tmp_path, path)
    assert source.path.read_text("utf-8") == TEXT
    assert source.digest == digest(TEXT.encode())


@pytest.mark.parametrize("size", range(1, 8))
def test_clean_text_is_not_copied_wherever_chunks_end(tmp_path, monkeypatch, size):
    monkeypatch.setattr(encoding, "_CHUNK_BYTES", size)
    path = write(tmp_path / "a.csv", TEXT.replace("\n", "\r\n"))
    (source,) = sources(tmp_path, path)
    assert (source.path, source.digest) == (path, digest(TEXT.encode()))


def report(declared, name):
    declaration = f'<?xml version="1.0" encoding="{declared}"?>'
    return f'{declaration}\n<testsuite><testcase name="{name}"/>\n<out>@</out></testsuite>'


@pytest.mark.parametrize(
    ("declared", "codec"),
    [("windows-1251", "cp1251"), ("UTF-8", "utf-16"), ("ISO-8859-1", "utf-8"), ("UTF-16", "utf-8")],
)
def test_a_declaration_counts_unless_the_bytes_outrank_it(tmp_path, declared, codec):
    trials = trials_in(tmp_path, report(declared, "щи").encode(codec))
    assert values(trials, "case_id") == ["щи"]


def test_stray_bytes_do_not_garble_the_rest(tmp_path, caplog):
    content = report("UTF-8", "crème").encode().replace(b"@", b"\xff \xe9 \xe2\x82 " * 5)
    assert values(trials_in(tmp_path, content), "case_id") == ["crème"]
    assert "line 3: bytes that are not UTF-8" in caplog.text


@pytest.mark.parametrize(
    ("codec", "name"),
    [
        ("cp1252", "déjà vu"),
        ("cp932", "パスワードを変更したあとで、もう一度ログインできることを確認します"),
    ],
)
def test_an_assumed_code_page_is_named(tmp_path, caplog, codec, name):
    trials = trials_in(tmp_path, f"case_id,outcome\n{name},passed\n".encode(codec))
    assert values(trials, "case_id") == [name]
    assert f"{codec} is assumed" in caplog.text


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_half_a_character_costs_a_unicode_file_only_that(tmp_path, caplog, codec):
    content = (TEXT + "\ud800,passed\n").encode(codec, "surrogatepass")
    names = values(trials_in(tmp_path, content), "case_id")
    assert names[:2] == ["crème brûlée", "Größe – 5 €"]
    assert set(names[2]) == {"\ufffd"}
    assert "line 4: bytes that are not UTF-" in caplog.text


@pytest.mark.parametrize(
    ("codec", "last", "said"),
    [
        ("cp1252", "déjà vu", "cp1252 is assumed"),
        ("utf-16", "\ud800", "line 1002: bytes that are not UTF-16"),
    ],
)
def test_a_file_is_judged_by_more_than_its_start(tmp_path, monkeypatch, caplog, codec, last, said):
    monkeypatch.setattr(encoding, "_CHUNK_BYTES", 256)
    text = "case_id,outcome\n" + "a,passed\n" * 1000 + f"{last},passed\n"
    trials = trials_in(tmp_path, text.encode(codec, "surrogatepass"))
    assert trials[-1]["case_id"] == last.replace("\ud800", "\ufffd")
    assert said in caplog.text


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_bytes_decode_to_the_same_text(codec):
    assert encoding.decode(TEXT.replace("\n", "\r\n").encode(codec)) == TEXT


def test_a_named_encoding_is_used_and_gives_the_digest_of_utf8(book, tmp_path, caplog):
    text = "case_id,outcome\nвход,passed\n"
    path = write(tmp_path / "a.csv", text.encode("cp1251"))
    book.import_files(path, dry_run=True)
    assert "is assumed; if that is wrong, name the encoding with --encoding" in caplog.text
    caplog.clear()
    assert book.import_files(path, encoding="cp1251").sample[0]["case_id"] == "вход"
    assert not caplog.text
    assert book.import_files(write(path, text)).duplicates == 1
    book.split(write(path, text.encode("cp1251")), {"dev": 1}, encoding="cp1251")
    assert book.split_cases(book.splits()[0]["id"])[0]["case_id"] == "вход"


@pytest.mark.parametrize("name", ["klingon", "base64", "rot13", "idna", ""])
def test_an_unknown_encoding_is_refused(book, tmp_path, name):
    with pytest.raises(InputError, match=f"--encoding: '{name}' is not a text encoding"):
        book.import_files(write(tmp_path / "a.csv", TEXT), encoding=name)
