"""`rates`."""

from collections import Counter
from typing import Any

import click

from ledger.api import Ledger
from ledger.cli.command import Invocation, command
from ledger.cli.grading import emit_agreement, grader_option, tell_agreement
from ledger.cli.leaderboard import emit_leaderboard
from ledger.cli.options import (
    case_option,
    cluster_option,
    filters,
    min_trials_option,
    series_options,
    ungradable_option,
)
from ledger.cli.output import emit
from ledger.cli.series_cells import LEGEND, RATE_COLUMNS, paint_strip, paint_word, strip
from ledger.cli.tables import Column, Row, print_table, print_text, terminal_width
from ledger.cli.terminal import note
from ledger.errors import counted, shown
from ledger.records.spelling import subject

# For the header of a CSV file with no rows.
_NAMES = (
    *("case_id", "series_identity", "model", "cli_version", "policy_version", "params", "prompt"),
    *("series_id", "passed", "failed", "ungradable", "skipped", "cached", "graded", "pass_rate"),
    *("pass_low", "pass_high", "intermittent_rate", "flake_rate", "flip_rate", "qualifies"),
    *("status", "recent", "first_at", "last_at"),
)
_TABLE_ROWS = 40


@command("rates")
@click.option(
    "--by", metavar="FIELD", help="Rank the values of this field instead: model, labels.NAME..."
)
@cluster_option
@case_option
@filters
@min_trials_option
@click.option("--all-series", is_flag=True, help="Also series that a newer one has replaced.")
@series_options
@click.option("--metric", help="Also each series' value of this: pass@3, scores.quality, cost_usd.")
@ungradable_option
@grader_option
@click.option(
    "--agreement",
    is_flag=False,
    flag_value="",
    metavar="[GRADER]",
    help="Instead, how far --grader agrees with this one, or with the recorded verdicts.",
)
@click.option(
    "--limit",
    type=click.IntRange(0),
    metavar="N",
    help=f"Only the worst N rows; 0 for all.  [default: {_TABLE_ROWS} in a table, else all]",
)
@click.option(
    "--engine", type=click.Choice(["duckdb", "spark"]), default="duckdb", help="What runs the SQL."
)
@click.option("--parquet", metavar="PATH", help="For Spark: read an export instead of the store.")
def rates_command(
    call: Invocation, limit: int | None, parquet: str | None, agreement: str | None, **options: Any
) -> None:
    """Pass and flake rates of each case's newest series for each subject, worst first.

    \b
    Example:
      ledger rates --case 'tests.api.*' --branch main --since 30d
      ledger rates --by model --cluster labels.repo
    """
    if agreement is not None:
        if options["grader"] is None:
            raise click.UsageError("--agreement needs --grader")
        choice = {name: options[name] for name in ("grader", "case", "where", "since")}
        emit_agreement(call.output, call.open().agreement(against=agreement or None, **choice))
    elif parquet:
        _emit_rates(call, _rates_of_export(parquet, **options), limit, options)
    else:
        book = call.open()
        rows = book.rates(**options)
        if not rows:
            note(nothing_found(book, options["case"], options["by"]))
        _emit_rates(call, rows, limit, options)
        tell_agreement(call.output, book, options)


def _emit_rates(
    call: Invocation, rows: list[dict[str, Any]], limit: int | None, options: dict[str, Any]
) -> None:
    if options["by"]:
        emit_leaderboard(call.output, rows, options["by"], options["metric"], limit)
        return
    if limit is None and call.output == "table":
        limit = _TABLE_ROWS
    listed = rows[: limit or None]
    emit(
        call.output,
        listed,
        lambda: _print_rates(listed, rows, options["all_series"], options["metric"]),
        names=() if listed else _NAMES,
    )


def _rates_of_export(
    parquet: str, engine: str, min_trials: int, all_series: bool, ungradable: str, **others: Any
) -> list[dict[str, Any]]:
    if engine != "spark" or any(others.values()):
        raise click.UsageError("--parquet needs --engine spark, and takes no filter or metric")
    return Ledger.rates_of_export(
        parquet, min_trials=min_trials, all_series=all_series, ungradable=ungradable
    )


def nothing_found(book: Ledger, case: str | None = None, by: str | None = None) -> str:
    if example := book.sql("SELECT min(case_id) FROM trials").fetchall()[0][0]:
        hint = f" --case must fit a whole id, such as {shown(example, 80)}; * stands for any text."
        none = f"No chosen trial has {by}." if by else "No trial matches."
        return none + (hint if case and "*" not in case else "")
    return (
        "The store has no trials yet. Import result files with `ledger import PATH`,\n"
        "or record one with `ledger append --case NAME --outcome passed`."
    )


def _print_rates(
    listed: list[dict[str, Any]], rows: list[dict[str, Any]], all_series: bool, metric: str | None
) -> None:
    if not rows:
        return
    naming = [
        Column("status", paint=paint_word),
        Column("case", "case_id", shrinks="middle"),
        Column("subject", subject, shrinks="middle", hide_empty=True),
    ]
    if all_series:
        naming.append(Column("identity", "series_identity", shrinks="end", hide_empty=True))
    if metric is not None:
        naming.append(Column(metric, _metric, right=True))
    most = 20 if terminal_width() >= 100 else 12
    latest = Column("latest", lambda r: strip(r["recent"][-most:]), right=True, paint=paint_strip)
    print_table(listed, [*naming, *RATE_COLUMNS, latest])
    statuses = Counter(row["status"] for row in rows)
    summary = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
    cut = f" The worst {len(listed)} are shown; --limit 0 shows all." if listed != rows else ""
    print_text(f"\n{counted(len(rows), 'series', 'series')}: {summary}.{cut}")
    print_text(f"Latest, newest last: {LEGEND}")


def _metric(row: Row) -> str:
    value = row["metric"]
    if value is None:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
