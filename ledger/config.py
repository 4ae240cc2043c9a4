"""Turn settings into attrs classes, checked by their types, with each problem located.

`read_settings` takes what a user wrote, and `structure` what a record holds. cattrs is imported
with the first of them, so that declaring a class of settings costs nothing.
"""

import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from types import GenericAlias
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, TypeVar, get_args, get_origin

import attrs

from ledger.errors import InputError, shown, suggestion
from ledger.records.canonical import MAX_SAFE_INTEGER
from ledger.records.values import clean_name
from ledger.sources.files import read_toml

if TYPE_CHECKING:
    from cattrs import Converter

Settings = TypeVar("Settings")
Source = str | os.PathLike[str] | Mapping[str, Any] | None
Place = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""
_Hook = Callable[[Any, Any], Any]


class Bounds(NamedTuple):
    """Annotates a number. With `exclusive`, it may equal neither end."""

    least: float
    most: float = math.inf
    exclusive: bool = False

    def __call__(self, number: float) -> None:
        is_at_end = number in (self.least, self.most)
        if not (self.least < number < self.most or (is_at_end and not self.exclusive)):
            raise InputError(f"expected {self._in_words()}, got {number:g}")

    def _in_words(self) -> str:
        least, most = f"{self.least:g}", f"{self.most:g}"
        if self.most == math.inf:
            return f"more than {least}" if self.exclusive else f"{least} or more"
        return f"more than {least} and less than {most}" if self.exclusive else f"{least} to {most}"


class Reads(NamedTuple):
    """Annotates a type whose value this function reads, in place of the usual way."""

    read: Callable[[Any], object]


Share = Annotated[float, Bounds(0, 1)]
Chance = Annotated[float, Bounds(0, 1, exclusive=True)]
Count = Annotated[int, Bounds(1)]


class Document(NamedTuple):
    """Settings that are not yet checked."""

    values: Mapping[str, Any]
    origin: str = ""
    """What starts each line of a message about them: `policy.toml: `."""


class Dialect:
    """How a kind of file gives its tables, and is told its problems. This is that of policies."""

    def table(self, value: object, kind: Any) -> Mapping[str, Any]:
        """The keys and values that are to become a `kind`: an attrs class or a dict."""
        return as_table(value)

    def problem(self, place: Place, cause: str) -> str:
        """`panels.rule.passes: CAUSE`."""
        keys = (f".{key}" if _is_bare(key) else f"[{key!r}]" for key in place)
        return f"{''.join(keys).removeprefix('.')}: {cause}" if place else cause

    def missing(self, place: Place) -> str:
        return self.problem(place, "this key is required")

    def unknown(self, place: Place, key: str, known: list[str]) -> str:
        return self.problem(place, f"unknown key {shown(key)}{suggestion(key, known)}")

    def message(self, lines: list[str]) -> str:
        return "\n".join(lines)


_POLICIES = Dialect()


def load(source: Source) -> Document:
    """From a TOML file, from its settings, or from nothing."""
    if source is None or isinstance(source, Mapping):
        return Document(source or {})
    return Document(read_toml(source), f"{os.fspath(source)}: ")


def read_settings(
    cls: type[Settings],
    source: Source | Document,
    *,
    rule: str | None = None,
    defaults: Mapping[str, object] = {},
    overrides: Mapping[str, object] = {},
    dialect: Dialect = _POLICIES,
) -> Settings:
    """The source may name its `rule`, if it has one. Overrides that are not `None` win."""
    values, origin = source if isinstance(source, Document) else load(source)
    settings = {**defaults, **values}
    if rule and (named := settings.pop("rule", rule)) != rule:
        raise InputError(f"{origin}rule: expected {rule!r}, got {shown(named)}")
    settings |= {key: value for key, value in overrides.items() if value is not None}
    return structure(cls, settings, origin, dialect)


def structure(
    cls: type[Settings], settings: Mapping[str, Any], origin: str = "", dialect: Dialect = _POLICIES
) -> Settings:
    """Raises one `InputError` with a line for each thing that is wrong."""
    try:
        return _converter(dialect).structure(settings, cls)
    except (ExceptionGroup, InputError) as error:
        lines = [origin + problem for problem in _problems(error, (), dialect)]
        raise InputError(dialect.message(lines)) from None


def unstructure(settings: object) -> Any:
    """As plain data, without the defaults."""
    return _converter(_POLICIES).unstructure(settings)


def check_value(name: str, value: object, kind: Any) -> Any:
    """One argument, checked as a policy's value of that type would be."""
    try:
        return _converter(_POLICIES).structure(value, kind)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def as_table(value: object) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"expected a table of keys and values, got {shown(value)}")
    return value


def _problems(error: Exception, place: Place, dialect: Dialect) -> Iterator[str]:
    """cattrs nests its errors as the settings are nested, and notes the key on each."""
    import cattrs

    if isinstance(error, cattrs.ClassValidationError | cattrs.IterableValidationError):
        noted, others = error.group_exceptions()
        for inner, note in noted:
            key = note.name if isinstance(note, cattrs.AttributeValidationNote) else note.index
            yield from _problems(inner, (*place, key), dialect)
        for inner in others:
            yield from _problems(inner, place, dialect)
    elif isinstance(error, cattrs.ForbiddenExtraKeysError):
        for key in sorted(map(str, error.extra_fields)):
            yield dialect.unknown(place, key, list(attrs.fields_dict(error.cl)))
    elif isinstance(error, KeyError):
        yield dialect.missing(place)
    else:
        for line in str(error).split("\n"):
            yield dialect.problem(place, line)


def _is_bare(key: str | int) -> bool:
    return isinstance(key, str) and re.fullmatch(r"[\w-]+", key) is not None


@cache
def _converter(dialect: Dialect) -> "Converter":
    """Unlike cattrs' own hooks, these never coerce: `"no"` is not true, nor 2.5 a count."""
    import cattrs

    converter = cattrs.Converter(forbid_extra_keys=True, omit_if_default=True)

    def table_hook(kind: Any) -> _Hook:
        read: _Hook
        if attrs.has(kind):
            read = converter.gen_structure_attrs_fromdict(kind)
        else:
            read = cattrs.cols.mapping_structure_factory(kind, converter)
        return lambda value, _: read(dialect.table(value, kind), kind)

    def sequence_hook(kind: Any) -> _Hook:
        as_list: Any = GenericAlias(list, get_args(kind)[:1])
        read = cattrs.cols.list_structure_factory(as_list, converter)
        return lambda value, _: get_origin(kind)(read(_items(value), as_list))

    def annotated(value: object, kind: Any) -> object:
        base, *notes = get_args(kind)
        if isinstance(notes[0], Reads):
            return notes[0].read(value)
        result = converter.structure(value, base)
        for check in notes:
            check(result)
        return result

    converter.register_structure_hook(bool, lambda value, _: _flag(value))
    converter.register_structure_hook(int, lambda value, _: _whole(value))
    converter.register_structure_hook(float, lambda value, _: _number(value))
    converter.register_structure_hook(str, lambda value, _: clean_name(value) or "")
    converter.register_structure_hook_func(_is_a(Literal), _choice)
    register = converter.register_structure_hook_factory
    register(attrs.has, table_hook)
    register(_is_a(dict), table_hook)
    register(_is_a(list, tuple), sequence_hook)
    register(_is_a(Annotated), lambda kind: lambda value, _: annotated(value, kind))
    return converter


def _is_a(*origins: object) -> Callable[[object], bool]:
    return lambda kind: get_origin(kind) in origins


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"expected true or false, got {shown(value)}")
    return value


def _number(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise InputError(f"expected a number, got {shown(value)}")
    if not abs(value) <= MAX_SAFE_INTEGER:
        raise InputError(f"expected a finite number of a usual size, got {shown(value)}")
    return float(value)


def _whole(value: object) -> int:
    number = _number(value)
    if not number.is_integer():
        raise InputError(f"expected a whole number, got {shown(value)}")
    return int(number)


def _choice(value: object, kind: Any) -> object:
    if value not in get_args(kind):
        raise InputError(f"expected {' or '.join(map(repr, get_args(kind)))}, got {shown(value)}")
    return value


def _items(value: object) -> object:
    """One value stands for a list of one."""
    return value if isinstance(value, list | tuple) else [value]
