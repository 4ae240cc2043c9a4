"""The values of secret environment variables reach no file of the store."""

import json
import subprocess
import sys

import pytest

from ledger.process import workers
from tests.stores import column, count, trial, write_lines

SECRET = 'c0rrect<h"orse>battery'


@pytest.fixture
def secret(monkeypatch):
    monkeypatch.setenv("SHOP_DB_PASSWORD", SECRET)


def stored_bytes(store):
    files = [*(store / "log").iterdir(), *(store / "objects").glob("*/*")]
    return b"".join(path.read_bytes() for path in files)


def test_append_masks_before_it_cuts(book, secret, store):
    book.append(trial(message="x" * 985 + SECRET, labels={"url": f"db?{SECRET}"}))
    assert b"c0rrect" not in stored_bytes(store)
    assert column(book, "SELECT labels['url'] FROM trials") == ["db?[redacted]"]


def test_a_kept_file_is_masked_and_its_trials_count_once(
    book, secret, store, tmp_path, monkeypatch
):
    row = {"case_id": "a", "outcome": "failed", "message": f"no {SECRET}"}
    (path := tmp_path / "a.jsonl").write_text(json.dumps(row))
    book.import_files([path], keep=True, fields={"labels": {"note": SECRET}})
    assert b"c0rrect" not in stored_bytes(store)
    assert stored_bytes(store).count(b"no [redacted]") == 2
    monkeypatch.delenv("SHOP_DB_PASSWORD")
    assert book.import_files([path], fields={"labels": {"note": SECRET}}).duplicates == 1
    assert count(book) == 1


def test_a_key_does_not_depend_on_the_environment(book, secret, monkeypatch, caplog):
    first = book.append(trial(f"login[{SECRET}]", run_id="1", repetition=1))
    assert "SHOP_DB_PASSWORD is in a field that is never masked" in caplog.text
    monkeypatch.delenv("SHOP_DB_PASSWORD")
    assert book.append(trial(f"login[{SECRET}]", run_id="1", repetition=1)) == first


def test_a_secret_that_is_set_between_appends_is_seen(book, store, monkeypatch, caplog):
    book.append(trial())
    monkeypatch.setenv("SHOP_TOKEN", "t0ken-number-1")
    book.append(trial("login[t0ken-number-1]"))
    assert "SHOP_TOKEN is in a field that is never masked" in caplog.text
    monkeypatch.setenv("SHOP_TOKEN", "t0ken-number-2")
    book.append(trial(message="refused t0ken-number-2"))
    assert b"number-2" not in stored_bytes(store)


@pytest.mark.parametrize(
    ("name", "value", "is_masked"),
    [
        ("NPM_TOKEN", "a1b2c3d4", True),
        ("AWS_SECRET_ACCESS_KEY", "/Jalr/K7MDENG/bPxRfi", True),
        ("PGPASSWORD", "correct-horse", True),
        ("PGPASSWORD", "postgres", False),
        ("NPM_TOKEN", "a1b2", False),
        ("TOKEN_FILE", "a1b2c3d4", False),
        ("TOKENIZERS_CACHE", "a1b2c3d4", False),
        ("SIGNING_KEY", "/etc/keys/shop.pem", False),
    ],
)
def test_which_variables_are_secret(book, store, monkeypatch, name, value, is_masked):
    monkeypatch.setenv(name, value)
    book.append(trial(message=f"got {value}"))
    assert (b"got [redacted]" in stored_bytes(store)) == is_masked


@pytest.mark.slow
def test_exec_masks_output(cli, secret, store):
    script = "import os; exit('no ' + os.environ['SHOP_DB_PASSWORD'])"
    cli("exec", "--case", "a", "--", sys.executable, "-c", script, code=1)
    assert b"no [redacted]" in stored_bytes(store)


@pytest.mark.slow
def test_workers_mask(book, secret, store, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "is_worth_spreading", lambda size: True)
    write_lines(tmp_path / "a.jsonl", {"case_id": "a", "outcome": "failed", "message": SECRET})
    monkeypatch.setattr("ledger.ingest.rows.is_worth_spreading", lambda size: True)
    book.import_files([tmp_path / "a.jsonl"])
    assert column(book, "SELECT message FROM trials") == ["[redacted]"]


@pytest.mark.slow
def test_the_plugin_masks(secret, store, tmp_path):
    test = "import os\ndef test_a():\n    raise OSError('no ' + os.environ['SHOP_DB_PASSWORD'])\n"
    (tmp_path / "test_a.py").write_text(test)
    subprocess.run([sys.executable, "-m", "pytest", "--ledger"], capture_output=True, check=False)
    assert b"no [redacted]" in stored_bytes(store)
