"""Know a case by its content as well as by its name."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from ledger.experiments.splits.split import Case, reading
from ledger.query import lookup
from ledger.query.session import Session
from ledger.records.canonical import Record, canonical_bytes, digest


def text_content(texts: Sequence[str]) -> str:
    """The same however the texts were wrapped or their lines were ended."""
    plain = [" ".join(unicodedata.normalize("NFC", text).split()) for text in texts]
    return digest(canonical_bytes(plain))


def record_content(record: Record) -> str:
    """Of a fixture, prompt or harness: the same whatever it and its files are called."""
    entries = record.get("files", {}).values()
    held = [each.get("blob") or each.get("link", "") for each in entries] or [record.get("text")]
    return digest(canonical_bytes(sorted(filter(None, held))))


def contents(session: Session, kind: str) -> dict[str, str]:
    """By id, for every record of a kind."""
    found = {}
    for stored in lookup.of_kind(session, kind, retracted=True):
        with reading(stored) as record:
            found[stored.id] = record_content(record)
    return found


class Footprint(NamedTuple):
    """All that some cases are known by. Each mapping leads to one of their ids."""

    names: dict[str, str]
    contents: dict[str, str]
    fixtures: dict[str, str]

    def of_case(self, case: Case) -> str | None:
        return self.names.get(case.case_id) or self.contents.get(case.content or "")

    def of_trial(self, case_id: str, fixture: str | None) -> str | None:
        return self.names.get(case_id) or self.fixtures.get(fixture or "")

    def shared_with(self, cases: Iterable[Case]) -> set[str]:
        return {found for case in cases if (found := self.of_case(case))}


class Aliases:
    """The other names of cases: from every pool, fixture and rename in the store."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def footprint(self, cases: Sequence[Case]) -> Footprint:
        held = {case.content: case.case_id for case in cases if case.content}
        names = {name: held[content] for name, content in self._pooled if content in held}
        names |= {case.case_id: case.case_id for case in cases}
        while renamed := {b: names[a] for a, b in self._renames if a in names and b not in names}:
            names |= renamed
        fixtures = {
            each: held[content] for each, content in self.fixtures.items() if content in held
        }
        return Footprint(names, held, fixtures)

    @cached_property
    def fixtures(self) -> dict[str, str]:
        return contents(self._session, "fixture")

    @cached_property
    def _pooled(self) -> list[tuple[str, str]]:
        pools = lookup.of_kind(self._session, "pool", retracted=True)
        return sorted({(c.case_id, c.content) for p in pools for c in pool_cases(p) if c.content})

    @cached_property
    def _renames(self) -> list[tuple[str, str]]:
        renames = lookup.of_kind(self._session, "rename")
        pairs = [(str(record.get("old")), str(record.get("new"))) for _, record in renames]
        return sorted([*pairs, *((new, old) for old, new in pairs)])


def pool_cases(pool: lookup.Stored) -> list[Case]:
    with reading(pool) as record:
        return [Case(name, content or None) for name, content in sorted(record["cases"].items())]


def without_copies(cases: Iterable[Case]) -> list[Case]:
    """Of cases with the same content, the first."""
    first: dict[object, Case] = {}
    for case in cases:
        first.setdefault(case.content or (case.case_id,), case)
    return list(first.values())
