"""Find the rows and columns in delimited text, JSON and JSON Lines."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import dropwhile, islice
from typing import Any

import attrs

from ledger.errors import shown
from ledger.formats.base import Json, Row
from ledger.sources.large_json import LISTS, OBJECTS, LongObject
from ledger.sources.source import MAX_LINE_BYTES, Place, Source

_DELIMITERS = ",;\t|"
TITLE_ROWS = 50
_SAMPLE_ROWS = 100
_SAMPLE_KEYS = 100
_PATH_DEPTH = 4
_JSON_OPENING = re.compile(r'(?:\[\s*)?\{\s*["}]|\[\s*\]\s*$').match
_DECLARED_DELIMITER = re.compile(r'"?sep=(.)', re.IGNORECASE).match
_GUARDED_FORMULA = re.compile(r"'+[=+\-@\t\r]").match
_RUN_WIDE_FIELDS = (
    *("model", "cli_version", "policy_version", "params"),
    *("run_id", "attempt", "commit_sha", "branch"),
)

ColumnTest = Callable[[list[str]], bool]
"""Whether these columns are the ones that are looked for."""


@attrs.frozen
class Table:
    columns: list[str]
    """For JSON, the dotted paths in the first rows."""
    rows: Callable[[], Iterator[Row]]
    """Each row by column. It can be called again, also while a first pass is under way."""
    delimiter: str | None = None
    """`None` for JSON. Parquet and workbooks spell numbers as among commas."""


def is_json(source: Source) -> bool:
    return _JSON_OPENING(source.head) is not None


def find_table(source: Source, suffices: ColumnTest) -> Table:
    """The table whose columns suffice, or else the likeliest one, to name in a message."""
    return _json_table(source, suffices) if is_json(source) else _delimited_table(source, suffices)


def is_our_export(columns: Iterable[str]) -> bool:
    """Whether a table is one that we wrote, so that its text is taken exactly as it stands."""
    return {"id", "received_at"} <= set(columns)


def _delimited_table(source: Source, suffices: ColumnTest) -> Table:
    declared = _DECLARED_DELIMITER(source.head)
    candidates = [
        (delimiter, cells)
        for delimiter in (declared[1] if declared else _DELIMITERS)
        for cells in _first_rows(source.head, delimiter)
        if delimiter != "|" or cells[0]  # or else it is Markdown
    ]
    fitting = [candidate for candidate in candidates if suffices(candidate[1])]
    delimiter, header = max(
        fitting or candidates, key=lambda candidate: breadth(candidate[1]), default=(",", [])
    )
    columns = [column for column in header if column]
    return Table(columns, lambda: _delimited_rows(source, delimiter, header), delimiter)


def breadth(cells: list[str]) -> tuple[int, int]:
    """A spreadsheet pads its title to the header's width. Only an index may lack a name."""
    return len(cells), sum(map(bool, cells[1:]))


def _first_rows(head: str, delimiter: str) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        yield from islice(filter(any, map(as_header, reader)), TITLE_ROWS)
    except csv.Error:
        return


def as_header(cells: list[str]) -> list[str]:
    return [cell.strip().lstrip("\ufeff") for cell in cells]


def _delimited_rows(source: Source, delimiter: str, header: list[str]) -> Iterator[Row]:
    records = _records(source, delimiter, is_our_export(header))
    return rows_under(source, header, records, f"quote cells that hold {delimiter!r}")


def rows_under(
    source: Source, header: list[str], records: Iterable[tuple[Place, list[str]]], remedy: str
) -> Iterator[Row]:
    """The records after the header, by column. `remedy` is for one with too many cells."""
    if twice := [column for column in header if column and header.count(column) > 1]:
        raise source.error(None, f"the header has the column {shown(twice[0])} twice")
    exact = is_our_export(header)
    unnamed = [index for index, column in enumerate(header) if not column]
    width = len(header)
    from_header = dropwhile(lambda record: as_header(record[1]) != header, records)
    for line, cells in islice(from_header, 1, None):
        if not exact:
            cells = [cell.strip() for cell in cells]
        # Files that were joined repeat their header.
        if not any(cells) or (cells[0].endswith(header[0]) and as_header(cells) == header):
            continue
        # Only a first column may lack a name and hold values: pandas and R put their index there.
        if any(cells[width:]) or any(cells[index] for index in unnamed if 0 < index < len(cells)):
            raise source.error(line, f"there are more cells than named columns; {remedy}")
        row = {column: _unguarded(cell) for column, cell in zip(header, cells, strict=False)}
        row.pop("", None)
        yield line, row


def _records(source: Source, delimiter: str, exact: bool) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the line on which it starts."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    ended = False

    def lines() -> Iterator[str]:
        nonlocal ended
        for _, line in source.lines():
            yield line.decode("utf-8", "replace").removesuffix("\r") + "\n"
        ended = True

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=not exact)
    start = 1
    try:
        for cells in reader:
            if ended:
                raise source.error(start, "a quote is never closed; the file may be cut short")
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise source.error(start, f"not valid CSV: {str(error).partition(' - ')[0]}") from None


def _unguarded(cell: str) -> str:
    """Undo the two ways in which text is kept from being read as a formula or a number."""
    if cell[:1] not in "'=":
        return cell
    if cell.startswith('="') and cell.endswith('"') and cell.count('"') == 2:
        return cell[2:-1]
    return cell[1:] if _GUARDED_FORMULA(cell) else cell


def _json_table(source: Source, suffices: ColumnTest) -> Table:
    if source.has_several_lines and source.first_object:
        return table_of(source.json_lines)
    document = source.outline
    if isinstance(document, LISTS):
        return table_of(lambda: _items(source, document, "item", {}))
    lists = partial(_lists_in, source, document, "")
    fitting = {path: table for path, table in lists() if suffices(table.columns)}
    if len(fitting) > 1:
        raise source.error(None, f"several lists could be the results: {', '.join(fitting)}")
    if fitting:
        return next(iter(fitting.values()))
    columns = list(dict.fromkeys(_paths(document, _PATH_DEPTH)))
    first_lists = [table for _, table in islice(lists(), 2)]
    if len(first_lists) == 1 and not suffices(columns):
        return first_lists[0]
    return Table(columns, lambda: iter([(None, dict(document.items()))]))


def _lists_in(source: Source, wrapper: Json, path: str) -> Iterator[tuple[str, Table]]:
    """Each list of objects. What the wrapper says of the whole run holds for each of them."""
    shared = {name: value for name, value in wrapper.items() if name in _RUN_WIDE_FIELDS}
    for key, value in wrapper.items():
        if isinstance(value, OBJECTS):
            yield from _lists_in(source, value, f"{path}{key}.")
        elif _first_object_in(value) is not None:
            yield path + key, table_of(partial(_items, source, value, f"{key} item", shared))


def _first_object_in(value: object) -> Json | None:
    """The first item, if the value is a list that starts with an object."""
    first = next(iter(value), None) if isinstance(value, LISTS) else None
    return first if isinstance(first, OBJECTS) else None


def _items(
    source: Source, items: Iterable[Any], noun: str, shared: dict[str, Any]
) -> Iterator[Row]:
    for number, item in enumerate(items, 1):
        if not isinstance(item, OBJECTS):
            raise source.error(f"{noun} {number}", "expected a JSON object")
        yield f"{noun} {number}", shared | dict(item.items())


def table_of(rows: Callable[[], Iterator[Row]]) -> Table:
    paths = (path for _, row in islice(rows(), _SAMPLE_ROWS) for path in _paths(row, _PATH_DEPTH))
    return Table(list(dict.fromkeys(paths)), rows)


def _paths(value: Json, depth: int) -> Iterator[str]:
    # An object that stays in the file may have millions of keys, and then they are no columns.
    for key, item in islice(value.items(), _SAMPLE_KEYS if type(value) is LongObject else None):
        yield key
        if (first := _first_object_in(item)) is not None:
            item = {"0": first}
        if isinstance(item, OBJECTS) and depth:
            yield from (f"{key}.{path}" for path in _paths(item, depth - 1))
