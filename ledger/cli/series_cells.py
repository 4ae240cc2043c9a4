"""How a series and its outcomes look in a table."""

from collections.abc import Callable

import click

from ledger.cli.tables import Column, Row, percent
from ledger.records.spelling import short_id
from ledger.records.trial import SUBJECT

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


def subject(row: Row) -> str:
    """`small cli=2.1 os=linux`"""
    params = [f"{name}={value}" for name, value in row["params"].items()]
    others = [
        f"{name.removesuffix('_version')}={short_id(row[name])}"
        for name in SUBJECT
        if name not in ("model", "params") and row[name]
    ]
    return " ".join(filter(None, [row["model"], *params, *others]))


def _count_of(key: str) -> Callable[[Row], object]:
    """A count that is blank when it is zero."""
    return lambda row: row[key] or None


def _interval(row: Row) -> str:
    if row["pass_low"] is None:
        return "-"
    return f"{100 * row['pass_low']:.0f}-{row['pass_high']:.0%}"


RATE_COLUMNS = [
    Column("pass", lambda row: percent(row["pass_rate"]), right=True),
    Column("95% range", _interval, right=True, optional=4),
    Column("flake", lambda row: percent(row["flake_rate"]), right=True),
    Column("flips", lambda row: percent(row["flip_rate"]), right=True, optional=5),
    Column("graded", right=True),
    Column("ungradable", _count_of("ungradable"), right=True, optional=2, hide_empty=True),
    Column("skipped", _count_of("skipped"), right=True, optional=3, hide_empty=True),
    Column("cached", _count_of("cached"), right=True, optional=3, hide_empty=True),
]
