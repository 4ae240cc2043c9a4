"""A user's query: that it only reads, and its result as plain rows."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import orjson

from ledger.errors import InputError
from ledger.query.engine import literal

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

_QUERY_NODES = re.compile(r'"type":"(\w+)_NODE"').findall
_READING_NODES = {"SELECT", "SET_OPERATION", "CTE", "RECURSIVE_CTE"}


def check_only_reads(connection: "DuckDBPyConnection", query: str) -> None:
    """One SELECT, with no COPY or other write tucked into a WITH clause."""
    import duckdb

    if [each.type for each in connection.extract_statements(query)] != [
        duckdb.StatementType.SELECT
    ]:
        raise InputError("expected exactly one SELECT statement")
    ((tree,),) = connection.execute(f"SELECT json_serialize_sql({literal(query)})").fetchall()
    # Quotes inside the query's own strings are escaped here, so they cannot match.
    if not set(_QUERY_NODES(tree)) <= _READING_NODES:
        raise InputError("a query may only read")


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
