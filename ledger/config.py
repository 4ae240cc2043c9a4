"""Turn settings into attrs classes, checked by their types, with each problem located."""

import math
import re
from collections.abc import Callable, Mapping
from functools import cache
from types import GenericAlias
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args, get_origin

import attrs
import cattrs

from ledger.errors import InputError, shown, suggestion
from ledger.records.canonical import MAX_SAFE_INTEGER
from ledger.records.values import clean_name

Settings = TypeVar("Settings")


class Bounds(NamedTuple):
    """Annotates a number. With `exclusive`, it may equal neither end."""

    least: float
    most: float = math.inf
    exclusive: bool = False

    def __call__(self, number: float) -> None:
        inside = self.least < number < self.most
        if not inside and (self.exclusive or number not in (self.least, self.most)):
            low, high = ("more than ", " and less than ") if self.exclusive else ("", " to ")
            rest = high + f"{self.most:g}" if self.most < math.inf else " or more" * (not low)
            raise InputError(f"expected {low}{self.least:g}{rest}, got {number:g}")


class Reads(NamedTuple):
    """Annotates a type whose value this function reads, in place of the usual way."""

    read: Callable[[Any], object]


Share = Annotated[float, Bounds(0, 1)]
Chance = Annotated[float, Bounds(0, 1, exclusive=True)]
Count = Annotated[int, Bounds(1)]


def structure(cls: type[Settings], settings: Mapping[str, Any], origin: str = "") -> Settings:
    """Raises one `InputError` with a line for each thing that is wrong."""
    try:
        return _converter().structure(settings, cls)
    except (cattrs.BaseValidationError, InputError) as error:
        problems = cattrs.transform_error(error, "", _explain)
        located = (problem.rpartition(" @ ") for problem in problems)
        raise InputError(
            "\n".join(
                f"{origin}{_key_path(place)}{': ' * bool(place)}{line}"
                for cause, _, place in located
                for line in cause.split("\n")
            )
        ) from None


def unstructure(settings: object) -> Any:
    """As plain data, without the defaults."""
    return _converter().unstructure(settings)


def check_value(name: str, value: object, kind: Any) -> Any:
    """One argument, checked as a policy's value of that type would be."""
    try:
        return _converter().structure(value, kind)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


@cache
def _converter() -> cattrs.Converter:
    """Unlike cattrs' own hooks, these never coerce: `"no"` is not true, nor 2.5 a count."""
    converter = cattrs.Converter(forbid_extra_keys=True, omit_if_default=True)
    for plain, read in {bool: _flag, int: _whole, float: _number, str: _text}.items():
        converter.register_structure_hook(plain, _hook(read))
    converter.register_structure_hook_func(_is_a(Literal), _choice)

    def annotated(kind: Any) -> Callable[[Any, Any], Any]:
        base, *notes = get_args(kind)

        def checked(value: object, _: object) -> object:
            if isinstance(notes[0], Reads):
                return notes[0].read(value)
            result = converter.structure(value, base)
            for check in notes:
                check(result)
            return result

        return checked

    def shaped(shape: Callable[[Any], object], make: Callable[[Any], Any]) -> Any:
        def factory(kind: Any) -> Callable[[Any, Any], Any]:
            read = make(kind)
            return lambda value, _: read(shape(value), kind)

        return factory

    def sequence(kind: Any) -> Any:
        as_list: Any = GenericAlias(list, get_args(kind)[:1])
        items = cattrs.cols.list_structure_factory(as_list, converter)
        return lambda value, _: get_origin(kind)(items(value, as_list))

    register = converter.register_structure_hook_factory
    register(attrs.has, shaped(as_table, converter.gen_structure_attrs_fromdict))
    register(_is_a(dict), shaped(as_table, converter.gen_structure_mapping))
    register(_is_a(list, tuple), shaped(_items, sequence))
    register(_is_a(Annotated), annotated)
    return converter


def _is_a(*origins: object) -> Callable[[object], bool]:
    return lambda kind: get_origin(kind) in origins


def _hook(read: Callable[[Any], object]) -> Callable[[Any, Any], Any]:
    return lambda value, _: read(value)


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
    if not _number(value).is_integer():
        raise InputError(f"expected a whole number, got {shown(value)}")
    return int(_number(value))


def _text(value: object) -> str:
    return clean_name(value) or ""


def _choice(value: object, kind: Any) -> object:
    if value not in get_args(kind):
        raise InputError(f"expected {' or '.join(map(repr, get_args(kind)))}, got {shown(value)}")
    return value


def as_table(value: object) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"expected a table of keys and values, got {shown(value)}")
    return value


def _items(value: object) -> object:
    """One value stands for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


def _explain(error: BaseException, _: object) -> str:
    if isinstance(error, cattrs.ForbiddenExtraKeysError):
        known = list(attrs.fields_dict(error.cl))
        unknown = sorted(map(str, error.extra_fields))
        return "\n".join(f"unknown key {shown(key)}{suggestion(key, known)}" for key in unknown)
    return "this key is required" if isinstance(error, KeyError) else str(error)


def _key_path(place: str) -> str:
    """`.panels['rule'].passes` as TOML spells it."""
    return re.sub(r"\['([\w-]+)'\]", r".\1", place).removeprefix(".")
