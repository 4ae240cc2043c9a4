"""How a series and its outcomes look in a table."""

from collections.abc import Callable

import click

from ledger.cli.tables import Column, Row
from ledger.records.spelling import percent

LEGEND = ". passed  F failed  u ungradable  s skipped  c cached"
_MARKS = str.maketrans("PFUSC", ".Fusc")
_COLOURS = {
    **dict.fromkeys([".", "passing", "passed"], "green"),
    **dict.fromkeys(["F", "broken", "failed"], "red"),
    **dict.fromkeys(["u", "flaky", "ungradable"], "yellow"),
}


def strip(recent: str) -> str:
    return recent.translate(_MARKS)


def paint_word(word: str) -> str:
    return click.style(word, fg=_COLOURS.get(word))


def paint_strip(marks: str) -> str:
    return "".join(map(paint_word, marks))


def _count_of(key: str) -> Callable[[Row], object]:
    """A count that is blank when it is zero."""
    return lambda row: row[key] or None


def _interval(row: Row) -> str:
    if row["pass_low"] is None:
        return "-"
    return f"{100 * row['pass_low']:.0f}-{row['pass_high']:.0%}"


RATE_COLUMNS = [
    Column("intermittent", lambda row: percent(row["intermittent_rate"]), right=True),
    Column("pass", lambda row: percent(row["pass_rate"]), right=True),
    Column("95% range", _interval, right=True, optional=4),
    Column("flake", lambda row: percent(row["flake_rate"]), right=True, optional=5),
    Column("flips", lambda row: percent(row["flip_rate"]), right=True, optional=6),
    Column("graded", right=True),
    Column("ungradable", _count_of("ungradable"), right=True, optional=2, hide_empty=True),
    Column("skipped", _count_of("skipped"), right=True, optional=3, hide_empty=True),
    Column("cached", _count_of("cached"), right=True, optional=3, hide_empty=True),
]
