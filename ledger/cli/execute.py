"""`exec`."""

import sys
from collections import Counter
from typing import Any, TextIO

import click

from ledger.cli.command import Invocation, command
from ledger.cli.options import run_fields, take_fields
from ledger.cli.output import emit
from ledger.cli.tables import Column, Row, print_table, print_text
from ledger.errors import counted
from ledger.records.spelling import short_id


def _seconds(row: Row) -> str:
    return "" if row["duration_s"] is None else f"{row['duration_s']:,.3f} s"


def _mebibytes(row: Row) -> str:
    peak = row["peak_memory_bytes"]
    return "" if peak is None else f"{peak / 2**20:,.1f} MiB"


_COLUMNS = [
    Column("#", "repetition", right=True),
    Column("outcome"),
    Column("why", "failure_class", hide_empty=True),
    Column("exit", "exit_code", right=True),
    Column("time", _seconds, right=True),
    Column("peak memory", _mebibytes, right=True),
    Column("id", lambda row: short_id(row["id"]), optional=1),
]


@command("exec", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
@click.option("--case", required=True, help="What the command tries.")
@click.option("--repeat", type=click.IntRange(1), default=1, metavar="N", help="Run it N times.")
@click.option(
    "--timeout",
    type=float,
    metavar="SECONDS",
    help="End it, with all its processes, after this long. That is a failure.",
)
@click.option("--here", is_flag=True, help="Record this checkout's commit and this CI run.")
@run_fields
def exec_command(call: Invocation, words: tuple[str, ...], **options: Any) -> int:
    """Run a command, and store its exit status, time and peak memory.

    Exit status 0 is a pass. Each trial is stored as it ends, and the store is made if need be.
    Exits with 0 if every trial passed, and otherwise with 1.

    \b
    Example:
      ledger exec --case smoke --repeat 10 --timeout 60 -- ./smoke-test --quick
    """
    output, errors = echoes(call)
    fields = take_fields(options)
    book = call.open(create=True)
    rows = book.exec(words, fields=fields, on_stdout=output, on_stderr=errors, **options)
    output.end_line()
    emit(call.output, rows, lambda: _print_summary(rows))
    return 0 if all(row["outcome"] == "passed" for row in rows) else 1


def echoes(call: Invocation) -> tuple["_Echo", "_Echo"]:
    """Sinks for a command's output and errors. Beside JSON or CSV, both go to standard error."""
    errors = _Echo(sys.stderr)
    return _Echo(sys.stdout) if call.output == "table" else errors, errors


class _Echo:
    """Passes a command's output on, byte for byte."""

    def __init__(self, stream: TextIO) -> None:
        self._buffer = stream.buffer
        self._mid_line = False

    def __call__(self, data: bytes) -> None:
        self._buffer.write(data)
        self._buffer.flush()
        self._mid_line = not data.endswith(b"\n")

    def end_line(self) -> None:
        if self._mid_line:
            self(b"\n")


def _print_summary(rows: list[dict[str, Any]]) -> None:
    print_table(rows, _COLUMNS)
    outcomes = Counter(row["outcome"] for row in rows)
    tally = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items())
    print_text(f"Stored {counted(len(rows), 'trial')}: {tally}.")
