"""The store at one moment, as DuckDB views on a connection that can write nothing."""

import threading
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ledger.errors import NotFoundError, StoreError
from ledger.query.columns import disputed_query, no_rows
from ledger.query.engine import connect, literal, literal_paths, literal_rows, parquet, statement
from ledger.records.batch import ancestry
from ledger.records.retraction import withdrawn
from ledger.storage.catalog import Snapshot

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Row = dict[str, Any]

_HIDDEN = "(SELECT batch, line FROM internal.standing WHERE standing <> 'counts')"
_UNCOUNTED = (
    "(SELECT batch, line FROM internal.standing WHERE standing IN ('retracted', 'conflict'))"
)


class Tables(NamedTuple):
    """The files that hold every line of one snapshot."""

    parts: list[Path]
    disputed: Path | None


class Session:
    """Library code reads the `internal` schema:

    - `lines`: every stored line; the same record can stand in several batches
    - `retracted`: each `id` that a standing `retraction` names
    - `standing`: the trials that might not count, and whether they do
    - `evidence`: the trials that count
    """

    def __init__(
        self,
        snapshot: Snapshot,
        tables: Tables,
        heads: list[str] | None = None,
        *,
        unseen: Iterable[str] = (),
        inverted: bool = False,
        writing_in: Path | None = None,
    ) -> None:
        self.snapshot, self.tables = snapshot, tables
        self.heads = snapshot.history.heads if heads is None else heads
        self._is_past, self._unseen = heads is not None, frozenset(unseen)
        self._done: set[object] = set()
        self._lock = threading.Lock()
        self._answers: dict[str, list[tuple[Any, ...]]] = {}
        self.connection = connect()
        files = tables.parts + ([tables.disputed] if tables.disputed else [])
        if writing_in:
            self.connection.execute(f"SET allowed_directories = {literal_paths([writing_in])}")
        self.connection.execute(
            f"SET allowed_paths = {literal_paths(files)}; SET enable_external_access = false;"
            "SET lock_configuration = true; CREATE SCHEMA internal"
        )
        scope = f"WHERE batch IN {literal_rows(self.batches)}" if self._is_past else ""
        self._define_views(scope, inverted)

    def as_of(self, heads: Iterable[str], absent: Iterable[str] = ()) -> "Session":
        """The store as someone saw it who read these heads, and lacked the `absent` batches."""
        heads, held = sorted(heads), self.snapshot.history.batches
        if lacking := [head for head in heads if head not in held]:
            raise NotFoundError(f"the batch {lacking[0]} is not in the store")
        unseen = held.keys() & absent
        if heads == self.heads and unseen == self._unseen:
            return self
        return Session(self.snapshot, self.tables, heads, unseen=unseen)

    @cached_property
    def batches(self) -> set[str]:
        """The batches that this session reads."""
        held = self.snapshot.history.batches
        return ancestry({key: held[key] for key in held.keys() - self._unseen}, self.heads)

    @cached_property
    def absent(self) -> list[str]:
        """The parents of those batches that it does not read."""
        if not self._is_past:
            return sorted(self.snapshot.history.absent)
        held = self.snapshot.history.batches
        parents = {parent for batch in self.batches for parent in held[batch].parents}
        return sorted(parents - self.batches)

    @cached_property
    def uncounted(self) -> "Session | None":
        """The same store, with the trials that are retracted or in conflict as its `evidence`."""
        if not self.tables.disputed or not self.tuples(f"FROM {_UNCOUNTED} LIMIT 1"):
            return None
        heads = self.heads if self._is_past else None
        return Session(self.snapshot, self.tables, heads, unseen=self._unseen, inverted=True)

    def tuples(self, query: str) -> list[tuple[Any, ...]]:
        return self._execute(query).fetchall()

    def remembered(self, query: str) -> list[tuple[Any, ...]]:
        """`tuples`, for a small result that is asked for often. A session never changes."""
        if query not in self._answers:
            self._answers[query] = self.tuples(query)
        return self._answers[query]

    def rows(self, query: str) -> list[Row]:
        result = self._execute(query)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def column(self, query: str) -> list[Any]:
        return [row[0] for row in self.tuples(query)]

    def stream(self, query: str) -> Iterator[tuple[Any, ...]]:
        """Rows of a large result, in bounded memory."""
        result = self._execute(query)
        while rows := result.fetchmany(10_000):
            yield from rows

    def copy(self, query: str, target: Path, options: str) -> int:
        """Write a result, on a connection of its own that may. Gives the number of rows."""
        heads = self.heads if self._is_past else None
        writer = Session(
            self.snapshot, self.tables, heads, unseen=self._unseen, writing_in=target.parent
        )
        return int(writer.column(f"COPY ({query}) TO {literal(target)} ({options})")[0])

    def once(self, define: Callable[["Session"], None]) -> None:
        """Add views that few queries need, unless this session has them."""
        with self._lock:
            if define not in self._done:
                define(self)
                self._done.add(define)

    def _define_views(self, scope: str, inverted: bool) -> None:
        parts, disputed = self.tables
        lines = parquet(parts) if parts else no_rows()
        self._execute(f"CREATE VIEW internal.lines AS FROM {lines} {scope}")
        doubtful = parquet([disputed]) if disputed else f"({disputed_query(lines, '0')} LIMIT 0)"
        self._execute(f"CREATE VIEW internal.disputed AS FROM {doubtful} {scope}")
        self._execute(statement("settle", withdrawn=literal_rows(self._withdrawn_retractions())))
        join = f"SEMI JOIN {_UNCOUNTED}" if inverted else f"ANTI JOIN {_HIDDEN}"
        narrowed = f"{join} USING (batch, line)" if disputed else ""
        self._execute(statement("evidence", without_hidden=narrowed))

    def _withdrawn_retractions(self) -> set[str]:
        retractions = "FROM internal.lines WHERE kind = 'retraction'"
        if not self.tuples(f"SELECT 1 {retractions} LIMIT 1"):
            return set()
        named = self.tuples(
            f"SELECT target, list(id) FROM (SELECT id, unnest(targets) AS target {retractions})"
            f" WHERE target IN (SELECT id {retractions}) GROUP BY target"
        )
        return withdrawn(dict(named))

    def _execute(self, query: str) -> "DuckDBPyConnection":
        import duckdb

        try:
            # A cursor each, so that results and threads do not disturb one another.
            return self.connection.cursor().execute(query)
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise StoreError(f"the query could not finish: {error}") from error
