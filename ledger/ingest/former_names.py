"""Renames through which a case keeps its history when a naming option is taken up."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set

import attrs

from ledger.errors import counted, warn
from ledger.formats.base import Doubts
from ledger.ingest.conventions import Conventions
from ledger.ingest.rows import Reading, named_rows
from ledger.query.imports import case_ids
from ledger.query.lookup import present_ids
from ledger.query.reader import Reader
from ledger.query.rekeying import present_names
from ledger.records.canonical import Record, new_record, record_id
from ledger.records.values import clean_name

_REASON = "the import took up a naming option"


def renames(
    reader: Reader, conventions: Conventions, readings: list[Reading], imported: Set[str]
) -> list[Record]:
    """From the stored names to the `imported` ones that are the same tests.

    The records have no nonce: two jobs write the same one, and one that is retracted stays so.
    """
    if not imported or reader.is_empty():
        return []
    session = reader.session(quiet=True)
    stored = set(case_ids(session)) - present_names(session).keys()
    names = {name for each in imported if (name := clean_name(each))}
    called = {name: name for name in names}
    # A shuffled sample's number named another question in each run.
    if set(conventions.name_by) - {"input"} and not names <= stored:
        called = _unambiguous(pair for each in readings for pair in _names_without_and_with(each))
    records = [
        new_record("rename", old=old, new=new, reason=_REASON)
        for old in sorted(stored - names)
        if (new := called.get(conventions.stripped(old))) in names
    ]
    by_id = {record_id(record): record for record in records}
    for known in present_ids(session, by_id) if by_id else ():
        del by_id[known]
    if by_id:
        warn(f"{counted(len(by_id), 'stored name')} will be read as the new, so history carries on")
    return list(by_id.values())


def _names_without_and_with(reading: Reading) -> Iterator[tuple[str, str]]:
    """Each row's id without `name_by`, and with it."""
    both = []
    for name_by in (frozenset[str](), reading.options.name_by):
        options = attrs.evolve(reading.options, name_by=name_by, doubts=Doubts())
        rows = named_rows(
            attrs.evolve(reading, source=attrs.evolve(reading.source), options=options)
        )
        both.append([reading.conventions.stripped(str(row.get("case_id"))) for _, row in rows])
    if len(both[0]) == len(both[1]):
        yield from zip(*both, strict=True)


def _unambiguous(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """A name that two tests shared has a mixed history, which neither inherits."""
    heirs: defaultdict[str, set[str]] = defaultdict(set)
    for old, new in pairs:
        heirs[clean_name(old) or ""].add(clean_name(new) or "")
    return {old: found.pop() for old, found in heirs.items() if len(found) == 1}
