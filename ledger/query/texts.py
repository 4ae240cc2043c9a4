"""Read stored prompts and blobs as text."""

from difflib import unified_diff

from ledger.errors import InputError, shown
from ledger.query import names
from ledger.query.baselines import blob_bytes
from ledger.query.lookup import Stored
from ledger.query.session import Session
from ledger.records.values import is_whole_id


def text(session: Session, given: str) -> str:
    return _text_of(session, names.find(session, given))


def diff(session: Session, old: str, new: str) -> str:
    """A unified diff, which is empty if the texts are equal."""
    sides = [names.find(session, each) for each in (old, new)]
    before, after = (_text_of(session, each).split("\n") for each in sides)
    was, now = (f"{each.record.get('name', 'blob')} ({each.id[:12]})" for each in sides)
    return "\n".join(unified_diff(before, after, was, now, lineterm=""))


def blob_text(session: Session, blob_id: str) -> str:
    if not is_whole_id(blob_id):  # a record may come from anyone, and the id is part of a path
        raise InputError(f"{shown(blob_id)} is not the id of a blob")
    return blob_bytes(session, blob_id).decode(errors="replace")


def _text_of(session: Session, stored: Stored) -> str:
    """Several files follow one another, each under its name."""
    record = stored.record
    if single := record.get("text") or record.get("blob"):
        return blob_text(session, single)
    files = {
        name: blob_text(session, entry["blob"])
        for name, entry in record.get("files", {}).items()
        if "blob" in entry
    }
    if not files:
        raise InputError(f"the {record['kind']} {stored.id[:12]} holds no text")
    if len(files) == 1:
        return "".join(files.values())
    return "\n".join(f"==> {name} <==\n{content}" for name, content in files.items())
