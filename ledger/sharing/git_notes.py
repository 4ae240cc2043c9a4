"""The notes of a git remote: what its parcels hold, and its hints. `git_refs` has the layout."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import orjson

from ledger.errors import StoreError
from ledger.sharing.endpoint import listed_segment
from ledger.storage.segment import Segment

_VERSION = 1

is_object_id = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}").fullmatch


class Parcel(NamedTuple):
    commit: str
    paths: Sequence[str]
    segments: Sequence[Segment]


class PlacedHint(NamedTuple):
    body: bytes
    places: Mapping[str, str]
    """The parcel of each path that the hint's readers will read."""


class Note(NamedTuple):
    parcels: Sequence[Parcel] = ()
    hints: Mapping[str, PlacedHint] = {}
    dropped_hints: Sequence[str] = ()
    shelved_topics: Sequence[str] = ()


def hints_in_force(notes: Sequence[Note]) -> dict[str, PlacedHint]:
    dropped = {name for note in notes for name in note.dropped_hints}
    given = (each for note in notes for each in note.hints.items())
    return {name: hint for name, hint in given if name not in dropped}


def places_in(parcels: Iterable[Parcel]) -> dict[str, str]:
    """The parcel of each path. A later copy may have been sent to mend an earlier one."""
    return {path: parcel.commit for parcel in parcels for path in parcel.paths}


def note_bytes(note: Note) -> bytes:
    # Latin-1 gives every byte a character.
    hints = {name: [hint.body.decode("latin-1"), hint.places] for name, hint in note.hints.items()}
    return orjson.dumps({"v": _VERSION, **note._asdict(), "hints": hints}, default=list)


def parse_note(body: bytes | None, address: str) -> Note | None:
    """`None` if it is absent or damaged."""
    with suppress(ValueError, TypeError, LookupError, AttributeError):
        document = orjson.loads(body or b"")
        if document["v"] > _VERSION:
            raise StoreError(f"{address} is of a newer format; upgrade evidence-ledger")
        parcels = [
            Parcel(_commit(commit), _texts(paths), [listed_segment(*row) for row in rows])
            for commit, paths, rows in document["parcels"]
        ]
        hints = {
            name: PlacedHint(
                text.encode("latin-1"), {path: _commit(at) for path, at in places.items()}
            )
            for name, (text, places) in document["hints"].items()
        }
        return Note(
            parcels, hints, _texts(document["dropped_hints"]), _texts(document["shelved_topics"])
        )
    return None


def _commit(text: str) -> str:
    """Anything else would reach `git fetch` as a ref to write."""
    if not is_object_id(text):
        raise ValueError(text)
    return text


def _texts(values: Any) -> list[str]:
    if not all(type(each) is str for each in values):
        raise TypeError(values)
    return list(values)
