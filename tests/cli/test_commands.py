import csv
import io
import os
import pty
import subprocess
import sys

import pytest
from rich.cells import cell_len

from ledger.cli.main import COMMANDS
from tests.commands import LEDGER
from tests.stores import trial, write_lines

NAMES = [name for group in COMMANDS.values() for name in group]
HOSTILE = ["=cmd()", "'+1", "\x1b]0;title\x07\x1b[31m", "[bold]a|b\nc", "抹茶" * 80]


@pytest.mark.parametrize("name", NAMES)
def test_every_command_has_help_with_an_example(cli, name):
    assert name in cli("--help").out
    assert f"  ledger {name}" in cli(name, "--help").out


def test_help_imports_nothing_heavy():
    code = "import sys, ledger.cli.main, ledger.pytest_plugin; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "ledger.cli.main" in loaded
    assert not {"duckdb", "rich", "numpy", "cattrs", "git", "ledger.api"} & set(loaded.split())


def test_a_plain_append_does_without_duckdb(book):
    code = (
        "import sys; from ledger import Ledger;"
        "Ledger.open().append({'case_id': 'a', 'outcome': 'passed'}); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "ledger.api" in loaded
    assert not {"duckdb", "rich", "numpy", "cattrs", "git"} & set(loaded.split())


def test_a_misspelt_command_gets_a_hint(cli):
    assert "did you mean 'rates'" in cli("rate", code=2).err


@pytest.mark.parametrize("name", ["rates", "log"])
def test_an_empty_store_says_what_to_do_next(book, cli, name):
    assert "ledger import" in cli(name).err
    assert cli(name, "--format", "json").json == []


def test_append_takes_every_kind_of_field(book, cli):
    words = "--case a --outcome failed --param os=mac --score q=0.5 --count tp=3 --violation loop"
    ran = cli("append", *words.split(), "--commit", "abc", "--retry", "0", "--format", "json")
    assert cli("show", ran.json["id"][:8], "--format", "json").json == {
        "kind": "trial",
        "v": 1,
        "case_id": "a",
        "outcome": "failed",
        "params": {"os": "mac"},
        "scores": {"q": 0.5},
        "counts": {"tp": 3},
        "violations": ["loop"],
        "commit_sha": "abc",
        "retry": 0,
    }


@pytest.mark.parametrize("words", ["--score q", "--score q=high", "--score q=nan", "--attempt 0"])
def test_a_bad_flag_writes_nothing(book, cli, words):
    cli("append", "--case", "a", "--outcome", "passed", *words.split(), code=2)
    assert book.log() == []


@pytest.mark.parametrize("width", [60, 80, 132])
def test_tables_fit_the_terminal_and_text_stays_text(book, cli, monkeypatch, width):
    book.extend(trial(name, "failed", model=name, run_id=name, message=name) for name in HOSTILE)
    monkeypatch.setenv("COLUMNS", str(width))
    for words in (
        ["rates"],
        ["log"],
        ["log", "--kind", "trial"],
        ["history", "title"],
        ["sql", "FROM trials"],
    ):
        out = cli(*words).out
        assert max(map(cell_len, out.splitlines())) <= width, out
        assert "\x1b" not in out
        assert "\x07" not in out


def test_csv_cells_are_never_formulas(book, cli):
    book.extend(trial(name, scores={"q": -1}) for name in HOSTILE)
    out = cli("sql", "SELECT case_id, scores['q'] FROM trials", "--format", "csv").out
    rows = list(csv.reader(io.StringIO(out)))[1:]
    assert [row[0] for row in rows] == ["'=cmd()", "''+1", *HOSTILE[2:]]
    assert {row[1] for row in rows} == {"-1.0"}


def test_every_reading_command_prints_every_format(book, cli):
    trial_id = book.append(trial("a", "failed", message="boom"))
    for words in (["rates"], ["history", "a"], ["log"], ["show", trial_id], ["verify"], ["pack"]):
        assert cli(*words, "--format", "json").json
        assert len(cli(*words, "--format", "csv").out.splitlines()) == 2
        assert cli(*words).out


def test_log_lists_what_arrived_newest_first(book, cli):
    first = book.append(trial(run_id="1"))
    book.extend([trial(run_id="3"), trial(run_id="2")])
    book.retract(first, reason="outage")
    rows = cli("log", "--format", "json").json
    assert [(row["kinds"], row["runs"]) for row in rows] == [
        ({"retraction": 1}, []),
        ({"trial": 2}, ["2", "3"]),
        ({"trial": 1}, ["1"]),
    ]
    assert rows[0]["parents"] == [rows[1]["id"]]
    assert "outage" in cli("show", first).err


def test_a_closed_pipe_is_no_error(book):
    command = f"{LEDGER} sql 'FROM range(200000)' --format csv | head -1"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("range\n", "")


def test_long_work_shows_progress_on_a_terminal(tmp_path):
    write_lines(tmp_path / "a.jsonl", {"case_id": "a", "outcome": "passed"})
    impatient = "from ledger.cli import main, terminal; terminal._QUIET_FOR_S = 0; main.main()"
    ours, theirs = pty.openpty()
    command = [sys.executable, "-c", impatient, "import", "a.jsonl", "--format", "csv"]
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    )
    assert b"Reading" in os.read(ours, 65536)
    assert done.stdout.startswith(b"appended,")
    os.close(ours)
    os.close(theirs)


def test_a_case_is_found_by_the_name_that_pytest_prints(book, cli):
    book.append(trial("tests.test_pay.TestCard::test_refund[a.py::b]"))
    node = "tests/test_pay.py::TestCard::test_refund[a.py::b]"
    assert len(cli("history", node, "--format", "json").json["trials"]) == 1
    assert "such as 'tests.test_pay.TestCard" in cli("rates", "--case", "refund").err
