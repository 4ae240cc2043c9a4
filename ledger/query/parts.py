"""Write the cache's Parquet files, each named by its hash."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from ledger.errors import InputError, StoreError
from ledger.query.columns import LINE_COLUMNS, disputed_query, in_runs, listed, part_query
from ledger.query.engine import Database, literal, parquet, statement
from ledger.records.batch import Batch
from ledger.records.times import parse_time
from ledger.records.trial import MAP_FIELDS
from ledger.storage.files import PendingFile, file_hash
from ledger.storage.segment import MAX_SEGMENT_BYTES

# How much is parsed in one go; this bounds the memory that a build takes.
_PART_BYTES = 192 * 2**20
_USUAL_LINE_BYTES = 2**20
_MANY_RUNS = 200
_SEPARATOR = "\x1f"  # cannot stand raw in JSON


class Part(NamedTuple):
    name: str
    rows: int
    batches: Sequence[str]
    kinds: Mapping[str, Sequence[int]]
    """The versions of each kind of record that the part holds."""
    used_maps: Sequence[str]
    """The fields, such as `params`, that are a map and in some trial not empty."""


class PartWriter:
    """Raises `OSError` if the folder cannot be written."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._folder = folder
        self._connection = database.cursor()

    def close(self) -> None:
        self._connection.close()

    def from_batches(self, batches: Iterator[tuple[Batch, bytes]]) -> Part | None:
        """A part that holds the next so many of the batches, or `None` at their end."""
        batch_ids, rows, longest = [], 0, 0
        with PendingFile(self._folder) as scratch:
            for batch, data in batches:
                lines = data.split(b"\n")[:-1]
                prefix = _SEPARATOR.join([batch.id, _received_at(batch), "%d", "%b\n"]).encode()
                scratch.file.writelines(map(prefix.__mod__, enumerate(lines)))
                batch_ids.append(batch.id)
                rows, longest = rows + len(lines), max(longest, *map(len, lines))
                if scratch.file.tell() > _PART_BYTES:
                    break
            scratch.file.close()
            if not batch_ids:
                return None
            # DuckDB sizes its buffers by this limit.
            limit = 2 * _USUAL_LINE_BYTES if longest < _USUAL_LINE_BYTES else MAX_SEGMENT_BYTES
            lines_sql = (
                f"read_csv({literal(scratch.path)}, columns = {LINE_COLUMNS}, header = false,"
                f" delim = '{_SEPARATOR}', quote = '', escape = '', auto_detect = false,"
                f" hive_partitioning = false, max_line_size = {limit}, buffer_size = {2 * limit})"
            )
            return self._part(part_query(lines_sql), rows, batch_ids)

    def merged(self, parts: Iterable[Part], paths: Iterable[Path]) -> Part:
        parts = list(parts)
        batches = [batch for part in parts for batch in part.batches]
        return self._part(f"FROM {parquet(paths)}", sum(part.rows for part in parts), batches)

    def disputed(
        self, every: list[Path], new: list[Path], earlier: Path | None, retractable: list[Path]
    ) -> str | None:
        """A new file of the trials that might not count, or `None` if the new rows add none.

        `retractable` are the parts that have yet to be searched for retracted trials.
        """
        suspects = statement(
            "repeated_keys", every=parquet(every), new=parquet(new), in_new_runs=self._in_runs(new)
        )
        if retractable:
            suspects += " UNION " + statement(
                "retracted_keys", every=parquet(every), retractable=parquet(retractable)
            )
        ((found,),) = self._run(f"CREATE OR REPLACE TEMP TABLE suspects AS {suspects}")
        if not found:
            return None
        query = disputed_query(parquet(every), "FROM suspects")
        if earlier:
            query += f" UNION ALL FROM {parquet([earlier])} WHERE key_hash NOT IN (FROM suspects)"
        return self._write(query)

    def _in_runs(self, parts: list[Path]) -> str:
        """A condition that holds for the trials of these parts' runs, and perhaps for others."""
        runs = self._run(
            f"SELECT DISTINCT coalesce(run_id, '') FROM {parquet(parts)} WHERE is_trial"
            f" LIMIT {_MANY_RUNS}"
        )
        return in_runs([run for (run,) in runs]) if len(runs) < _MANY_RUNS else "true"

    def _part(self, query: str, rows: int, batches: list[str]) -> Part:
        name = self._write(query)
        maps = sorted(MAP_FIELDS)
        held = self._run(
            f"SELECT kind, v, {listed(maps, 'max(cardinality({0}))')}"
            f" FROM {parquet([self._folder / name])} GROUP BY kind, v"
        )
        kinds, used_maps = defaultdict(list), set[str]()
        for kind, version, *sizes in held:
            used_maps.update(compress(maps, sizes))
            if kind is not None and version is not None:
                kinds[kind].append(version)
        return Part(name, rows, batches, dict(kinds), sorted(used_maps))

    def _write(self, query: str) -> str:
        with PendingFile(self._folder) as pending:
            pending.file.close()
            self._run(
                f"COPY ({query}) TO {literal(pending.path)} (FORMAT parquet, COMPRESSION zstd,"
                " COMPRESSION_LEVEL 1, ROW_GROUP_SIZE 65536, USE_TMP_FILE false)"
            )
            name = file_hash(pending.path) + ".parquet"
            # No fsync: a file that a crash leaves short fails its hash and is built again.
            with suppress(PermissionError):  # Windows, while a reader has the same file open
                pending.path.replace(self._folder / name)
            return name

    def _run(self, query: str) -> list[tuple[Any, ...]]:
        try:
            return self._connection.execute(query).fetchall()
        except duckdb.IOException as error:
            raise OSError(str(error)) from error
        except duckdb.InvalidInputException as error:
            cause = str(error).partition("\n")[0][:200]
            raise StoreError(
                f"a stored line cannot be read ({cause}); `ledger verify` says more"
            ) from error


def _received_at(batch: Batch) -> str:
    try:
        return parse_time(batch.received_at).replace(tzinfo=None).isoformat()
    except InputError as error:
        raise StoreError(f"batch {batch.id}: received_at: {error}") from None
