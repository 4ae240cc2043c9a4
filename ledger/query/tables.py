"""The cache's files for one snapshot, and what all sessions over them share."""

from functools import cached_property
from pathlib import Path
from typing import Any

import attrs

from ledger.query.columns import no_rows
from ledger.query.engine import Database, one_of, parquet
from ledger.records.trial import FIELDS, MAP_FIELDS

AMENDING_KINDS = ("quarantine", "rename", "retraction")
"""The kinds of record that change how others read."""

IS_AMENDMENT = one_of("kind", AMENDING_KINDS)
_MOST_BYTES_TO_LOAD = 2**20


@attrs.frozen
class Tables:
    """The files that hold every line of one snapshot."""

    parts: list[Path]
    disputed: Path | None
    kinds: set[tuple[str, int]]
    """Each kind of record that the parts hold, with its version."""
    used_maps: set[str]
    """The fields that are a map, and not empty in every line."""
    size: int
    database: Database
    shared: dict[object, Any] = attrs.field(factory=dict, init=False, eq=False)
    """What `Session.shared` has worked out."""

    @property
    def are_small(self) -> bool:
        """Whether opening the parts for each query would cost more than loading them once."""
        return self.size <= _MOST_BYTES_TO_LOAD

    @property
    def stored_lines(self) -> str:
        """SQL that reads the parts. A map is slow to read even where it is always empty."""
        if not self.parts:
            return no_rows()
        unused = sorted(MAP_FIELDS - self.used_maps)
        empty = ", ".join(f"MAP {{}}::{FIELDS[name].sql} AS {name}" for name in unused)
        stored = parquet(self.parts)
        return f"(SELECT * REPLACE ({empty}) FROM {stored})" if unused else stored

    @cached_property
    def lines(self) -> str:
        """SQL for the same rows in `database`, from memory if they are few."""
        return self._loaded(self.stored_lines) if self.are_small else self.stored_lines

    @cached_property
    def amendments(self) -> str:
        """SQL for the lines of `AMENDING_KINDS`, from memory, for the many sessions of a replay."""
        return self._loaded(f"{self.lines} WHERE {IS_AMENDMENT}")

    def _loaded(self, rows: str) -> str:
        table = f"{self.database.add_catalog(owner=self)}.main.lines"
        self.database.cursor().execute(f"CREATE TABLE {table} AS FROM {rows}")
        return table
