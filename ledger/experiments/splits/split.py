"""A split and its cases, as they are stored."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Self

import attrs

from ledger.errors import InputError, NotFoundError, shown, suggestion
from ledger.query import lookup
from ledger.query.engine import literal_rows
from ledger.query.session import Session
from ledger.records.canonical import Record
from ledger.records.values import MIN_PREFIX_CHARS, clean_name


@attrs.frozen
class Case:
    case_id: str
    content: str | None = None
    """A digest that a renamed copy shares."""
    fixture: str | None = None
    labels: Mapping[str, str] = attrs.field(factory=dict)

    def stored(self) -> Record:
        return {name: value for name, value in attrs.asdict(self).items() if value}


@attrs.frozen
class Split:
    id: str
    name: str
    pool: str
    cases: list[Case]

    @classmethod
    def of(cls, stored: lookup.Stored) -> Self:
        with reading(stored) as record:
            known = attrs.fields_dict(Case).keys()
            cases = [Case(**{key: each[key] for key in known & each}) for each in record["cases"]]
            return cls(stored.id, record["name"], record["pool"], cases)


@contextmanager
def reading(stored: lookup.Stored) -> Iterator[Record]:
    """A record may come from anyone, so its shape is not trusted."""
    try:
        yield stored.record
    except (KeyError, TypeError, AttributeError) as error:
        kind = stored.record["kind"]
        raise InputError(f"the {kind} {stored.id[:12]} is malformed: {error!r}") from None


def find_split(session: Session, name: str) -> Split:
    return Split.of(find_named(session, "split", name))


def splits_by_id(session: Session, ids: Iterable[str]) -> list[Split]:
    """In the order given. Retracting a split does not take it out of what cites it."""
    wanted = list(ids)
    found = lookup.of_kind(session, "split", where=f"id IN {literal_rows(wanted)}", retracted=True)
    held = {each.id: each for each in found}
    if lacking := [each for each in wanted if each not in held]:
        raise NotFoundError(f"the split {lacking[0]} is not in the store")
    return [Split.of(held[each]) for each in wanted]


def find_named(session: Session, kind: str, given: str) -> lookup.Stored:
    """The one unretracted record of this kind that has this name, or else this id or prefix."""
    name, records = clean_name(given) or "", lookup.of_kind(session, kind)
    found = [each for each in records if each.record.get("name") == name]
    if not found and len(name) >= MIN_PREFIX_CHARS:
        found = [each for each in records if each.id.startswith(name.lower())]
    if not found:
        hint = suggestion(name, [str(each.record.get("name")) for each in records])
        raise NotFoundError(f"no {kind} has the name or id {shown(name, 70)}{hint}")
    if len(found) > 1:
        ids = " or ".join(each.id[:12] for each in found[-3:])
        raise InputError(f"the {kind} {shown(name)} could be {ids}; give its id")
    return found[0]
