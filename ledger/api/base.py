"""What every part of the `Ledger` object shares."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ledger.query.grades import require_grader
from ledger.query.names import where_by_id
from ledger.query.reader import Reader
from ledger.query.selection import Selection, Where
from ledger.storage.store import Store

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]


class Base:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._reader = Reader(store)

    @property
    def path(self) -> Path:
        """The store's folder."""
        return self._store.layout.root

    def _selection(self, *, where: Where | None = None, **choices: Any) -> Selection:
        """The trials that a caller chose, who may have given a prompt by its name."""
        if choices.get("grader") is not None:
            require_grader(self._reader.session(quiet=True), choices["grader"])
        if where:
            where = {**where, **where_by_id(self._reader, where)}
        return Selection(where=where, **choices)


def name_of_scheme(scheme: PathLike | None) -> str | None:
    if scheme is None:
        return None
    from ledger.series.scheme import scheme_name

    return scheme_name(scheme)


def listed_paths(given: Paths) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given))
