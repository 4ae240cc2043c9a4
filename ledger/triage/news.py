"""What a digest holds that the last one sent did not. A `notice` record remembers that one."""

from typing import NamedTuple

from ledger.query.lookup import of_kind
from ledger.query.session import Row, Session
from ledger.records.canonical import Record, digest, new_record
from ledger.records.spelling import subject
from ledger.records.times import now, spell_time
from ledger.triage.digest import Digest


class Item(NamedTuple):
    kind: str
    """The key of the digest under which the row is."""
    row: Row


class News(NamedTuple):
    items: list[Item]
    notice: Record | None
    """To store once they are sent; `None` if the last one still holds."""


def news(session: Session, triaged: Digest, key: str) -> News:
    """Whatever leaves the digest is forgotten, so that it is news if it comes back."""
    notices = [each.record for each in of_kind(session, "notice") if each.record.get("key") == key]
    known = set(notices[-1].get("items", ())) if notices else set()
    # The cause of a single case is told with that case.
    items = [Item("causes", row) for row in triaged["causes"] if row["cases"] > 1]
    for kind in ("broken", "flaky", "slower", "quarantine", "fixed"):
        items += [Item(kind, row) for row in triaged[kind]]
    by_mark = {_mark(item): item for item in items}
    notice = new_record("notice", key=key, at=spell_time(now()), items=sorted(by_mark))
    new = [item for mark, item in by_mark.items() if mark not in known]
    return News(new, None if by_mark.keys() == known else notice)


def _mark(item: Item) -> str:
    """A short hash, since a record cannot be erased and a message may have to be."""
    kind, row = item
    if kind == "causes":
        # A database that is lost again is news again.
        about = [row["signature"], row["last_outage"] or ""]
    else:
        about = [row["case_id"], row.get("leg") or "", subject(row) if "params" in row else ""]
    return digest("\n".join([kind, *about]).encode())[:16]
