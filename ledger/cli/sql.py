"""`sql`."""

import sys
from itertools import islice
from typing import Any

import click

from ledger.cli.command import Invocation, command
from ledger.cli.output import emit
from ledger.cli.tables import Column, print_table
from ledger.cli.terminal import note

_MOST_TABLE_ROWS = 1000


@command("sql")
@click.argument("query")
def sql_command(call: Invocation, query: str) -> None:
    """Run one SELECT in DuckDB's SQL. QUERY may be - for standard input.

    `SHOW TABLES` lists the views, and `DESCRIBE trials` the columns of one.

    \b
    Example:
      ledger sql "SELECT model, avg(duration_s) FROM trials GROUP BY model"
    """
    from ledger.query.user_sql import column_names, plain_rows

    relation = call.open().sql(sys.stdin.read() if query == "-" else query)
    names, rows = column_names(relation), plain_rows(relation)

    def table() -> None:
        first = list(islice(rows, _MOST_TABLE_ROWS))
        print_table(first, [_result_column(name, first) for name in names])
        if next(rows, None) is not None:
            note(f"Only the first {_MOST_TABLE_ROWS:,} rows; --format csv or json gives all.")

    emit(call.output, rows, table, names=names)


def _result_column(name: str, rows: list[dict[str, Any]]) -> Column:
    numeric = any(type(row[name]) in (int, float) for row in rows)
    return Column(name, right=numeric, shrinks="" if numeric else "end")
