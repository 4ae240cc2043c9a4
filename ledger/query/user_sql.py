"""A user's query over the public views, and its result as plain rows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import duckdb
import orjson

from ledger.errors import InputError, shown
from ledger.query.citations import define_citations
from ledger.query.columns import listed
from ledger.query.engine import literal, statement
from ledger.query.session import Session
from ledger.records.trial import FIELDS, SERIES

Params = Sequence[object] | Mapping[str, object]

# Defining `citations` reads every decision, so only a query that may name or list it pays.
_MAY_NEED_CITATIONS = re.compile("citations|show|tables|views|columns", re.IGNORECASE).search
_QUERY_NODES = re.compile(r'"type":"(\w+)_NODE"').findall
_READING_NODES = {"SELECT", "SET_OPERATION", "CTE", "RECURSIVE_CTE"}


def select(session: Session, query: str, params: Params | None = None) -> duckdb.DuckDBPyRelation:
    if isinstance(params, str | bytes) or not isinstance(params, Sequence | Mapping | None):
        raise InputError(f"params: expected a list or a dictionary, got {shown(params)}")
    values = dict(params) if isinstance(params, Mapping) else list(params or ())
    try:
        _check_only_reads(session.connection.cursor(), query)
        session.once(_define_views)
        if _MAY_NEED_CITATIONS(query):
            session.once(define_citations)
        return session.connection.sql(query, params=values or None)
    except (duckdb.Error, UnicodeError) as error:
        raise InputError(f"the query failed: {error}") from None


def _define_views(session: Session) -> None:
    series_fields = listed(SERIES, "any_value({0}) AS {0}")
    views = statement("views", fields=listed(FIELDS), series_fields=series_fields)
    session.connection.cursor().execute(views)


def _check_only_reads(connection: duckdb.DuckDBPyConnection, query: str) -> None:
    """One SELECT, with no COPY or other write tucked into a WITH clause."""
    kinds = [each.type for each in connection.extract_statements(query)]
    if kinds != [duckdb.StatementType.SELECT]:
        raise InputError("expected exactly one SELECT statement")
    ((tree,),) = connection.execute(f"SELECT json_serialize_sql({literal(query)})").fetchall()
    # Quotes inside the query's own strings are escaped here, so they cannot match.
    if not set(_QUERY_NODES(tree)) <= _READING_NODES:
        raise InputError("a query may only read")


def column_names(relation: duckdb.DuckDBPyRelation) -> list[str]:
    """The names, made distinct so that no column is lost from a JSON object."""
    names: list[str] = []
    for name in relation.columns:
        while name in names:
            name += "_"
        names.append(name)
    return names


def plain_rows(relation: duckdb.DuckDBPyRelation) -> Iterator[dict[str, Any]]:
    """Rows one at a time, with JSON columns parsed."""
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
