"""Open DuckDB, and build SQL in which users' text stays text."""

import os
import tempfile
import threading
import weakref
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

import orjson

from ledger.errors import InputError, shown

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_MOST_IN_A_PLAIN_LIST = 200
_SQL_FOLDER = Path(__file__).with_name("sql")


def connect(*, files: Iterable[Path] = (), folders: Iterable[Path] = ()) -> "DuckDBPyConnection":
    """A database that reaches only these paths. It is in memory, so that readers share no lock."""
    import duckdb

    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            # DuckDB makes this folder only if it has to spill, and removes it afterwards.
            "temp_directory": f"{tempfile.gettempdir()}/ledger-{os.urandom(8).hex()}",
        }
    )
    connection.execute(
        "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL parquet_metadata_cache = true;"
        "SET enable_progress_bar = false;"
        f"SET allowed_paths = {literal_paths(files)};"
        f"SET allowed_directories = {literal_paths(folders)};"
        "SET enable_external_access = false; SET lock_configuration = true"
    )
    return connection


class Database:
    """One DuckDB for all work on a cache's folders: opening one costs as much as ten queries."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self._folders = list(folders)
        self._connection: DuckDBPyConnection | None = None
        self._lock = threading.Lock()
        self._unused_catalogs: list[str] = []

    def cursor(self) -> "DuckDBPyConnection":
        with self._lock:
            if self._connection is None:
                self._connection = connect(folders=self._folders)
            return self._connection.cursor()

    def add_catalog(self, owner: object) -> str:
        """The name of a new, empty catalog, which lasts at least as long as its owner."""
        name, cursor = f"catalog_{os.urandom(8).hex()}", self.cursor()
        with self._lock:
            while self._unused_catalogs:
                cursor.execute(f"DETACH {self._unused_catalogs.pop()}")
        cursor.execute(f"ATTACH ':memory:' AS {name}")
        # A finalizer may run in the middle of a query, so it leaves the detaching for later.
        weakref.finalize(owner, self._unused_catalogs.append, name)
        return name


def statement(name: str, folder: Path = _SQL_FOLDER, /, **pieces: object) -> str:
    """The text of `<folder>/<name>.sql`, with each `$piece` replaced by SQL."""
    return _template(folder / f"{name}.sql").substitute(pieces)


def literal(text: object) -> str:
    """Text as a SQL value.

    Bound parameters cannot stand in views, and they make DuckDB import pandas where it is
    installed, which takes longer than most queries.
    """
    quoted = "'" + str(text).replace("'", "''") + "'"
    try:
        quoted.encode()
    except UnicodeEncodeError:
        raise InputError(f"{shown(text)} is not valid Unicode") from None
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in quoted else quoted


def literal_rows(texts: Iterable[str]) -> str:
    """A subquery with one row for each text; quick to parse however many there are."""
    listed = literal(orjson.dumps(list(texts)).decode())
    return f"""(SELECT unnest(from_json({listed}, '["VARCHAR"]')))"""


def one_of(column: str, texts: Collection[str]) -> str:
    """A condition. Only against a plain list does DuckDB skip the row groups that cannot match."""
    if 0 < len(texts) <= _MOST_IN_A_PLAIN_LIST:
        return f"{column} IN ({', '.join(map(literal, sorted(texts)))})"
    return f"{column} IN {literal_rows(texts)}"


def literal_paths(paths: Iterable[Path]) -> str:
    return "[" + ", ".join(map(literal, paths)) + "]"


def parquet(paths: Iterable[Path]) -> str:
    return f"read_parquet({literal_paths(paths)}, hive_partitioning = false)"


@cache
def _template(path: Path) -> Template:
    return Template(path.read_text("utf-8"))
