"""`rates --by`."""

from typing import Any

from ledger.cli.output import emit
from ledger.cli.tables import Column, Row, print_table, print_text
from ledger.cli.terminal import note
from ledger.query.leaderboard import caveats
from ledger.records.spelling import short_id
from ledger.stats.wording import figure


def emit_leaderboard(
    output: str, rows: list[dict[str, Any]], by: str, metric: str | None, limit: int | None
) -> None:
    listed = rows[: limit or None]
    names = () if rows else (by, "cases", "pass_rate", "low", "high")
    emit(
        output,
        listed,
        lambda: print_table(listed, _columns(by, metric)) if rows else None,
        names=names,
    )
    for caveat in caveats(rows, by):
        if output == "table":
            print_text(f"\n{caveat}")
        else:
            note(caveat)


def _columns(by: str, metric: str | None) -> list[Column]:
    def detail(title: str, cell: Any, optional: int) -> Column:
        return Column(title, cell, right=True, optional=optional, hide_empty=True)

    return [
        Column(by, lambda row: short_id(row[by]), shrinks="middle"),
        Column("name", lambda row: row.get("name"), shrinks="end", hide_empty=True),
        Column("pass", lambda row: _share(row["pass_rate"]) or "-", right=True),
        Column("95% range", _interval, right=True),
        *([Column(metric, lambda row: figure(row["metric"]), right=True)] if metric else []),
        Column("cases", right=True),
        detail(
            "clusters", lambda row: row["clusters"] if row["clusters"] < row["cases"] else "", 6
        ),
        detail("missing", lambda row: row["missing"] or "" if row["shared_cases"] else "", 3),
        detail("on shared cases", _on_shared_cases, 4),
        detail("ungradable", lambda row: row["ungradable"] or "", 5),
        detail("$ a trial", lambda row: _amount(row["cost_usd"]), 1),
        detail("s a trial", lambda row: _amount(row["duration_s"]), 2),
    ]


def _share(value: float | None) -> str:
    return "" if value is None else f"{value:.1%}"


def _amount(value: float | None) -> str:
    return "" if value is None else figure(value)


def _interval(row: Row) -> str:
    return "-" if row["low"] is None else f"{100 * row['low']:.1f}-{row['high']:.1%}"


def _on_shared_cases(row: Row) -> str:
    is_all = row["shared_cases"] == row["cases"] + row["missing"]
    return "" if is_all else _share(row["shared_pass_rate"])
