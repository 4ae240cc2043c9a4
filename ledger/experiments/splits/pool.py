"""Read a pool of cases from a table, or from rows."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from ledger.errors import InputError, counted, shown, warn
from ledger.experiments.splits.content import contents, text_content
from ledger.experiments.splits.split import Case
from ledger.formats.table.columns import squashed
from ledger.formats.table.layout import find_table
from ledger.query import lookup
from ledger.query.session import Session
from ledger.records.canonical import canonical_bytes
from ledger.records.values import clean_name, clean_settings
from ledger.sources.encoding import check_encoding
from ledger.sources.files import text_source
from ledger.sources.source import Place, Source

Pool = str | os.PathLike[str] | Iterable[Mapping[str, Any]]

_ID_COLUMNS = ("case_id", "case", "id")
_MOST_LABEL_CHARS = 200


def read_pool(
    session: Session,
    pool: Pool,
    id_column: str | None,
    content: Sequence[str],
    encoding: str | None,
) -> list[Case]:
    """In order of name."""
    fixtures = contents(session, "fixture")
    reader = _Reader([id_column] if id_column else _ID_COLUMNS, content, fixtures)
    if not isinstance(pool, str | os.PathLike):
        rows = ((f"row {number}", row) for number, row in enumerate(pool, 1))
        return reader.cases(Source("pool", Path()), rows)
    check_encoding(encoding)
    with text_source(Path(pool), encoding) as source:
        source.warn_of_caveat()
        table = find_table(source, reader.has_id)
        if not reader.has_id(table.columns):
            raise source.error(None, reader.lacks_id(table.columns))
        return reader.cases(source, table.rows())


@attrs.define
class _Reader:
    id_columns: Sequence[str]
    content_columns: Sequence[str]
    fixtures: dict[str, str]
    too_long: set[str] = attrs.field(factory=set)

    def has_id(self, columns: Iterable[str]) -> bool:
        return not {*map(squashed, columns)}.isdisjoint(map(squashed, self.id_columns))

    def lacks_id(self, columns: Iterable[str]) -> str:
        return (
            f"no column is called {self.id_columns[0]}; name the one that identifies a case with"
            f" --id-column; there are {shown(list(columns), 200)}"
        )

    def cases(self, source: Source, rows: Iterable[tuple[Place, Any]]) -> list[Case]:
        cases: dict[str, Case] = {}
        for place, row in rows:
            try:
                case = self._case(row)
                if cases.setdefault(case.case_id, case) != case:
                    raise InputError(f"the case {shown(case.case_id)} is here twice, and differs")
            except InputError as error:
                raise source.error(place, error) from None
        if not cases:
            raise source.error(None, "there is no case in it")
        if self.too_long:
            passed = ", ".join(sorted(self.too_long))
            warn(f"{source.name}: columns too long to be labels: {passed}; see --content")
        if bare := sum(not case.content for case in cases.values()):
            warn(
                f"{source.name}: no content or fixture is given for {counted(bare, 'case')}, so a"
                " renamed copy would not be noticed; see --content"
            )
        return [
            attrs.evolve(
                case, labels={k: v for k, v in case.labels.items() if k not in self.too_long}
            )
            for _, case in sorted(cases.items())
        ]

    def _case(self, row: object) -> Case:
        if not isinstance(row, Mapping):
            raise InputError(f"expected names and values, got {shown(row)}")
        cells = dict(row)
        if not self.has_id(map(str, cells)):
            raise InputError(self.lacks_id(cells))
        case_id = clean_name(_take(cells, *self.id_columns))
        if not case_id:
            raise InputError("the case has no name")
        fixture = _take(cells, "fixture")
        if fixture := fixture and lookup.id_prefix(fixture):
            matches = [fixture] if fixture in self.fixtures else self.fixtures
            fixture = lookup.only_match(
                fixture, (f for f in matches if f.startswith(fixture)), "fixture"
            )
        content = self._content(cells) or self.fixtures.get(fixture)
        labels = {name.removeprefix("labels."): value for name, value in _flat(cells)}
        self.too_long.update(k for k, v in labels.items() if len(str(v)) > _MOST_LABEL_CHARS)
        kept = {name: value for name, value in labels.items() if name not in self.too_long}
        return Case(case_id, content, fixture or None, clean_settings(kept) or {})

    def _content(self, cells: dict[str, Any]) -> str | None:
        values = [_take(cells, column) for column in sorted(self.content_columns or ["content"])]
        if all(value == "" for value in values):
            if self.content_columns:
                raise InputError(f"the case has no {' or '.join(self.content_columns)}")
            return None
        return text_content(
            [each if isinstance(each, str) else canonical_bytes(each).decode() for each in values]
        )


def _take(cells: dict[str, Any], *names: str) -> Any:
    """Remove the first of these columns that is there, and give its cell."""
    columns = {squashed(str(column)): column for column in cells}
    found = next((columns[name] for name in map(squashed, names) if name in columns), None)
    value = None if found is None else cells.pop(found)
    return "" if value is None else value


def _flat(cells: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    """The single values, by their dotted paths."""
    for name, value in cells.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{name}.")
        elif isinstance(value, str | int | float) and value != "":
            yield f"{prefix}{name}", value
