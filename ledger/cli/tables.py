"""Tables that fit the terminal. rich's own take seconds for a few thousand rows."""

import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Mapping, Sequence, Sized
from typing import Any, NamedTuple

import click

from ledger.cli.output import plain_text
from ledger.records.spelling import printable

Row = Mapping[str, Any]

_GAP = 2
_NARROWEST = 6
_COMFORTABLE = 26


class Column(NamedTuple):
    title: str
    cell: Callable[[Row], object] | str | None = None
    """How to get a row's cell: a function, a key, or by default the title as the key."""
    right: bool = False
    shrinks: str = ""
    """Where a cell may be cut: at its `end`, in its `middle`, or not at all."""
    optional: int = 0
    """Columns with the highest number are the first to go from a narrow terminal."""
    paint: Callable[[str], str] | None = None
    hide_empty: bool = False


def terminal_width() -> int:
    """Output to a pipe is never cut, unless `COLUMNS` asks for it."""
    if sys.stdout.isatty() or os.environ.get("COLUMNS"):
        return shutil.get_terminal_size().columns
    return sys.maxsize


def print_table(rows: Sequence[Row], columns: Sequence[Column]) -> None:
    filled = [(column, [_cell(column, row) for row in rows]) for column in columns]
    filled = [(column, cells) for column, cells in filled if any(cells) or not column.hide_empty]
    columns = [column for column, _ in filled]
    natural = [max(map(_width, [printable(column.title), *cells])) for column, cells in filled]
    widths = _fit(columns, natural, terminal_width())
    printed = [
        _padded_column(column, cells, widths[index])
        for index, (column, cells) in enumerate(filled)
        if index in widths
    ]
    click.echo("\n".join((" " * _GAP).join(line).rstrip() for line in zip(*printed, strict=True)))
    dropped = [column for index, column in enumerate(columns) if index not in widths]
    if lost := [printable(column.title) for column in dropped if not column.optional]:
        print_text(f"No room for {', '.join(lost)}; --format json or csv has everything.")


def print_remainder(items: Sized, listed: int) -> None:
    """Say how many items come after those that were listed, if any do."""
    if len(items) > listed:
        print_text(f"and {len(items) - listed:,} more, which --format json lists")


def print_text(text: str, *, indent: int = 0, bold: bool = False) -> None:
    """Prose, wrapped to the terminal. Ids and paths are never broken."""
    wrapper = textwrap.TextWrapper(
        terminal_width(),
        initial_indent=" " * indent,
        subsequent_indent=" " * indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    for line in text.split("\n"):
        wrapped = wrapper.fill(printable(line))
        click.echo(_bold(wrapped) if bold and "NO_COLOR" not in os.environ else wrapped)


def _cell(column: Column, row: Row) -> str:
    value = column.cell(row) if callable(column.cell) else row[column.cell or column.title]
    return printable(plain_text(value))


def _fit(columns: list[Column], natural: list[int], room: int) -> dict[int, int]:
    """The width of each column that stays."""
    widths = dict(enumerate(natural))

    def excess(cap: int) -> int:
        capped = (min(w, cap) if columns[index].shrinks else w for index, w in widths.items())
        return sum(capped) + _GAP * (len(widths) - 1) - room

    for index in sorted(widths, key=lambda index: -columns[index].optional):
        if columns[index].optional and excess(_COMFORTABLE) > 0:
            del widths[index]
    while len(widths) > 1 and excess(2 * _NARROWEST) > 0:
        widths.popitem()
    cap = min(max(widths.values()), max(room, _NARROWEST))
    while cap > _NARROWEST and excess(cap) > 0:
        cap -= 1
    return {index: min(w, cap) if columns[index].shrinks else w for index, w in widths.items()}


def _padded_column(column: Column, cells: list[str], width: int) -> list[str]:
    colour = sys.stdout.isatty() and "NO_COLOR" not in os.environ
    title = _pad(printable(column.title), width, column, _bold if colour else None)
    return [title, *(_pad(cell, width, column, column.paint if colour else None) for cell in cells)]


def _pad(text: str, width: int, column: Column, paint: Callable[[str], str] | None) -> str:
    if _width(text) > width:
        # The end of a test's name says more than its start.
        head = width - 1 if column.shrinks == "end" else (width - 1) // 4
        text = _first(text, head) + "…" + _first(text[::-1], width - 1 - head)[::-1]
    padding, shown = " " * (width - _width(text)), paint(text) if paint else text
    return padding + shown if column.right else shown + padding


def _first(text: str, cells: int) -> str:
    text = text[:cells]
    while _width(text) > cells:
        text = text[:-1]
    return text


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _bold(text: str) -> str:
    return click.style(text, bold=True)
