"""Find the rows and columns in Parquet. Cells become the text that a CSV file would hold."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from ledger.formats.base import Row
from ledger.formats.table.layout import Table, is_our_export, table_of
from ledger.sources.archives import Allowance
from ledger.sources.encoding import PARQUET_MAGIC
from ledger.sources.source import Source

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "memory_limit": "2GB",
    "temp_directory": "",
    "threads": 1,
}
_NESTED = ("struct", "list", "array", "map")
_ROWS_AT_ONCE = 100
_DERIVED_BY_EXPORT = ("series_id", "happened_at", "line", "month")


def is_parquet(source: Source) -> bool:
    return source.head.startswith(PARQUET_MAGIC.decode())


def find_table(source: Source) -> Table:
    with _opened(source) as connection:
        file = connection.sql("FROM file")
        kinds = {name: kind.id for name, kind in zip(file.columns, file.types, strict=True)}
    if {"batch", "key_hash"} <= kinds.keys():
        raise source.error(None, "this is a store's cache; `ledger pull` takes in a store")
    # pandas writes its index under this name.
    for name in ("__index_level_0__", *(_DERIVED_BY_EXPORT if is_our_export(kinds) else ())):
        kinds.pop(name, None)
    is_nested = {name: kind in _NESTED for name, kind in kinds.items()}
    rows = partial(_rows, source, is_nested)
    paths = table_of(rows).columns if any(is_nested.values()) else []
    return Table(list(dict.fromkeys([*kinds, *paths])), rows, ",")


@contextmanager
def _opened(source: Source) -> Iterator["DuckDBPyConnection"]:
    import duckdb

    try:
        with duckdb.connect(config=_SETTINGS) as connection:
            path = glob.escape(str(source.path.absolute())).replace("'", "''")
            yield connection.execute(
                "SET TimeZone = 'UTC'; SET enable_progress_bar = false;"
                f"CREATE VIEW file AS FROM read_parquet('{path}', hive_partitioning = false)"
            )
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0]
        raise source.error(None, f"the Parquet is damaged, cut or too large: {cause}") from None


def _rows(source: Source, is_nested: dict[str, bool]) -> Iterator[Row]:
    allowance, exact = Allowance(source), is_our_export(is_nested)
    with _opened(source) as connection:
        # A few bytes can stand for any number of equal rows.
        ((count,),) = connection.execute("SELECT count(*) FROM file").fetchall()
        allowance.spend(count * len(is_nested))
        texts = ", ".join(_as_text(*column) for column in is_nested.items())
        connection.execute(f"SELECT {texts} FROM file")
        batches = iter(partial(connection.fetchmany, _ROWS_AT_ONCE), [])
        for number, cells in enumerate(chain.from_iterable(batches), 1):
            allowance.spend(sum(map(len, cells)))
            if not any(cells):
                continue
            row: dict[str, Any] = {}
            for (name, nested), cell in zip(is_nested.items(), cells, strict=True):
                if nested:
                    row[name] = source.parse_json(cell.encode()) if cell else None
                else:
                    row[name] = cell if exact else cell.strip()
            yield f"row {number}", row


def _as_text(column: str, is_nested: bool) -> str:
    quoted = '"' + column.replace('"', '""') + '"'
    value = f"to_json({quoted})" if is_nested else quoted
    return f"coalesce({value}::VARCHAR, '')"
