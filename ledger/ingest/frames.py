"""Take a DataFrame's rows for trials. Neither pandas nor numpy is imported for it."""

from collections.abc import Iterable, Mapping
from typing import Any

from ledger.records.canonical import Record
from ledger.records.trial import MAP_FIELDS

# What the `trials` view and an export have besides a trial's fields.
_DERIVED = frozenset(
    {"id", "kind", "v", "received_at", "series_id", "happened_at", "line", "month"}
)
# pandas makes floats of whole numbers when their column has a gap.
_OFTEN_NUMBERED = ("case_id", "run_id", "part")


def rows_of(table: Any) -> Iterable[Any]:
    """The rows of a pandas DataFrame, with its index if that is named. Anything else as it is."""
    if not (hasattr(table, "columns") and hasattr(table, "reset_index")):
        rows: Iterable[Any] = table
        return rows
    named = [name for name in table.index.names if name and name not in table.columns]
    return list((table.reset_index(named) if named else table).to_dict("records"))


def plain_fields(row: Mapping[str, Any]) -> Record:
    """A row's trial fields as plain values. A column `scores.quality` is an entry of `scores`."""
    fields: Record = {}
    entries: dict[str, Record] = {}
    for column, cell in row.items():
        value = _plain(cell)
        name, _, key = str(column).partition(".")
        if column in _DERIVED or _is_gap(value):
            continue
        if key and name in MAP_FIELDS:
            entries.setdefault(name, {})[key] = value
        elif column in MAP_FIELDS:
            fields[column] = _plain_map(value)
        elif column in _OFTEN_NUMBERED and isinstance(value, float) and value.is_integer():
            fields[column] = int(value)
        else:
            fields[column] = value
    for name, more in entries.items():
        if isinstance(whole := fields.get(name, {}), dict):
            fields[name] = whole | more
    return fields


def _plain(value: Any) -> Any:
    if not type(value).__module__.startswith("numpy"):
        return value
    # In nanoseconds, a time would become a number.
    return (value.astype("datetime64[us]") if value.dtype.kind == "M" else value).tolist()


def _plain_map(value: Any) -> Any:
    """Arrow gives a map as a list of pairs."""
    is_pairs = isinstance(value, list) and all(
        isinstance(each, tuple) and len(each) == 2 for each in value
    )
    if is_pairs or isinstance(value, Mapping):
        return {key: _plain(item) for key, item in dict(value).items()}
    return value


def _is_gap(value: object) -> bool:
    is_nan = isinstance(value, float) and value != value
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")
