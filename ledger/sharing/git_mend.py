"""Mend a git remote's refs: set aside what is damaged or foreign, and list every parcel again."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ledger.errors import warn
from ledger.git.repo import GitError
from ledger.git.scratch import Scratch
from ledger.sharing.endpoint import name_at
from ledger.sharing.git_notes import Note, Parcel, places_in
from ledger.sharing.git_refs import ARCHIVE, FILES, INDEX, NEW, WHOLE, Refs
from ledger.storage.segment import DamagedSegmentError, checked, is_segment_name, scan

_ASIDE = "refs/ledger/aside/"
_OURS = (FILES, NEW, f"{INDEX}/", f"{ARCHIVE}/")


def mend_refs(scratch: Scratch, refs: Refs) -> int:
    """Counts the faults. Nothing is deleted, and a mend that is killed can be repeated."""
    # Before the notes, so that a parcel which is pushed meanwhile is not taken for unlisted.
    scratch.fetch([f"{each.rstrip('/')}*" for each in _OURS], depth=WHOLE)
    view = refs.look(whole=True)
    fetched = {ref: at for ref, at in scratch.refs().items() if f"{ref}/".startswith(_OURS)}
    listed = {parcel.commit for parcel in view.parcels}
    kept = _roots(scratch, fetched)
    found = [parcel for each in sorted(kept - listed) if (parcel := _parcel(scratch, each))]
    rescued = _rescue(scratch, set(places_in(view.parcels).values()) - kept)
    sound = {INDEX, *(NEW + commit for commit in view.new)} - set(view.damaged)
    parcels = listed.union(parcel.commit for parcel in found)
    sound |= {ref for ref, at in fetched.items() if ref == FILES + at and at in parcels}
    if _is_empty_commit(scratch, fetched.get(ARCHIVE)):
        sound.add(ARCHIVE)
    faulty = {ref: at for ref, at in fetched.items() if ref not in sound}
    if faulty:
        _set_aside(scratch, faulty)
    if faulty or found or rescued:
        refs.rewrite(view._replace(indexed=[*view.indexed, Note(found)]), without=set())
    return len(faulty) or len(found) + len(rescued)


def _set_aside(scratch: Scratch, faulty: Mapping[str, str]) -> None:
    """The index and the archive keep their places, until new ones take them."""
    moved = {ref: at for ref, at in faulty.items() if ref not in (INDEX, ARCHIVE)}
    scratch.push({_ASIDE + at: at for at in faulty.values()} | dict.fromkeys(moved, ""), moved)
    for ref, at in sorted(faulty.items()):
        warn(f"{ref} was damaged, or no part of a store; it is kept as {_ASIDE}{at}")


def _roots(scratch: Scratch, fetched: Mapping[str, str]) -> set[str]:
    """The parentless commits that may be parcels."""
    tips = [at for ref, at in fetched.items() if ref == ARCHIVE or ref.startswith(FILES)]
    return set(scratch.run("rev-list", "--max-parents=0", "--stdin", lines=tips).split())


def _rescue(scratch: Scratch, parcels: set[str]) -> set[str]:
    """No ref reaches these, but the server gives those that it has not collected yet."""
    for commit in parcels:
        with suppress(GitError):
            scratch.fetch([commit])
    return set(scratch.objects(parcels))


def _is_empty_commit(scratch: Scratch, object_id: str | None) -> bool:
    if not object_id or scratch.objects([object_id])[object_id].type != "commit":
        return False
    return not scratch.files_at(object_id)


def _parcel(scratch: Scratch, commit: str) -> Parcel | None:
    """`None` unless the commit holds a store's files, and no others."""
    files = scratch.files_at(commit)
    names = {name: blob for path, blob in files.items() if (name := name_at(path))}
    if not files or len(names) < len(files):
        return None
    segments = []
    for name in filter(is_segment_name, names):
        with suppress(DamagedSegmentError):
            stored = b"".join(scratch.chunks(names[name]))
            segments.append(scan(Path(name), checked(Path(name), stored)))
    return Parcel(commit, list(files), segments)
