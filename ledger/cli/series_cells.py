"""How a series and its outcomes look in a table."""

from collections.abc import Callable

import click

from ledger.cli.tables import Row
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


def count_of(key: str) -> Callable[[Row], object]:
    """A count that is blank when it is zero."""
    return lambda row: row[key] or None
