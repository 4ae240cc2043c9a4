"""Reading stored trials under another scheme, name or subject."""

from pathlib import Path

import pytest

from ledger.errors import InputError
from tests.series.samples import FILES, JSON, LISTED, identities, trials


def sizes(book, **options):
    rows = book.rates(all_series=True, **options)
    return sorted((row["case_id"], row["graded"]) for row in rows)


@pytest.fixture
def commits(book, checkout):
    """Three trials of `cart` at each of three commits, each stamped apart."""
    made = checkout.weekly([FILES, {"harness/run.py": "2"}, {"evals/cart.txt": "2"}])
    for commit in made:
        book.extend(trials("cart", commit, "PPF", series_identity=commit[:16]))
    return made


def test_rekey_only_appends_and_going_back_is_free(cli, book, commits, store):
    before, segments = book.rates(all_series=True), {p: p.read_bytes() for p in store.glob("log/*")}
    done = cli("rekey", "--scheme", "owned", *LISTED, *JSON).json
    assert (done["keyed"], done["unkeyed"], done["appended"]) == (9, 0, 3)
    assert book.get(done["id"])["kind"] == "scheme"
    assert sizes(book, scheme="owned") == [("cart", 3), ("cart", 6)]
    (newest,) = cli("rates", "--scheme", "owned", *JSON).json
    assert newest["series_identity"] == identities(cli, *LISTED)["cart"]
    assert book.rates(all_series=True) == before
    assert all(path.read_bytes() == content for path, content in segments.items())
    assert book.rekey(scheme="owned", registry="cases.toml")["appended"] == 0
    assert book.verify().ok


def test_schemes_stand_side_by_side(book, commits):
    for scheme in ("name", "inputs"):
        book.rekey(scheme=scheme, registry="cases.toml")
    assert sizes(book, scheme="name") == [("cart", 9)]
    assert sizes(book, scheme="inputs") == [("cart", 3)] * 3
    with pytest.raises(InputError, match="ledger rekey"):
        book.rates(scheme="owned")


@pytest.mark.slow
def test_an_edited_scheme_overrules_its_earlier_self(book, commits):
    for text, series in (("", 2), ('exclude = ["evals/**"]', 1), ("", 2)):
        Path("mine.toml").write_text(f'name = "mine"\n{text}')
        book.rekey(scheme="mine.toml", registry="cases.toml")
        assert len(sizes(book, scheme="mine")) == len(sizes(book, scheme="mine.toml")) == series


@pytest.mark.slow
def test_trials_of_missing_commits_keep_their_stamps(cli, book, checkout, commits, tmp_path):
    book.extend(trials("cart", "main", "P"))
    shallow = checkout.clone(tmp_path / "shallow", "--depth=1")
    ran = cli("rekey", "--scheme", "name", *LISTED, "--repo", shallow)
    assert all(commit in ran.out for commit in [*commits[:2], "main"])
    assert "shallow clone" in ran.err
    assert "7 trials read as stamped" in cli("rates", "--scheme", "name").err
    assert len(sizes(book, scheme="name")) == 4


def test_rename_carries_history_until_it_is_retracted(cli, book):
    book.extend(trials("old", None, "PPF", series_identity="a"))
    book.extend(trials("new", None, "P", series_identity="b"))
    done = cli("rename", "old", "new", "--reason", "clearer", *JSON).json
    (row,) = book.rates(all_series=True)
    assert (row["case_id"], row["series_identity"], row["recent"]) == ("new", "b", "PPFP")
    book.extend(trials("new", None, "P", series_identity="edited"))
    assert sizes(book) == [("new", 1), ("new", 4)]
    cli("retract", done["id"], "--reason", "they differ")
    assert sizes(book) == [("new", 1), ("new", 1), ("old", 3)]


@pytest.mark.slow
def test_renames_chain_and_can_go_back(book):
    book.extend(trials("a", None, "PP"))
    for old, new in ("ab", "bc", "ca"):
        book.rename(old, new)
        assert sizes(book) == [(new, 2)]


@pytest.mark.parametrize(
    ("names", "cause"), [("bb", "two different"), ("xy", "no trial"), ("ac", "already renamed")]
)
def test_a_senseless_rename_is_refused(book, names, cause):
    book.extend(trials("a", None, "P"))
    book.rename("a", "b")
    with pytest.raises(InputError, match=cause):
        book.rename(*names)


def test_a_renamed_case_is_keyed_by_its_present_name(book, commits):
    book.extend(trials("sign-in", commits[0], "PP") + trials("login", commits[2], "P"))
    book.rename("sign-in", "login")
    assert book.rekey(registry="cases.toml")["unkeyed"] == 0
    assert sizes(book, scheme="owned", case="login") == [("login", 3)]
    found = book.backtest_recorded(registry="cases.toml", schemes=["owned"], min_trials=3)
    assert found["schemes"][0]["qualifying"] == 2


def test_pooling_is_only_on_request(cli, book):
    for version, system in (("1", "linux"), ("2", "linux"), ("2", "mac")):
        book.extend(trials("a", None, "PF", cli_version=version, params={"os": system, "t": "0"}))
    assert sizes(book) == [("a", 2)] * 3
    assert sizes(book, pool="cli_version") == [("a", 2), ("a", 4)]
    assert sizes(book, pool="cli_version", where={"cli_version": "1"}) == [("a", 2)]
    (row,) = cli("rates", "--pool", "cli_version", "--pool", "params.os", *JSON).json
    assert (row["graded"], row["cli_version"], row["params"]) == (6, None, {"t": "0"})
    assert "expected model" in cli("rates", "--pool", "case_id", code=2).err
