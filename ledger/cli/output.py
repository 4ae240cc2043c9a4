"""Results as JSON or CSV on standard output."""

import csv
import io
import json
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from itertools import chain, islice
from typing import Any

import attrs
import orjson

from ledger.cli.terminal import end_progress
from ledger.records.spelling import printable
from ledger.records.times import parse_time, spell_time

# What a spreadsheet would run as a formula. An apostrophe before it is guarded too, so that
# an import can take exactly one away again.
_FORMULA = re.compile(r"'*[=+\-@\t\r]").match
# Tabs and line feeds belong in a cell.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_OPTIONS = orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_NON_STR_KEYS


def emit(
    output: str,
    value: Any,
    table: Callable[[], None],
    rows: Iterable[Mapping[str, Any]] | None = None,
    names: Sequence[str] = (),
) -> None:
    """Print a result in the chosen format.

    CSV shows `rows`, by default the value itself, under `names`, by default the first row's keys.
    """
    end_progress()
    value = attrs.asdict(value) if attrs.has(type(value)) else value
    if output == "table":
        table()
    elif output == "csv":
        own_rows = [value] if isinstance(value, Mapping) else value
        print_csv(own_rows if rows is None else rows, names)
    elif isinstance(value, Mapping):
        _write(to_json(value) + b"\n")
    else:
        print_json_rows(value)


def print_json_rows(rows: Iterable[object]) -> None:
    """An array with one row to a line, so that it can be streamed, searched and compared."""
    lines, opening = (b"\n" + to_json(row) for row in rows), b"["
    while some := list(islice(lines, 1000)):
        _write(opening + b",".join(some))
        opening = b","
    _write(b"[]\n" if opening == b"[" else b"\n]\n")


def print_csv(rows: Iterable[Mapping[str, Any]], names: Sequence[str] = ()) -> None:
    """A file or a program gets each cell as it is, and a terminal nothing that acts on it."""
    remaining, to_terminal = iter(rows), sys.stdout.isatty()
    first = list(islice(remaining, 1))
    names = names or [name for row in first for name in row]
    lines = ([row.get(name) for name in names] for row in chain(first, remaining))
    for cells in chain([names] if names else [], lines):
        text = io.StringIO()
        csv.writer(text).writerow(map(_csv_cell, cells))
        line = text.getvalue().removesuffix("\r\n")
        if to_terminal:
            line = _CONTROL.sub(lambda found: printable(found[0]), line)
        _write(line.encode(errors="replace") + b"\n")


def to_json(value: object) -> bytes:
    try:
        return orjson.dumps(value, default=_spelt, option=_OPTIONS)
    except orjson.JSONEncodeError:
        # SQL can give integers of over 64 bits.
        return json.dumps(value, default=_spelt, separators=(",", ":")).encode()


def plain_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    text = to_json(value).decode()
    return str(orjson.loads(text)) if text.startswith('"') else text


def _csv_cell(value: object) -> str:
    text = plain_text(value)
    is_number = isinstance(value, int | float | Decimal)
    return "'" + text if not is_number and _FORMULA(text) else text


def _spelt(value: object) -> object:
    if isinstance(value, datetime):
        return spell_time(parse_time(value))
    if isinstance(value, Decimal):
        return float(value)
    return value.hex() if isinstance(value, bytes) else str(value)


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
