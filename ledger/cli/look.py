"""`log`, `show` and `sql`."""

import sys
from itertools import islice
from typing import Any

import click

from ledger.cli.decision import explain_decision
from ledger.cli.options import Call, command, limit_option
from ledger.cli.output import emit, plain_text, print_csv, print_json_rows
from ledger.cli.rates import nothing_found
from ledger.cli.tables import Column, Row, print_table, print_text, short_id, short_time
from ledger.cli.terminal import end_progress, note
from ledger.errors import counted
from ledger.query.results import column_names, plain_rows
from ledger.records.decision import malformation

_MOST_TABLE_ROWS = 1000
_SUMMARY_FIELDS = ("case_id", "outcome", "name", "version", "format", "blob", "reason")


@command("log")
@click.option("--kind", help="List the records of one kind, such as decision or retraction.")
@limit_option(20, "entries")
def log_command(call: Call, kind: str | None, limit: int) -> None:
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
        *{None: _BATCH_COLUMNS, "decision": _DECISION_COLUMNS}.get(kind or None, _RECORD_COLUMNS),
    ]
    emit(call.output, rows, lambda: print_table(rows, columns) if rows else None)


def _holds(batch: Row) -> str:
    kinds = sorted(batch["kinds"].items(), key=lambda item: item[0] != "trial")
    return ", ".join(counted(count, kind) for kind, count in kinds)


def _summary(row: Row) -> str:
    present = (row["record"][name] for name in _SUMMARY_FIELDS if name in row["record"])
    return "  ".join(short_id(plain_text(value)) for value in present)


def _decision_state(row: Row) -> str:
    if row["retracted"]:
        return "retracted"
    return f"stale: {'; '.join(row['stale'])}" if row["stale"] else "current"


_BATCH_COLUMNS = [
    Column("holds", _holds, shrinks="end"),
    Column(
        "runs",
        lambda row: " ".join(map(short_id, row["runs"][:5])) + " …" * bool(row["runs"][5:]),
        shrinks="end",
        hide_empty=True,
    ),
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


@command("show")
@click.argument("record_id", metavar="ID")
@click.option(
    "--restore",
    "target",
    type=click.Path(),
    help="Write its files into this folder, or its text or blob to this file.",
)
def show_command(call: Call, record_id: str, target: str | None) -> None:
    """One record. ID may be any unique prefix, or a blob's BLAKE3 or SHA-256.

    A decision is shown in words, with the trials behind each finding.

    \b
    Example:
      ledger show 9f3c2a --restore work/
    """
    book = call.open()
    record = book.get(record_id)
    if target:
        book.restore(record_id, target)
        note(f"Restored to {target}.")
    for retraction in book.retractions(record_id):
        note(f"retracted by {short_id(retraction['id'])}: {retraction['reason']}", label="warning")
    if call.output == "table" and not malformation(record):
        explain_decision(book, book.decision(record_id))
    else:
        emit(call.output, record, lambda: None if target else _print_record(record))


def _print_record(record: dict[str, Any]) -> None:
    lines: list[tuple[str, object]] = []
    for name in sorted(record, key=lambda name: name != "kind"):
        value = record[name]
        if isinstance(value, dict):
            lines += [(f"{name}.{key}", item) for key, item in value.items()]
        elif isinstance(value, list):
            lines += [("" if index else name, item) for index, item in enumerate(value)]
        else:
            first, *rest = plain_text(value).split("\n")
            lines += [(name, first), *(("", line) for line in rest)]
    width = min(max(len(name) for name, _ in lines), 32)
    for name, value in lines:
        print_text(f"{name.ljust(width)}  {plain_text(value)}".replace("\n", r"\n"))


@command("sql")
@click.argument("query")
def sql_command(call: Call, query: str) -> None:
    """Run one SELECT in DuckDB's SQL. QUERY may be - for standard input.

    `SHOW TABLES` lists the views, and `DESCRIBE trials` the columns of one.

    \b
    Example:
      ledger sql "SELECT model, avg(duration_s) FROM trials GROUP BY model"
    """
    relation = call.open().sql(sys.stdin.read() if query == "-" else query)
    names, rows = column_names(relation), plain_rows(relation)
    end_progress()
    if call.output == "json":
        print_json_rows(rows)
    elif call.output == "csv":
        print_csv(rows, names)
    else:
        first = list(islice(rows, _MOST_TABLE_ROWS))
        print_table(first, [_result_column(name, first) for name in names])
        if next(rows, None) is not None:
            note(f"Only the first {_MOST_TABLE_ROWS:,} rows; --format csv or json gives all.")


def _result_column(name: str, rows: list[dict[str, Any]]) -> Column:
    numeric = any(type(row[name]) in (int, float) for row in rows)
    return Column(name, right=numeric, shrinks="" if numeric else "end")
