import pytest

from tests.stores import trial


@pytest.mark.parametrize("command", ["rates", "log", "quarantine"])
def test_no_rows_still_have_their_header(cli, book, command):
    empty = cli(command, "--format", "csv").out
    book.append(trial("a"))
    book.quarantine("a", owner="payments", reason="races")
    assert empty.splitlines() == cli(command, "--format", "csv").out.splitlines()[:1]


def test_a_cell_cannot_act_on_a_terminal(cli, book):
    book.append(trial("a\x1b[2Jb\x9b"))
    printed = cli("sql", "SELECT case_id FROM trials", "--format", "csv").out
    assert printed == "case_id\na\\x1b[2Jb\\x9b\n"
