"""Figures of any shape, in words."""

from collections.abc import Mapping
from typing import Any

import attrs

from ledger.decisions.display import Column, Table
from ledger.records.decision import present
from ledger.records.spelling import words
from ledger.stats.wording import figure


@attrs.frozen
class Figures:
    singles: dict[str, str]
    tables: dict[str, Table]
    """The figures that are made of objects."""


def spell_figures(figures: Mapping[str, Any]) -> Figures:
    singles, tables = {}, {}
    for name, value in present(figures):
        table = _table(_objects(value))
        if table.columns:
            tables[words(name)] = table
        else:
            singles[words(name)] = spelt(value)
    return Figures(singles, tables)


def spelt(value: object) -> str:
    """Any figure, on one line."""
    if isinstance(value, Mapping):
        return ", ".join(f"{words(name)} {spelt(item)}" for name, item in present(value))
    if isinstance(value, list):
        return ", ".join(map(spelt, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    return figure(value) if value is None or isinstance(value, float) else str(value)


def _objects(value: object) -> list[Mapping[str, Any]]:
    """The items of a list of objects, or of an object of objects; else none."""
    if isinstance(value, Mapping) and all(isinstance(item, Mapping) for item in value.values()):
        return [{"name": name, **item} for name, item in value.items()]
    if isinstance(value, list) and all(isinstance(item, Mapping) for item in value):
        return value
    return []


def _table(objects: list[Mapping[str, Any]]) -> Table:
    """Columns of text come first, since they name the rows."""
    keys = list(dict.fromkeys(key for each in objects for key, _ in present(each)))
    keys.sort(key=lambda key: not any(isinstance(each.get(key), str) for each in objects))
    rows = [[spelt(each.get(key)) for key in keys] for each in objects]
    return Table([Column(words(key)) for key in keys], rows)
