"""Read the cells of one column as values of one field."""

import math
import re
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import Any

import orjson

from ledger.errors import InputError, shown
from ledger.formats.base import PromptText
from ledger.formats.common import cells, dates
from ledger.formats.table.columns import cell_at, field_named
from ledger.formats.table.layout import Table, is_our_export
from ledger.records.times import spell_time
from ledger.records.trial import FIELDS, MAP_FIELDS
from ledger.records.values import strip_ansi

DEFAULT_PASS_MARK = 1.0

_IDENTIFIERS = ("case_id", "run_id", "part", "commit_sha")
_ROUNDED_BY_SPREADSHEET = re.compile(r"[0-9](?:[.,][0-9]+)?E\+[0-9]{2,3}").fullmatch
_PLAIN_DECIMAL = re.compile(r"[0-9]+\.[0-9]+").fullmatch
_LONGEST_PROMPT_LABEL = 32
_RECORD_ID = re.compile(r"[0-9a-fA-F]{4,64}").fullmatch
_IN_MILLISECONDS = re.compile(r"(?:[\W_](?i:ms|millis|milliseconds)|[a-z]Ms|Millis)\W?$").search
_EXIT_CODE = re.compile(r"(?:exit|return)[\W_]?(?:code|status)$", re.IGNORECASE).search
_UNITS = {
    "duration_s": re.compile(r"(.+?)\s*(ms|s|secs?|seconds?|min|)").fullmatch,
    "cost_usd": re.compile(r"(?:US\$|\$|USD)?\s*(.+?)\s*(\$|USD|)").fullmatch,
    "scores": re.compile(r"(.+?)\s*(%?)").fullmatch,
}
_UNITS["outcome"] = _UNITS["scores"]
_PER_UNIT = {"ms": 1000, "%": 100, "min": 1 / 60}


class ColumnReader:
    """Where a spelling has two readings, the rest of the table is asked to settle it."""

    def __init__(self, table: Table, column: str, field: str, pass_mark: float | None) -> None:
        self.column = column
        self.name, _, self.key = field.partition(".")
        self._table = table
        self._pass_mark = pass_mark
        self._sql = FIELDS[self.name].sql if self.name in FIELDS else "VARCHAR"
        self._is_whole = "INT" in self._sql
        in_milliseconds = self.name == "duration_s" and _IN_MILLISECONDS(column)
        self._unit = "ms" if in_milliseconds else ""
        self._from_text = lru_cache(maxsize=1024)(self._text_reader())

    def read(self, cell: Any) -> Any:
        """The field's value, or `None`. A wrong type is left for the import to name."""
        if type(cell) is str:
            return self._from_text(cell) if cell else None
        if isinstance(cell, bool):
            return self._outcome(str(cell)) if self.name == "outcome" else cell
        if not isinstance(cell, int | float):
            return cell
        if math.isnan(cell):
            return None
        if self.name == "outcome":
            return self._graded(cell)
        if self.name == "started_at":
            return self._time(str(cell))
        return cell / _PER_UNIT[self._unit] if self._unit else cell

    def _prompt(self, text: str) -> str | PromptText:
        """A cell as short as `v2` is the name by which people will ask for the prompt."""
        if _RECORD_ID(text):
            return text
        is_label = len(text) <= _LONGEST_PROMPT_LABEL and text.isprintable()
        return PromptText(text if is_label else self.column, text)

    def _text_reader(self) -> Callable[[str], Any]:
        if self.name == "prompt":
            return self._prompt
        if self.name in _IDENTIFIERS and not is_our_export(self._table.columns):
            return _identifier
        typed = self._typed_reader()
        if typed is None:
            return str
        return lambda text: None if cells.is_absent(text.strip()) else typed(text.strip())

    def _typed_reader(self) -> Callable[[str], Any] | None:
        if self.name in MAP_FIELDS and not self.key:
            return _json_cell
        if self._is_whole or "DOUBLE" in self._sql:
            return self._number
        by_name: dict[str, Callable[[str], Any]] = {
            "outcome": self._outcome,
            "started_at": self._time,
            "cached": cells.parse_flag,
            "violations": _names,
        }
        return by_name.get(self.name)

    def _outcome(self, text: str) -> str:
        if outcome := cells.outcome_named(strip_ansi(text)):
            return outcome
        if not any(char.isdigit() for char in text):
            cause = f"expected passed, failed, ungradable, skipped or a score, got {shown(text)}"
            raise InputError(cause)
        return self._graded(self._number(text))

    def _graded(self, score: float) -> str:
        if _EXIT_CODE(self.column):
            return "failed" if score else "passed"
        if self._pass_mark is None and score > DEFAULT_PASS_MARK:
            raise InputError(f"a score of {score:g} is over 1; say what passes with --pass-mark")
        mark = DEFAULT_PASS_MARK if self._pass_mark is None else self._pass_mark
        return "passed" if score >= mark else "failed"

    def _time(self, text: str) -> str:
        order = self._date_order if dates.needs_order(text) else None
        return spell_time(dates.parse_moment(text, order))

    def _number(self, text: str) -> float:
        if self._table.delimiter == "," and not self._unit and _PLAIN_DECIMAL(text):
            return float(text)
        if self.name == "duration_s" and (seconds := cells.clock_seconds(text)) is not None:
            return seconds
        digits, unit = self._without_unit(text)
        mark = self._settled_mark(digits) if cells.has_two_readings(digits) else "."
        number = cells.parse_number(digits, mark)
        divisor = _PER_UNIT.get(unit or self._unit)
        return number / divisor if divisor else number

    def _without_unit(self, text: str) -> tuple[str, str]:
        parts = _UNITS[self.name](text) if self.name in _UNITS and len(text) < 100 else None
        return (parts[1], parts[2]) if parts else (text, "")

    def _settled_mark(self, digits: str) -> str:
        delimiter = self._table.delimiter
        if "." in digits and delimiter in (",", None):
            return "."
        if self._decimal_mark:
            return self._decimal_mark
        if delimiter != ";" and ("." in digits or self._is_whole):
            return "."
        readings = " or ".join(str(cells.parse_number(digits, mark)) for mark in ".,")
        raise InputError(
            f"{shown(digits)} is ambiguous: {readings}? Save numbers without thousands"
            " separators, or with another number of decimals"
        )

    @cached_property
    def _decimal_mark(self) -> str | None:
        """What this column proves, or else another that holds amounts."""
        amounts = [column for column in self._table.columns if _holds_amounts(column)]
        for columns in ([self.column], amounts):
            for text in self._texts(columns):
                if mark := cells.decimal_mark(self._without_unit(text)[0]):
                    return mark
        return None

    @cached_property
    def _date_order(self) -> dates.DateOrder | None:
        orders = (dates.date_order(text) for text in self._texts([self.column]))
        return next((order for order in orders if order), None)

    def _texts(self, columns: list[str]) -> Iterator[str]:
        for _, row in self._table.rows():
            for column in columns:
                if isinstance(cell := cell_at(row, column), str):
                    yield cell.strip()


def _holds_amounts(column: str) -> bool:
    field = FIELDS.get((field_named(column) or "").partition(".")[0])
    return field is not None and "DOUBLE" in field.sql


def _identifier(text: str) -> str:
    if _ROUNDED_BY_SPREADSHEET(text):
        cause = f"{shown(text)} is an id that a spreadsheet has rounded"
        raise InputError(f"{cause}; export it again with the column formatted as text")
    return text


def _json_cell(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        raise InputError(f"expected JSON, got {shown(text)}") from None


def _names(text: str) -> Any:
    return _json_cell(text) if text.startswith("[") else re.split(r"\s*[,;|]\s*", text)
