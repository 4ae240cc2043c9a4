"""The result of a user's query, as plain rows."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import orjson

from ledger.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation


def column_names(relation: "DuckDBPyRelation") -> list[str]:
    """The names, made distinct so that no column is lost from a JSON object."""
    names: list[str] = []
    for name in relation.columns:
        while name in names:
            name += "_"
        names.append(name)
    return names


def plain_rows(relation: "DuckDBPyRelation") -> Iterator[dict[str, Any]]:
    """Rows one at a time, with JSON columns parsed."""
    import duckdb

    names = column_names(relation)
    as_json = [
        name for name, kind in zip(names, relation.types, strict=True) if str(kind) == "JSON"
    ]
    try:
        for values in relation.iter_rows():
            row = dict(zip(names, values, strict=True))
            yield row | {name: orjson.loads(row[name] or "null") for name in as_json}
    except (duckdb.Error, ValueError, OverflowError) as error:
        raise InputError(f"the query failed: {error}") from None
