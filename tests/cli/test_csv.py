import os
import subprocess

import pytest

from tests.commands import LEDGER
from tests.stores import trial


@pytest.mark.parametrize("command", ["rates", "log", "quarantine"])
def test_no_rows_still_have_their_header(cli, book, command):
    empty = cli(command, "--format", "csv").out
    book.append(trial("a"))
    book.quarantine("a", owner="payments", reason="races")
    assert empty.splitlines() == cli(command, "--format", "csv").out.splitlines()[:1]


def test_a_cell_cannot_act_on_a_terminal(book):
    book.append(trial("a\x1b[2Jb\x9b"))
    screen, terminal = os.openpty()
    with os.fdopen(screen, "rb", 0) as shown, os.fdopen(terminal, "wb") as output:
        words = [LEDGER, "sql", "SELECT case_id FROM trials", "--format", "csv"]
        subprocess.run(words, stdout=output, check=True)
        printed = shown.readline() + shown.readline()
    assert printed.split() == [b"case_id", rb"a\x1b[2Jb\x9b"]
