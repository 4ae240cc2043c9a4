"""The store at one moment, as DuckDB views on connections that reach only the cache."""

import threading
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ledger.errors import NotFoundError, StoreError
from ledger.query.columns import disputed_query
from ledger.query.engine import (
    connect,
    literal,
    literal_rows,
    one_of,
    parquet,
    statement,
)
from ledger.query.graph import BatchGraph
from ledger.query.tables import IS_AMENDMENT, Tables
from ledger.records.retraction import withdrawn
from ledger.records.times import parse_time
from ledger.storage.catalog import Snapshot

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Row = dict[str, Any]
Result = TypeVar("Result")

_HIDDEN = "(SELECT batch, line FROM internal.standing WHERE standing <> 'counts')"
_UNCOUNTED = "(FROM internal.standing WHERE standing IN ('retracted', 'conflict'))"


class Session:
    """The modules of `query`, and no others, read the `internal` schema:

    - `lines`: every stored line; the same record can be in several batches
    - `amendments`: those of `AMENDING_KINDS`
    - `retracted`: each `id` that a `retraction` in force names
    - `disputed`: the trials that might not count
    - `standing`: whether each of those `counts`, or is `retracted`, a `twin` or in `conflict`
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
    ) -> None:
        self.snapshot, self.tables = snapshot, tables
        self.heads = snapshot.history.heads if heads is None else heads
        self.is_past, self._unseen = heads is not None, frozenset(unseen)
        self._done: set[object] = set()
        self._lock = threading.RLock()
        self._answers: dict[str, list[tuple[Any, ...]]] = {}
        self._is_inverted = inverted
        self._connection: DuckDBPyConnection | None = None

    @property
    def connection(self) -> "DuckDBPyConnection":
        """A database for users' queries, which holds this session's views and no other's."""
        with self._lock:
            if self._connection is None:
                self._connection = self._connect()
            return self._connection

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
        if not self.is_past:
            return set(self.snapshot.history.batches)
        return self.shared(_graph).ancestry(self.heads, self._unseen)

    @cached_property
    def absent(self) -> list[str]:
        """The parents of those batches that it does not read."""
        lacking = self.snapshot.history.absent
        if not self.is_past:
            return sorted(lacking)
        return sorted(self.shared(_graph).parents_among(lacking | self._unseen, self.batches))

    def pinned_by(self, heads: Iterable[str], without: Iterable[str] = ()) -> set[str]:
        """The `ancestry` of these heads, among the batches that this session reads."""
        heads = self.batches.intersection(heads)
        return self.shared(_graph).ancestry(heads, self._unseen.union(without))

    @cached_property
    def uncounted_places(self) -> list[tuple[str, str | None]]:
        """Each batch with a trial that is retracted or in conflict, and that trial's run."""
        if not self.tables.disputed:
            return []
        return self.tuples(f"SELECT DISTINCT batch, run_id FROM {_UNCOUNTED}")

    @cached_property
    def uncounted(self) -> "Session | None":
        """The same store, with the trials that are retracted or in conflict as its `evidence`."""
        if not self.uncounted_places:
            return None
        heads = self.heads if self.is_past else None
        return type(self)(self.snapshot, self.tables, heads, unseen=self._unseen, inverted=True)

    def shared(self, work: Callable[["Session"], Result]) -> Result:
        """What `work` gives for the whole snapshot, done once for all of its sessions."""
        shared = self.tables.shared
        if work not in shared:
            shared[work] = work(Session(self.snapshot, self.tables) if self.is_past else self)
        result: Result = shared[work]
        return result

    def among(self, batches: Set[str]) -> str:
        """A condition that holds for the lines of these batches.

        Lines lie roughly in order of arrival, so a range of times lets DuckDB skip most of them.
        """
        arrivals = self.shared(_arrivals)
        if not (times := [arrivals[each] for each in batches if each in arrivals]):
            return "false"
        first, last = min(times), max(times)
        in_range = f"received_at BETWEEN TIMESTAMP '{first}' AND TIMESTAMP '{last}'"
        others = [each for each in arrivals.keys() - batches if first <= arrivals[each] <= last]
        if len(others) > len(batches):
            return f"{in_range} AND {one_of('batch', batches)}"
        return f"{in_range} AND NOT {one_of('batch', others)}" if others else in_range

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

    def arrays(self, query: str) -> dict[str, Any]:
        """A large result of numbers, as a numpy array for each column."""
        return self._execute(query).fetchnumpy()

    def stream(self, query: str, size: int = 10_000) -> Iterator[tuple[Any, ...]]:
        """Rows of a large result, in bounded memory."""
        result = self._execute(query)
        while rows := result.fetchmany(size):
            yield from rows

    def copy(self, query: str, target: Path, options: str) -> int:
        """Write a result, on a connection of its own that may. Gives the number of rows."""
        with _as_store_errors():
            writer = self._connect(target.parent)
            ((count,),) = writer.execute(
                f"COPY ({query}) TO {literal(target)} ({options})"
            ).fetchall()
        return int(count)

    def once(self, define: Callable[["Session"], None]) -> None:
        """Add views that few queries need, unless this session has them."""
        with self._lock:
            if define not in self._done:
                define(self)
                self._done.add(define)

    def _execute(self, query: str) -> "DuckDBPyConnection":
        with _as_store_errors():
            # A cursor each, so that results and threads do not disturb one another.
            return self.tables.database.cursor().execute(f"USE {self._catalog}; {query}")

    @cached_property
    def _catalog(self) -> str:
        """Where this session's views are, in the database that it shares with others."""
        name = self.tables.database.add_catalog(owner=self)
        amendments = self.tables.amendments if self.is_past else self.tables.lines
        views = self._schema(self.tables.lines, amendments, "TABLE")
        self.tables.database.cursor().execute(f"USE {name}; {views}")
        return name

    def _connect(self, *writable: Path) -> "DuckDBPyConnection":
        parts, disputed = self.tables.parts, self.tables.disputed
        connection = connect(files=[*parts, disputed] if disputed else parts, folders=writable)
        lines = self.tables.stored_lines
        with _as_store_errors():
            return connection.execute(self._schema(lines, lines, "VIEW"))

    def _schema(self, all_lines: str, all_amendments: str, relation: str) -> str:
        """The statements that make the `internal` schema.

        `relation` is TABLE to work out at once which lines count, or VIEW to leave that to each
        query.
        """
        disputed = self.tables.disputed
        scope = f"WHERE {self.among(self.batches)}" if self.is_past else ""
        lines = f"(FROM {all_lines} {scope})"
        amendments = f"(FROM (FROM {all_amendments} {scope}) WHERE {IS_AMENDMENT})"
        statements = [
            "CREATE SCHEMA internal",
            f"CREATE VIEW internal.lines AS {lines}",
            f"CREATE VIEW internal.amendments AS {amendments}",
        ]
        if disputed or ("retraction", 1) in self.tables.kinds:
            none_disputed = f"({disputed_query(lines, '0')} LIMIT 0)"
            doubtful = parquet([disputed]) if disputed else none_disputed
            withdrawn_ids = literal_rows(self._withdrawn_retractions(amendments))
            statements += [
                f"CREATE VIEW internal.disputed AS FROM {doubtful} {scope}",
                statement("settle", relation=relation, withdrawn=withdrawn_ids),
            ]
        else:
            statements.append(statement("nothing_to_settle"))
        join = f"SEMI JOIN {_UNCOUNTED}" if self._is_inverted else f"ANTI JOIN {_HIDDEN}"
        narrowed = f"{join} USING (batch, line)" if disputed else ""
        return ";".join([*statements, statement("evidence", without_hidden=narrowed)])

    def _withdrawn_retractions(self, amendments: str) -> set[str]:
        if ("retraction", 1) not in self.tables.kinds:
            return set()
        retractions = f"FROM {amendments} WHERE kind = 'retraction'"
        named = self.tables.database.cursor().execute(
            f"SELECT target, list(id) FROM (SELECT id, unnest(targets) AS target {retractions})"
            f" WHERE target IN (SELECT id {retractions}) GROUP BY target"
        )
        return withdrawn(dict(named.fetchall()))


def _graph(session: Session) -> BatchGraph:
    return BatchGraph(session.snapshot.history.batches)


def _arrivals(session: Session) -> dict[str, datetime]:
    """Each batch's `received_at`, as the tables have it."""
    batches = session.snapshot.history.batches.values()
    return {each.id: parse_time(each.received_at).replace(tzinfo=None) for each in batches}


@contextmanager
def _as_store_errors() -> Iterator[None]:
    import duckdb

    try:
        yield
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise StoreError(f"the query could not finish: {error}") from error
