"""Take the name of a prompt, fixture or harness where its id goes.

A name can come to mean two records, so it is turned into an id before anything is stored.
"""

from collections.abc import Iterable

from ledger.errors import InputError, NotFoundError, shown
from ledger.query import lookup
from ledger.query.engine import literal
from ledger.query.reader import Reader
from ledger.query.selection import Where
from ledger.query.session import Session
from ledger.records.values import clean_name, is_id_or_prefix, is_whole_id

NAMED_KINDS = ("fixture", "prompt", "harness")
_MOST_OFFERED = 5


def id_for(session: Session, kind: str, given: str) -> str:
    """The id of the record with this name. An id, a prefix of one or an unknown name stays."""
    name = clean_name(given) or ""
    by_id = f"starts_with(id, {literal(name.lower())})"
    if is_id_or_prefix(name) and lookup.of_kind(session, kind, where=by_id, retracted=True):
        return given
    return _only(_named(session, [kind], name), name) or given


def where_by_id(reader: Reader, where: Where) -> dict[str, list[str]]:
    """Those entries of `where` that may hold names, with ids in their place."""
    resolved = {}
    for kind in where.keys() & NAMED_KINDS:
        given = where[kind]
        names = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        session = reader.session(quiet=True)
        resolved[kind] = sorted({id_for(session, kind, str(name)) for name in names})
    return resolved


def find(session: Session, given: str) -> lookup.Stored:
    """As `lookup.find`, which is asked first."""
    if is_whole_id(given) or not isinstance(given, str) or not given.strip():
        return lookup.find(session, given)
    try:
        return lookup.find(session, given)
    except InputError as error:
        if is_id_or_prefix(given.strip()) and not isinstance(error, NotFoundError):
            raise
        name = clean_name(given) or ""
        if named := _only(_named(session, NAMED_KINDS, name), name):
            return lookup.find(session, named)
        raise


def _named(session: Session, kinds: Iterable[str], name: str) -> list[lookup.Stored]:
    return lookup.of_kind(session, *kinds, where=f"(record->>'name') = {literal(name)}")


def _only(found: list[lookup.Stored], name: str) -> str | None:
    if len(found) > 1:
        ids = " or ".join(each.id[:12] for each in found[-_MOST_OFFERED:])
        raise InputError(f"the name {shown(name)} could be {ids} (oldest first); give its id")
    return found[0].id if found else None
