"""`log`."""

import click

from ledger.cli.command import Invocation, command
from ledger.cli.options import limit_option
from ledger.cli.output import emit, plain_text
from ledger.cli.rates import nothing_found
from ledger.cli.tables import Column, Row, print_table
from ledger.cli.terminal import note
from ledger.errors import counted
from ledger.records.spelling import short_id, short_time

_MOST_RUNS = 5
_SUMMARY_FIELDS = ("case_id", "outcome", "name", "version", "format", "blob", "reason")


@command("log")
@click.option("--kind", help="List the records of one kind, such as decision or retraction.")
@limit_option(20, "entries")
def log_command(call: Invocation, kind: str | None, limit: int) -> None:
    """What arrived when, newest first: one row for each batch.

    \b
    Example:
      ledger log --kind retraction
    """
    book = call.open()
    rows = book.decisions(limit=limit) if kind == "decision" else book.log(kind=kind, limit=limit)
    if not rows:
        note(f"The store has no record of the kind {kind!r}." if kind else nothing_found(book))
    columns = [
        Column("received (UTC)", lambda row: short_time(row["received_at"])),
        Column(kind or "batch", lambda row: short_id(row["id"])),
    ]
    if kind == "decision":
        columns += _DECISION_COLUMNS
    else:
        columns += _RECORD_COLUMNS if kind else _BATCH_COLUMNS
    names = (
        "id",
        "received_at",
        *(("record", "retracted") if kind else ("kinds", "runs", "parents")),
    )
    emit(
        call.output,
        rows,
        lambda: print_table(rows, columns) if rows else None,
        names=() if rows else names,
    )


def _holds(batch: Row) -> str:
    kinds = sorted(batch["kinds"].items(), key=lambda item: item[0] != "trial")
    return ", ".join(counted(count, kind) for kind, count in kinds)


def _runs(batch: Row) -> str:
    first = " ".join(map(short_id, batch["runs"][:_MOST_RUNS]))
    return f"{first} …" if len(batch["runs"]) > _MOST_RUNS else first


def _summary(row: Row) -> str:
    present = (row["record"][name] for name in _SUMMARY_FIELDS if name in row["record"])
    return "  ".join(short_id(plain_text(value)) for value in present)


def _decision_state(row: Row) -> str:
    if row["retracted"]:
        return "retracted"
    return f"stale: {'; '.join(row['stale'])}" if row["stale"] else "current"


_BATCH_COLUMNS = [
    Column("holds", _holds, shrinks="end"),
    Column("runs", _runs, shrinks="end", hide_empty=True),
]
_RECORD_COLUMNS = [
    Column("state", lambda row: "retracted" if row["retracted"] else "", hide_empty=True),
    Column("summary", _summary, shrinks="end"),
]
_DECISION_COLUMNS = [
    Column("rule"),
    Column("verdict"),
    Column("state", _decision_state, shrinks="end"),
    Column("summary", lambda row: row["record"].get("summary"), shrinks="end", optional=1),
]
