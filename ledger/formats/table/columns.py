"""Which column of a table holds which trial field."""

import re
from collections.abc import Mapping
from typing import Any

from ledger.errors import InputError, shown, suggestion
from ledger.formats.base import ReadOptions
from ledger.records.trial import CITED_KINDS, FIELDS, MAP_FIELDS
from ledger.sources.large_json import LISTS

REQUIRED = ("case_id", "outcome")
MISSING: Any = object()

_PASSED_THROUGH = ("id", "received_at")
# In someone else's table these names mean something else.
_ONLY_OURS = frozenset({*_PASSED_THROUGH, *CITED_KINDS, "artifacts"})


def squashed(name: str) -> str:
    """Equal for `case_id`, `Case ID` and `caseId`."""
    return re.sub(r"[\s_()-]", "", name).casefold()


_BY_SQUASHED = {squashed(name): name for name in FIELDS}


def field_named(column: str) -> str | None:
    """The field, such as `outcome` or `params.arm`, that a header spells."""
    if column in _PASSED_THROUGH:
        return column
    name, dot, key = column.partition(".")
    field = _BY_SQUASHED.get(squashed(name))
    if not dot:
        return field
    if field not in MAP_FIELDS or not key.strip():
        return None
    # A key keeps its spelling, unless the whole header was restyled.
    return f"{field}.{key if name == field else '_'.join(key.lower().split())}"


def outcome_column(mapping: Mapping[str, str]) -> str:
    """Equal for any two mappings that read the same outcomes."""
    mapped = (column for field, column in mapping.items() if field_named(field) == "outcome")
    return squashed(next(mapped, "outcome"))


class Columns:
    """A table's columns, matched with what the user said and with the fields' own names."""

    def __init__(self, columns: list[str], options: ReadOptions) -> None:
        self._columns = columns
        self._given = options.given
        spellings = {squashed(column): column for column in columns}
        self.mapped = {
            mapped_field(field): column
            if column in columns
            else spellings.get(squashed(column), column)
            for field, column in options.mapping.items()
        }
        """Field to column. An empty column leaves the field out."""

    def own_field(self, column: str) -> str | None:
        """The field that a column fills by its name alone."""
        field = field_named(column)
        if self.mapped and (field in self.mapped or field in _ONLY_OURS):
            return None
        return None if column in self.mapped.values() else field

    def lacking(self) -> list[str]:
        """The required fields that neither a column nor a flag fills."""
        filled = {field for field, column in self.mapped.items() if column in self._columns}
        filled.update(filter(None, map(self.own_field, self._columns)))
        if not filled:
            return list(REQUIRED)
        return [field for field in REQUIRED if field not in filled and field not in self._given]

    def advice(self, fields: list[str]) -> str:
        """What to say when no column fills these fields."""
        seen = f"the columns are {listed(self._columns)}"
        for field in fields:
            if column := self.mapped.get(field):
                hint = suggestion(column, self._columns)
                return f"--map {field}: there is no column {shown(column)}{hint}; {seen}"
        flags = " ".join(f"--map {field}=COLUMN" for field in fields)
        return f"no column holds {' or '.join(fields)}; {seen}; say which with {flags}"


def listed(columns: list[str], most: int = 30) -> str:
    more = f" and {len(columns) - most:,} more" if len(columns) > most else ""
    return ", ".join(map(shown, columns[:most])) + more


def cell_at(row: Any, path: str) -> Any:
    """The value at a column or dotted path, or `MISSING`. Keys may hold dots themselves."""
    if isinstance(row, LISTS):
        wanted = path.partition(".")[0]
        row = {str(index): item for index, item in enumerate(row) if str(index) == wanted}
    if not isinstance(row, Mapping):
        return None if row is None else MISSING
    if path in row:
        return row[path]
    for dot in re.finditer(r"\.", path):
        if path[: dot.start()] in row:
            value = cell_at(row[path[: dot.start()]], path[dot.end() :])
            if value is not MISSING:
                return value
    return MISSING


def mapped_field(name: str) -> str:
    field = field_named(name)
    if field is None or field in _PASSED_THROUGH:
        hint = suggestion(name, list(FIELDS))
        raise InputError(f"--map: {shown(name)} is not a trial field{hint}; write FIELD=COLUMN")
    return field
