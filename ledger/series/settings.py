"""What registries, schemes and manifests share: they are JSON or TOML, and keep text as it is."""

import re
import tomllib
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import attrs

from ledger.config import Dialect, Document, Place, Reads
from ledger.errors import InputError, shown, suggestion
from ledger.sources.encoding import decode
from ledger.sources.files import read_file
from ledger.sources.source import Source

_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE).search
_WHOLE = re.compile(r"[0-9]{1,9}(\.0)?").fullmatch
_MOST_PROBLEMS = 10


def read_document(path: Path) -> Document:
    return parse_document(read_file(path), str(path), is_json=path.suffix.lower() == ".json")


def parse_document(content: bytes, name: str, *, is_json: bool) -> Document:
    """Text that starts with a brace is JSON, whatever it is called."""
    source, text = Source(name, Path(name)), decode(content, name)
    if conflict := _CONFLICT(text):
        line = text.count("\n", 0, conflict.start()) + 1
        raise source.error(line, "a merge conflict is not resolved")
    is_json = is_json or text.lstrip().startswith("{")
    try:
        values = source.parse_json(text.encode()) if is_json else tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise source.error(None, f"not valid TOML: {error}") from None
    if not isinstance(values, dict):
        raise source.error(None, f"expected names and values, got {shown(values)}")
    return Document(values, f"{name}: ")


def as_text(value: object) -> str:
    """Not cleaned as a name is: a pattern must fit the path that git holds."""
    if not isinstance(value, str | None):
        raise InputError(f"expected text, got {shown(value)}")
    return value or ""


def _as_texts(value: object) -> tuple[str, ...]:
    items = [value] if isinstance(value, str) else value
    if items is None:
        return ()
    if not isinstance(items, list) or not all(item and isinstance(item, str) for item in items):
        raise InputError(f"expected a list of text, got {shown(value)}")
    return tuple(items)


def _as_whole(value: object, least: int) -> int:
    if not _WHOLE(str(value)) or float(str(value)) < least:
        raise InputError(f"expected a whole number from {least}, got {shown(value)}")
    return int(float(str(value)))


Text = Annotated[str, Reads(as_text)]
Texts = Annotated[tuple[str, ...], Reads(_as_texts)]
Version = Annotated[int, Reads(partial(_as_whole, least=0))]
Trials = Annotated[int, Reads(partial(_as_whole, least=1))]


class Extensible:
    """Marks a table that other programs write too, and whose other keys are passed over."""


class _SeriesDialect(Dialect):
    def table(self, value: object, kind: Any) -> Mapping[str, Any]:
        """JSON's null stands for a setting's default, where it has one other than `None`."""
        if not isinstance(value, dict | None):
            raise InputError(f"expected names and values, got {shown(value)}")
        table = value or {}
        if not attrs.has(kind):
            return table
        fields = attrs.fields_dict(kind)
        left_out = {key for key in fields if table.get(key) is None}
        left_out -= {key for key, field in fields.items() if field.default is None}
        if issubclass(kind, Extensible):
            left_out |= table.keys() - fields.keys()
        return {key: item for key, item in table.items() if key not in left_out}

    def problem(self, place: Place, cause: str) -> str:
        return f"{'.'.join(map(str, place))}: {cause}"

    def missing(self, place: Place) -> str:
        return self.problem(place, "is missing")

    def unknown(self, place: Place, key: str, known: list[str]) -> str:
        hint = suggestion(key, known) or f"; expected one of {', '.join(known)}"
        return self.problem((*place, key), f"not a known setting{hint}")

    def message(self, lines: list[str]) -> str:
        if len(lines) > _MOST_PROBLEMS:
            lines = [*lines[:_MOST_PROBLEMS], f"and {len(lines) - _MOST_PROBLEMS:,} more"]
        return "\n".join(lines)


SERIES = _SeriesDialect()
