"""Policies: read from TOML, checked by their types, and stored as records."""

import math
import os
import re
import tempfile
import tomllib
from collections.abc import Callable, Iterator, Mapping
from datetime import date, datetime, timedelta
from functools import cache
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args, get_origin

import attrs
import cattrs

from ledger.decisions.rule import PolicyT, Rule
from ledger.errors import InputError, shown, suggestion, warn
from ledger.formats.encoding import as_utf8
from ledger.formats.source import Source
from ledger.query.columns import field_sql
from ledger.query.selection import Selection
from ledger.records.canonical import MAX_SAFE_INTEGER, Record, new_record
from ledger.records.times import clean_time, parse_time
from ledger.records.values import clean_name, clean_settings

Settings = TypeVar("Settings")

_MAX_POLICY_BYTES = 2**20
_AGE = re.compile(r"([0-9]{1,4})([hdw])").fullmatch
_AGE_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}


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


def _where(given: object) -> dict[str, list[str]]:
    """TOML reads `labels.tier = "x"` as a table in a table; quoted, it is one key."""
    where: dict[str, list[str]] = {}
    for field, value in _flat(_table(given)):
        values = value if isinstance(value, list | tuple | set) else [value]
        texts = {(clean_settings({"value": each}) or {}).get("value", "") for each in values}
        if not texts:
            raise InputError(f"{field}: an empty list matches no trial")
        where[field] = sorted(texts.union(where.get(field, ())))
    Selection(where=where).sql()
    return where


def _since(given: object) -> str:
    if isinstance(given, str) and _AGE(given):
        return given
    return clean_time(given.isoformat() if isinstance(given, date) else given)


def _poolable(field: str) -> None:
    try:
        Selection(pool=[field]).sql()
    except InputError as error:
        raise InputError(str(error).removeprefix("pool: ")) from None


Share = Annotated[float, Bounds(0, 1)]
Chance = Annotated[float, Bounds(0, 1, exclusive=True)]
Count = Annotated[int, Bounds(1)]
FieldName = Annotated[str, field_sql]


@attrs.frozen(kw_only=True)
class Policy:
    """What every policy may say: which trials it looks at, and how it counts them."""

    case: str | None = None
    where: Annotated[dict[str, list[str]], Reads(_where)] = attrs.field(factory=dict)
    since: Annotated[str, Reads(_since)] | None = None
    scheme: str | None = None
    pool: list[Annotated[str, _poolable]] = attrs.field(factory=list)
    ungradable: Literal["exclude", "fail"] = "exclude"

    def selection(self, at: datetime, narrowed: Mapping[str, list[str]] = {}) -> Selection:
        """The policy's trials. An age counts back from `at`, so that a replay sees the same."""
        where = dict(self.where)
        for field, values in narrowed.items():
            where[field] = [each for each in values if each in where.get(field, values)]
        since = None
        if self.since:
            age = _AGE(self.since)
            since = at - int(age[1]) * _AGE_UNITS[age[2]] if age else parse_time(self.since)
        return Selection(
            case=self.case, where=where, since=since, scheme=self.scheme, pool=self.pool
        )


def read_policy(
    rule: Rule[PolicyT, Any],
    source: str | os.PathLike[str] | Mapping[str, Any] | None,
    **overrides: object,
) -> PolicyT:
    """From a TOML file, its settings, or nothing. Overrides that are not `None` win."""
    if source is None or isinstance(source, Mapping):
        settings, origin = dict(source or {}), ""
    else:
        settings, origin = read_toml(source), f"{os.fspath(source)}: "
        if not settings:
            raise InputError(f'{origin}the file is empty; the defaults need rule = "{rule.name}"')
    if (named := settings.pop("rule", rule.name)) != rule.name:
        raise InputError(f"{origin}rule: expected {rule.name!r}, got {shown(named)}")
    settings |= {key: value for key, value in overrides.items() if value is not None}
    return make_policy(rule.policy, settings, origin)


def make_policy(cls: type[Settings], settings: Mapping[str, Any], origin: str = "") -> Settings:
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


def check_value(name: str, value: object, kind: Any) -> Any:
    """One argument, checked as a policy's value of that type would be."""
    try:
        return _converter().structure(value, kind)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def policy_record(rule: Rule[PolicyT, Any], policy: PolicyT) -> Record:
    """Defaults are left out, so comments, order and spelling never change the id."""
    return new_record("policy", rule=rule.name, settings=_converter().unstructure(policy))


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    source = Source(os.fspath(path), Path(path))
    try:
        if source.path.stat().st_size > _MAX_POLICY_BYTES:
            raise source.error(None, "over 1 MiB, which is too large for a policy")
        with tempfile.TemporaryDirectory(prefix="ledger-") as scratch:
            # A copy first, since a pipe can be read only once.
            copy = Path(scratch, "given")
            copy.write_bytes(source.path.read_bytes())
            decoded = as_utf8(attrs.evolve(source, path=copy), Path(scratch))
            text = decoded.path.read_text("utf-8")
        if decoded.defect:
            raise source.error(None, decoded.defect)
        if decoded.caveat:
            warn(f"{source.name}: {decoded.caveat}")
        return tomllib.loads(text.rstrip("\x1a\0"))
    except OSError as error:
        raise source.error(None, f"cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise source.error(None, f"not valid TOML: {error}") from None


@cache
def _converter() -> cattrs.Converter:
    """Unlike cattrs' own hooks, these never coerce: `"no"` is not true, nor 2.5 a count."""
    converter = cattrs.Converter(forbid_extra_keys=True, omit_if_default=True)
    for plain, read in {bool: _flag, int: _whole, float: _number, str: _text}.items():
        converter.register_structure_hook(plain, _hook(read))
    converter.register_structure_hook_func(_is_a(Literal), _choice)

    def annotated(kind: Any) -> Callable[[Any, Any], Any]:
        base, *notes = get_args(kind)

        def structure(value: object, _: object) -> object:
            if isinstance(notes[0], Reads):
                return notes[0].read(value)
            result = converter.structure(value, base)
            for check in notes:
                check(result)
            return result

        return structure

    def shaped(shape: Callable[[Any], object], make: Callable[[Any], Any]) -> Any:
        def factory(kind: Any) -> Callable[[Any, Any], Any]:
            structure = make(kind)
            return lambda value, _: structure(shape(value), kind)

        return factory

    def sequence(kind: Any) -> Any:
        as_list: Any = GenericAlias(list, get_args(kind)[:1])
        items = cattrs.cols.list_structure_factory(as_list, converter)
        return lambda value, _: get_origin(kind)(items(value, as_list))

    register = converter.register_structure_hook_factory
    register(attrs.has, shaped(_table, converter.gen_structure_attrs_fromdict))
    register(_is_a(dict), shaped(_table, converter.gen_structure_mapping))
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


def _table(value: object) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"expected a table of keys and values, got {shown(value)}")
    return value


def _items(value: object) -> object:
    """One value stands for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _explain(error: BaseException, _: object) -> str:
    if isinstance(error, cattrs.ForbiddenExtraKeysError):
        known = list(attrs.fields_dict(error.cl))
        unknown = sorted(map(str, error.extra_fields))
        return "\n".join(f"unknown key {shown(key)}{suggestion(key, known)}" for key in unknown)
    return "this key is required" if isinstance(error, KeyError) else str(error)


def _key_path(place: str) -> str:
    """`.panels['rule'].passes` as TOML spells it."""
    return re.sub(r"\['([\w-]+)'\]", r".\1", place).removeprefix(".")
