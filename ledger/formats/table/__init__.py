"""Any table of results: CSV, JSON, Parquet or a workbook, by our field names or a mapping."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ledger.errors import InputError, counted, shown
from ledger.formats.base import Format, ReadOptions, Row
from ledger.formats.table import parquet, workbook
from ledger.formats.table.columns import MISSING, REQUIRED, Columns, cell_at, listed, squashed
from ledger.formats.table.layout import Table, find_table, is_json, is_our_export
from ledger.formats.table.values import ColumnReader
from ledger.sources.source import Source

_SUFFIXES = ("", ".csv", ".tsv", ".tab", ".psv", ".txt", ".json", ".jsonl", ".ndjson")
_BINARY_SUFFIXES = (".parquet", ".pq", ".xlsx", ".xlsm")


def is_binary_table(source: Source) -> bool:
    if not source.explicit and Path(source.filename).suffix.lower() not in _BINARY_SUFFIXES:
        return False
    return parquet.is_parquet(source) or workbook.is_workbook(source)


def is_export(source: Source) -> bool:
    """Whether a table holds the trials of some store."""
    return is_our_export(_table(source, ReadOptions()).columns)


def fits(source: Source, options: ReadOptions) -> bool:
    """Whether the file is a table with a column for each required field."""
    if is_binary_table(source):
        try:
            return not Columns(_table(source, options).columns, options).lacking()
        except InputError:
            # One that cannot be opened may hold anything. If it was named, `advice` says why.
            return False
    if not source.explicit and Path(source.filename).suffix.lower() not in _SUFFIXES:
        return False
    # Spares parsing the other JSON in a folder, which may be large or not even valid.
    mapped, head = Columns([], options).mapped, squashed(source.head)
    wanted = [mapped.get(field, field) for field in REQUIRED if field not in options.given]
    if not all(squashed(column.rpartition(".")[2]) in head for column in wanted):
        return False
    return not Columns(_table(source, options).columns, options).lacking()


def advice(source: Source, options: ReadOptions) -> str | None:
    """What a file that looks like a table needs in order to be read as one."""
    if source.head.startswith("<") or ("\0" in source.head and not is_binary_table(source)):
        return None
    columns = _table(source, options).columns
    if len(columns) < (1 if is_json(source) else 2):
        return None
    matched = Columns(columns, options)
    return matched.advice(matched.lacking() or list(REQUIRED))


def _table(source: Source, options: ReadOptions) -> Table:
    if parquet.is_parquet(source):
        return parquet.find_table(source)
    find = workbook.find_table if workbook.is_workbook(source) else find_table
    return find(source, lambda columns: not Columns(columns, options).lacking())


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    table = _table(source, options)
    columns = Columns(table.columns, options)
    if lacking := columns.lacking():
        raise source.error(None, columns.advice(lacking))
    reader = _RowReader(table, columns, options)
    rows = 0
    for place, row in table.rows():
        try:
            fields = reader.fields(row)
        except InputError as error:
            raise source.error(place, error) from None
        rows += 1
        yield place, fields
    # A key of JSON may first appear in the last row, so this is known only now.
    if rows and reader.never_seen:
        raise source.error(None, columns.advice(sorted(reader.never_seen)))
    if reader.unknown:
        hint = "keep one with --map labels.NAME=COLUMN"
        source.warn(None, f"columns passed over: {listed(reader.unknown)}; {hint}")
    if reader.unscored:
        source.warn(None, f"{counted(reader.unscored, 'row')} with no outcome: ungradable")


class _RowReader:
    def __init__(self, table: Table, columns: Columns, options: ReadOptions) -> None:
        self._table, self._columns, self._options = table, columns, options
        self._mapped = {
            field: ColumnReader(table, column, field, options.pass_mark)
            for field, column in columns.mapped.items()
            if column
        }
        self._own: dict[str, ColumnReader | None] = {}
        self._column_of: dict[str, str] = {}
        self.never_seen = set(self._mapped)
        self.unknown: list[str] = []
        self.unscored = 0

    def fields(self, row: dict[str, Any]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for column, cell in row.items():
            if column not in self._own:
                self._own[column] = self._own_reader(column)
            if reader := self._own[column]:
                _put(fields, reader, cell)
        for field, reader in self._mapped.items():
            cell = cell_at(row, reader.column)
            if cell is MISSING:
                continue
            self.never_seen.discard(field)
            _put(fields, reader, cell)
            if field == "outcome" and field not in fields:
                fields[field] = "ungradable"
                self.unscored += 1
        return fields

    def _own_reader(self, column: str) -> ColumnReader | None:
        field = self._columns.own_field(column)
        if field is None:
            paths = [f"{reader.column}." for reader in self._mapped.values()]
            if not any(path.startswith(f"{column}.") for path in paths):
                self.unknown.append(column)
            return None
        other = self._column_of.setdefault(field, column)
        if other != column and self._table.delimiter:
            raise InputError(f"the columns {shown(other)} and {shown(column)} both hold {field}")
        return ColumnReader(self._table, column, field, self._options.pass_mark)


def _put(fields: dict[str, Any], reader: ColumnReader, cell: Any) -> None:
    try:
        value = reader.read(cell)
    except InputError as error:
        raise InputError(f"{reader.column}: {error}") from None
    if value is None:
        return
    if reader.key:
        value = {reader.key: value}
    # A map may come whole, key by key, or both.
    if isinstance(value, dict) and reader.name in fields:
        value = {**fields[reader.name], **value}
    fields[reader.name] = value


FORMAT = Format(
    name="table",
    recognise=lambda source: fits(source, ReadOptions()),
    read=_read,
    numbered=True,
    free_rows=True,
    fallback=True,
)
