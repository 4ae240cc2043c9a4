"""What every policy may say."""

import re
from collections.abc import Iterator, Mapping
from datetime import date, datetime, timedelta
from typing import Annotated, Any, Literal

import attrs

from ledger.config import Reads, as_table
from ledger.errors import InputError
from ledger.query.columns import field_sql
from ledger.query.selection import Selection
from ledger.records.times import clean_time, parse_time
from ledger.records.values import clean_settings

_AGE = re.compile(r"([0-9]{1,4})([hdw])").fullmatch
_AGE_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}


def _where(given: object) -> dict[str, list[str]]:
    """TOML reads `labels.tier = "x"` as a table in a table; quoted, it is one key."""
    where: dict[str, list[str]] = {}
    for field, value in _flat(as_table(given)):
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


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
