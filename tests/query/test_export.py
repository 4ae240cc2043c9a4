import csv
import os
from pathlib import Path

import duckdb
import pytest

from ledger import Ledger
from tests.commands import run_in_process
from tests.stores import built_once, column, trial

AWKWARD = ["=cmd()", "'=quoted", 'a|b,"c"', "<script>", "naïve 😀"]


@built_once
def every_field(book):
    Path("log.txt").write_text("output")
    words = ("add", "fixture", "log.txt", "--store", book.path, "--format", "json")
    fixture = run_in_process(*words).json["id"]
    (blob,) = (path.name for path in (book.path / "objects").glob("*/*"))
    full = trial(
        "full",
        "failed",
        model="m",
        params={"arm": "-a"},
        fixture=fixture,
        artifacts={"log": blob},
        run_id="007",
        attempt=1,
        retry=2,
        cached=True,
        started_at="2026-03-01T12:00:00.5Z",
        duration_s=1e-7,
        scores={"quality": -0.1},
        counts={"tp": 3},
        violations=["unsafe-write", "a,b"],
        message='two\nlines, "quoted"\t\\',
    )
    ids = book.extend([full, *(trial(name, started_at="2026-04-02T00:00:00Z") for name in AWKWARD)])
    book.retract(book.append(trial("retracted")), reason="wrong")
    return sorted(ids)


@pytest.fixture
def ids(book):
    return every_field(book)


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_an_export_imports_back_with_the_same_ids(ids, cli, name):
    assert cli("export", "--output", name, "--format", "json").json["trials"] == len(ids)
    assert cli("import", name, "--format", "json").json["duplicates"] == len(ids)
    assert "left 2 cited records and blobs behind" in cli("import", name, "--store", "new").err
    with Ledger.open("new") as other:
        assert column(other, "SELECT id FROM trials ORDER BY id") == ids
        assert other.verify().ok


def test_plain_duckdb_and_pandas_read_each_form(ids, book, tmp_path):
    import pandas as pd

    for name in ("parts", "out.jsonl", "out.csv"):
        book.export(name)
    months = sorted(path.name for path in (tmp_path / "parts").iterdir())
    assert months == ["month=2026-03", "month=2026-04"]
    for source in ("parts/**/*.parquet", "out.jsonl", "out.csv"):
        assert duckdb.sql(f"SELECT id FROM '{source}' ORDER BY id").fetchall() == [*zip(ids)]
    frames = [
        pd.read_parquet("parts"),
        pd.read_json("out.jsonl", lines=True),
        pd.read_csv("out.csv"),
    ]
    assert [sorted(frame["id"]) for frame in frames] == [ids] * 3
    assert list(frames[2]["scores.quality"].dropna()) == [-0.1]


def test_a_spreadsheet_finds_no_formula(ids, book, tmp_path):
    book.export("out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        full, formula, *_ = csv.DictReader(file)
    assert (formula["case_id"], full["params.arm"]) == ("'=cmd()", "'-a")


@pytest.mark.parametrize("name", ["parts", "out.jsonl", "out.csv"])
def test_filters_choose_the_trials(ids, book, name):
    assert book.export(f"some-{name}", where={"model": "m"})["trials"] == 1
    assert book.export(f"none-{name}", case="nothing")["trials"] == 0


def test_a_folder_in_use_or_an_unknown_ending_is_refused(ids, cli, tmp_path):
    assert "not empty" in cli("export", "--output", "store", code=2).err
    assert "--as takes parquet" in cli("export", "--output", "out.xlsx", code=2).err
    assert not list(tmp_path.glob(".ledger-*"))


@pytest.mark.parametrize("target", ["store/log/out.jsonl", "store/ledger.toml", "-", "pipe"])
def test_an_export_harms_neither_the_store_nor_a_pipe(ids, book, cli, tmp_path, target):
    os.mkfifo(tmp_path / "pipe")
    cli("export", "--as", "jsonl", "--output", target, code=2)
    assert (tmp_path / "pipe").is_fifo()
    assert not (tmp_path / "-").exists()
    cli("verify")
