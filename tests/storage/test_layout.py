import pytest

from ledger import Ledger, StoreError
from tests.stores import kept_files, trial


def test_the_store_is_the_flag_then_the_variable_then_the_nearest(tmp_path, monkeypatch):
    for name in ("store", "named", "given"):
        Ledger.open(tmp_path / name, create=True)
    (below := tmp_path / "src" / "store").mkdir(parents=True)
    monkeypatch.chdir(below)
    assert Ledger.open().path == tmp_path / "store"
    monkeypatch.setenv("LEDGER_STORE", str(tmp_path / "named"))
    assert Ledger.open().path == tmp_path / "named"
    assert Ledger.open(tmp_path / "given").path == tmp_path / "given"


def test_an_absent_store_says_how_to_make_one(cli, store):
    assert "ledger init" in cli("rates", code=2).err
    assert not store.exists()


def test_init_again_changes_nothing(cli, book, store):
    book.append(trial())
    before = kept_files(store), (store / ".gitignore").read_text()
    cli("init")
    assert (kept_files(store), (store / ".gitignore").read_text()) == before


def test_a_folder_of_other_files_is_not_taken_over(store):
    store.mkdir()
    (store / "cart.js").touch()
    with pytest.raises(StoreError, match=r"cart\.js"):
        Ledger.open(store, create=True)


@pytest.mark.parametrize(
    ("settings", "said"),
    [("format = 2", "upgrade"), ("format = ", "cannot be read"), ("x = 1", "format = 1")],
)
@pytest.mark.parametrize("words", [["rates"], ["verify"], ["init"], ["import", "-"]])
def test_a_newer_or_unreadable_store_is_refused(cli, book, store, settings, said, words):
    (store / "ledger.toml").write_text(settings)
    assert said in cli(*words, code=2).err
    assert (store / "ledger.toml").read_text() == settings


@pytest.mark.parametrize("name", ["it's [here] *?", "run=1/caf\u00e9 $x"])
def test_any_folder_name_will_do(tmp_path, name):
    with Ledger.open(tmp_path / name, create=True) as book:
        book.append(trial())
        assert book.rates()[0]["passed"] == 1
        assert list((tmp_path / name / ".cache").rglob("*.parquet"))
