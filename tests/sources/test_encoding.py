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
        ("cp1251", "проверка входа в систему после смены пароля и выхода из старого сеанса"),
        ("cp932", "パスワードを変更したあとで、もう一度ログインできることを確認します"),
    ],
)
def test_an_assumed_code_page_is_named(tmp_path, caplog, codec, name):
    trials = trials_in(tmp_path, f"case_id,outcome\n{name},passed\n".encode(codec))
    assert values(trials, "case_id") == [name]
    assert f"{codec} is assumed" in caplog.text


def test_an_ambiguous_code_page_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 2: .*ambiguous; save the file as UTF-8"):
        trials_in(tmp_path, b"case_id,outcome\n\xe0\xe1\xe2\xe3,passed\n")
