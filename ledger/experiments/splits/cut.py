"""Cut a pool into splits, and store them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from ledger.errors import InputError, counted, shown, suggestion, warn
from ledger.experiments.splits.content import Aliases, without_copies
from ledger.experiments.splits.draw import draw
from ledger.experiments.splits.pool import Pool, read_pool
from ledger.experiments.splits.sealing import seal_record, seals
from ledger.experiments.splits.split import Case, Split
from ledger.experiments.splits.traits import Trait, meeting
from ledger.query import lookup
from ledger.query.experiments import tried_cases
from ledger.query.reader import Reader
from ledger.query.retractions import retractions_of
from ledger.query.session import Row, Session
from ledger.records.canonical import Record, new_record, record_id
from ledger.records.values import clean_name


def _sizes(parts: Mapping[str, int]) -> dict[str, int]:
    sizes = {clean_name(name) or "": size for name, size in parts.items()}
    if (
        not sizes
        or "" in sizes
        or any(type(size) is not int or size < 1 for size in sizes.values())
    ):
        raise InputError(f"parts: expected names with sizes from 1, got {shown(dict(parts))}")
    return sizes


def _texts(given: str | Sequence[str]) -> list[str]:
    return [clean_name(each) or "" for each in ([given] if isinstance(given, str) else given)]


def _seed(given: int | str) -> str:
    return clean_name(given) or ""


@attrs.frozen(kw_only=True)
class Cut:
    parts: dict[str, int] = attrs.field(converter=_sizes)
    seed: str = attrs.field(converter=_seed)
    stratify: list[str] = attrs.field(converter=_texts)
    where: list[str] = attrs.field(converter=_texts)
    seal: list[str] = attrs.field(converter=_texts)
    content: list[str] = attrs.field(converter=_texts)
    id_column: str | None
    encoding: str | None
    balanced: bool
    fresh: bool

    def __attrs_post_init__(self) -> None:
        for name in self.seal:
            if name not in self.parts:
                hint = suggestion(name, list(self.parts))
                raise InputError(f"seal: {shown(name)} is not one of the parts{hint}")
        if self.balanced and not self.stratify:
            raise InputError("balanced: there is nothing to balance without stratify")


def cut_pool(reader: Reader, pool: Pool, cut: Cut, *, dry_run: bool) -> list[Row]:
    """Cutting the same way again changes nothing."""
    strata = sorted({*map(Trait.parse, cut.stratify)})
    tests = sorted({*map(Trait.parse_test, cut.where)})
    with reader.store.lock:
        session = reader.whole_session()
        cases = read_pool(session, pool, cut.id_column, cut.content, cut.encoding)
        for trait in strata + tests:
            trait.require(cases)
        eligible = without_copies(chosen := meeting(cases, tests))
        if copies := len(chosen) - len(eligible):
            warn(f"left out {counted(copies, 'copy', 'copies')} of cases under another name")
        if cut.fresh:
            eligible = untouched(session, Aliases(session), eligible)
        parts = draw(eligible, cut.parts, cut.seed, strata, balanced=cut.balanced)
        whole = new_record("pool", cases={case.case_id: case.content or "" for case in cases})
        drawn = {
            "pool": record_id(whole),
            "seed": cut.seed,
            "stratify": [*map(str, strata)],
            "where": [*map(str, tests)],
            "balanced": cut.balanced or None,
        }
        splits = {
            name: new_record("split", name=name, cases=[c.stored() for c in parts[name]], **drawn)
            for name in cut.parts
        }
        records = _new_records(session, whole, splits, cut.seal)
        if not dry_run:
            reader.store.append(records)
    return [_row(splits[name], parts[name], strata, name in cut.seal) for name in cut.parts]


def untouched(session: Session, aliases: Aliases, cases: Sequence[Case]) -> list[Case]:
    """The cases that are in no split, and that no trial has met."""
    footprint = aliases.footprint(cases)
    used = {footprint.of_trial(*each) for each in tried_cases(session)}
    for stored in lookup.of_kind(session, "split"):
        used |= footprint.shared_with(Split.of(stored).cases)
    return [case for case in cases if case.case_id not in used]


def _new_records(
    session: Session, pool: Record, splits: Mapping[str, Record], to_seal: Sequence[str]
) -> list[Record]:
    stored = [*map(Split.of, lookup.of_kind(session, "split"))]
    held = {each.id for each in lookup.of_kind(session, "pool", "split", retracted=True)}
    aliases, sealed = Aliases(session), seals(session)
    records = [] if record_id(pool) in held else [pool]
    for name, record in splits.items():
        split = Split.of(lookup.Stored(record_id(record), record))
        if split.id not in held:
            _check_against(stored, split, aliases)
            records.append(record)
        elif retractions := retractions_of(session, [split.id]):
            raise InputError(f"{name} was retracted; retract {retractions[0].id[:12]} to undo that")
        if name in to_seal and split.id not in sealed:
            records.append(seal_record(session, split))
    return records


def _check_against(stored: Sequence[Split], split: Split, aliases: Aliases) -> None:
    footprint = aliases.footprint(split.cases)
    for other in stored:
        if other.name == split.name:
            raise InputError(
                f"another split, {other.id[:12]}, is called {shown(split.name)}; choose a new name"
            )
        if shared := footprint.shared_with(other.cases):
            both = f"{counted(len(shared), 'case')} with {other.name}"
            warn(f"{split.name} shares {both}; --fresh draws only unused cases")


def _row(split: Record, cases: list[Case], strata: Sequence[Trait], sealed: bool) -> dict[str, Any]:
    classes = Counter(", ".join(trait.of(case) for trait in strata) for case in cases if strata)
    return {
        "id": record_id(split),
        "name": split["name"],
        "state": "sealed" if sealed else "open",
        "cases": len(cases),
        "strata": dict(sorted(classes.items())),
    }
