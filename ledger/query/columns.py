"""SQL for the trial fields, made from their one definition in `records.trial`."""

from collections.abc import Collection, Iterable

import orjson

from ledger.errors import InputError, shown, suggestion
from ledger.query.engine import literal, one_of, statement
from ledger.records.trial import FIELDS, KEY, MAP_FIELDS, RESULT, SERIES
from ledger.records.values import clean_name

LINE_COLUMNS = {
    "batch": "VARCHAR",
    "received_at": "TIMESTAMP",
    "line": "INTEGER",
    "stored": "VARCHAR",
}
NO_LINES = "(SELECT {} WHERE false)".format(
    ", ".join(f"NULL::{sql} AS {name}" for name, sql in LINE_COLUMNS.items())
)


def listed(names: Iterable[str], pattern: str = "{0}") -> str:
    return ", ".join(map(pattern.format, names))


def series_id(names: Iterable[str] = SERIES) -> str:
    """128 bits that stand for the given columns. Grouping by them is much the quicker."""
    return f"md5(to_json(row({listed(names)})))::UUID"


def in_runs(runs: Collection[str]) -> str:
    """A condition on a trial. `""` stands for no run."""
    return f"({one_of('run_id', runs)}{' OR run_id IS NULL' if '' in runs else ''})"


def part_query(lines: str) -> str:
    """The cache's rows for a relation that has `LINE_COLUMNS`."""
    structure = {"kind": "VARCHAR", "v": "INTEGER", "records": "VARCHAR[]"}
    structure |= {name: field.sql for name, field in FIELDS.items()}
    return statement(
        "part",
        lines=lines,
        structure=literal(orjson.dumps(structure).decode()),
        trial_columns=", ".join(f"{_with_default(name)} AS {name}" for name in FIELDS),
        key=listed(KEY),
        series_id=series_id(),
    )


def field_sql(field: str) -> tuple[str, str]:
    """The SQL and its type for a field as users name it: `model`, `params.arm`."""
    name, dot, key = field.partition(".")
    if name not in FIELDS:
        raise InputError(f"{shown(field)} is not a trial field{suggestion(name, list(FIELDS))}")
    if name not in MAP_FIELDS:
        if dot:
            raise InputError(f"{shown(field)} is not a trial field: {name} has no parts")
        return name, FIELDS[name].sql
    if not key:
        raise InputError(f"{name} holds several values; name one, as in {name}.NAME")
    item_type = FIELDS[name].sql.removesuffix(")").rpartition(" ")[2]
    return f"{name}[{literal(clean_name(key))}]", item_type


def _with_default(name: str) -> str:
    field, column = FIELDS[name], f"fields.{name}"
    if field.is_map:
        return f"map_from_entries(list_sort(map_entries(coalesce({column}, MAP {{}}))))"
    if field.sql.endswith("[]"):
        return f"coalesce({column}, [])"
    return column if field.default is None else f"coalesce({column}, {field.default})"


def disputed_query(every: str, suspects: str) -> str:
    return statement(
        "disputed", every=every, suspects=suspects, key=listed(KEY), result=listed(RESULT)
    )


def no_rows() -> str:
    """A relation with the cache's columns, for a store that is empty."""
    return f"({part_query(NO_LINES)})"
