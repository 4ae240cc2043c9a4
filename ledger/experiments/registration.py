"""A registration as it is stored, with the splits that it names."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import attrs

from ledger.config import structure
from ledger.experiments.protocol import Protocol
from ledger.experiments.splits.split import Case, Split, reading, splits_by_id
from ledger.experiments.splits.traits import Trait, meeting
from ledger.query import lookup
from ledger.query.engine import literal
from ledger.query.session import Session
from ledger.records.batch import ancestry


@attrs.frozen(slots=False)
class Registration:
    id: str
    protocol: Protocol
    """With ids in place of names."""
    heads: list[str]
    calibrations: list[str]
    splits: list[Split]
    tuning: list[Split]
    """The selection split, if there is one, comes last."""

    @classmethod
    def of(cls, session: Session, stored: lookup.Stored) -> Self:
        with reading(stored) as record:
            protocol = structure(Protocol, record["protocol"], f"registration {stored.id[:12]}: ")
            heads, calibrations = ([*record.get(key, ())] for key in ("heads", "calibrations"))
        named = [*protocol.splits, *protocol.tuning]
        if protocol.selection:
            named.append(protocol.selection)
        splits, sealed = splits_by_id(session, named), len(protocol.splits)
        return cls(stored.id, protocol, heads, calibrations, splits[:sealed], splits[sealed:])

    @cached_property
    def cases(self) -> list[Case]:
        return [case for split in self.splits for case in split.cases]

    @property
    def planned(self) -> int:
        """Evaluations, reruns aside."""
        return len(self.protocol.arms) * len(self.cases) * self.protocol.repetitions

    def counted(self, cases: Sequence[Case]) -> list[Case]:
        """The cases whose rows the metrics count."""
        return meeting(cases, [*map(Trait.parse, self.protocol.rows)])

    def groups(self) -> dict[str, list[Case]]:
        """All the sealed cases, by their group."""
        groups: dict[str, list[Case]] = {}
        if self.protocol.group:
            trait = Trait.parse(self.protocol.group)
            for case in self.cases:
                groups.setdefault(trait.of(case) or f"no {trait}", []).append(case)
        return dict(sorted(groups.items()))

    def cluster_of(self, case: Case) -> str | None:
        return Trait.parse(self.protocol.cluster).of(case) if self.protocol.cluster else None

    def seen(self, session: Session) -> set[str]:
        """The batches that were in the store when it was made."""
        return ancestry(session.snapshot.history.batches, self.heads)


def find_registration(session: Session, given: str) -> Registration:
    """By id or unique prefix, even if it was retracted."""
    prefix = lookup.id_prefix(given)
    named = f"starts_with(id, {literal(prefix)})"
    found = lookup.of_kind(session, "registration", where=named, retracted=True)
    lookup.only_match(prefix, (each.id for each in found), "registration")
    return Registration.of(session, found[0])
