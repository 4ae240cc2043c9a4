"""Jupyter's back end: small HTML that takes the notebook's own styles. Users' text stays text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape

from ledger.decisions.decision import Decision
from ledger.decisions.display import Column, Table
from ledger.errors import counted
from ledger.records.spelling import printable, short_id
from ledger.records.values import is_whole_id
from ledger.render.description import Description
from ledger.render.figures import spelt
from ledger.render.terminal import Line, in_short

_MOST_ROWS, _MOST_CELL_CHARS = 50, 200


def decision_html(decision: Decision) -> str:
    """What the command prints of it."""
    parts = in_short(Description(decision))
    return _inert(_line(each) if isinstance(each, Line) else _table(each) for each in parts)


def rows_html(rows: Sequence[Mapping[str, object]]) -> str:
    """The first rows, without the columns that they leave empty."""
    cells = [{name: _cell(value) for name, value in row.items()} for row in rows[:_MOST_ROWS]]
    names = dict.fromkeys(name for row in cells for name in row)
    filled = [name for name in names if any(row.get(name) for row in cells)]
    table = Table(
        [Column(str(name), right=isinstance(rows[0].get(name), int | float)) for name in filled],
        [[row.get(name, "") for name in filled] for row in cells],
    )
    count = counted(len(rows), "row")
    footer = f"The first {_MOST_ROWS} of {count}" if len(rows) > _MOST_ROWS else count
    return _inert([_table(table), _line(Line(footer))])


def _cell(value: object) -> str:
    text = "" if value is None else spelt(value)
    if is_whole_id(value):
        return short_id(text)
    return text if len(text) <= _MOST_CELL_CHARS else f"{text[:_MOST_CELL_CHARS]}…"


def _inert(parts: Iterable[str]) -> str:
    # Without these classes, MathJax would typeset whatever lies between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _line(line: Line) -> str:
    style = f"margin-left:{line.indent}ch;min-height:.6em"
    text = escape(printable(line.text))
    return f'<div style="{style}">{f"<b>{text}</b>" if line.bold else text}</div>'


def _table(table: Table) -> str:
    def cells(tag: str, texts: Iterable[str]) -> Iterator[str]:
        for column, text in zip(table.columns, texts, strict=True):
            side = "right" if column.right else "left"
            yield f'<{tag} style="text-align:{side}">{escape(printable(text))}</{tag}>'

    head = "".join(cells("th", (column.title for column in table.columns)))
    body = "".join(f"<tr>{''.join(cells('td', row))}</tr>" for row in table.rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
