"""How a store lies in a git repository, under `refs/ledger/`.

A *parcel* is a parentless commit of segments and blobs. A *note* is a small commit that says what
parcels hold, and gives or drops hints. A push adds both under refs of their own:

    files/ID    a parcel
    new/ID      a note

Gathering replaces those refs, in one atomic push, by a commit on each of two others:

    index       a chain of notes
    archive     a chain of empty commits, which keep the parcels reachable as their parents

A job fetches only the tip of the index. That lists no parcel. It carries the newest hints in a
second file, and names the topics of the older ones, which are *shelved* in the chain. The hint of
a search grows with the history, so it has a ref that no other job fetches:

    hints/NAME  a note with that one hint
"""

import tomllib
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ledger.git.repo import GitError
from ledger.git.scratch import NewCommit, Scratch
from ledger.sharing.git_notes import (
    Note,
    Parcel,
    PlacedHint,
    hints_in_force,
    is_object_id,
    note_bytes,
    parse_note,
    places_in,
)
from ledger.sharing.hints import MAIN, topic_in
from ledger.storage.layout import FORMAT_VERSION, NEW_SETTINGS, parse_settings

FILES, NEW, _HINTS = "refs/ledger/files/", "refs/ledger/new/", "refs/ledger/hints/"
INDEX, ARCHIVE = "refs/ledger/index", "refs/ledger/archive"
# Depths of a fetch. Git's own "infinite", one more, would deepen every other ref as well.
_TIP, WHOLE = 1, 2**31 - 2
_SETTINGS, _NOTE, _CARRIED = "ledger.toml", "note.json", "carried.json"
_MOST_PARENTS, _MOST_CARRIED, _MOST_SHELVED_TOPICS = 64, 32, 4000


class View(NamedTuple):
    """The refs at one moment."""

    tip: str | None
    """Of the index."""
    indexed: Sequence[Note]
    """Oldest first: the whole chain, or only its tip."""
    is_whole: bool
    carried: Note
    new: Mapping[str, Note]
    """By commit, oldest first."""
    damaged: Sequence[str]
    """The refs with a note that cannot be read, and so may hide parcels."""

    @property
    def exists(self) -> bool:
        return bool(self.tip or self.new or self.damaged)

    @property
    def new_parcels(self) -> list[Parcel]:
        return [parcel for note in self.new.values() for parcel in note.parcels]

    @property
    def parcels(self) -> list[Parcel]:
        return [parcel for note in self.indexed for parcel in note.parcels] + self.new_parcels

    @property
    def hints(self) -> dict[str, PlacedHint]:
        return hints_in_force([*self.indexed, self.carried, *self.new.values()])


class Refs:
    def __init__(self, scratch: Scratch, address: str) -> None:
        self._scratch, self._address = scratch, address
        self._notes: dict[str, Note] = {}

    def look(self, *, whole: bool) -> View:
        # In this order, a note that is gathered meanwhile is seen twice, and never missed.
        self._scratch.fetch([f"{NEW}*"])
        self._scratch.fetch([f"{INDEX}*"], depth=WHOLE if whole else _TIP)
        refs = self._scratch.refs()
        tip = refs.get(INDEX)
        chain = [tip] if tip else []
        if tip and whole:
            chain = self._scratch.run("rev-list", "--reverse", tip).split()
        pushed = {ref: at for ref, at in refs.items() if is_object_id(ref.removeprefix(NEW))}
        notes = self._read([*chain, *pushed.values()])
        new = {at: notes[at] for ref, at in pushed.items() if ref == NEW + at and at in notes}
        damaged = pushed.keys() - {NEW + commit for commit in new}
        carried = None
        if tip:
            carried = parse_note(self._scratch.read_blobs([f"{tip}:{_CARRIED}"])[0], self._address)
            if not carried or not notes.keys() >= set(chain):
                damaged.add(INDEX)
        indexed = [notes[commit] for commit in chain if commit in notes]
        return View(tip, indexed, whole or not tip, carried or Note(), new, sorted(damaged))

    def fetch_parcels(self, commits: Iterable[str]) -> None:
        wanted = set(commits)
        if lacking := wanted - self._scratch.objects(wanted).keys():
            try:
                self._scratch.fetch(lacking)
            except GitError:
                # A server of the old protocol gives only what a ref points at.
                self._scratch.fetch([f"{FILES}*"])
                if lacking - self._scratch.objects(lacking).keys():
                    self._scratch.fetch([f"{ARCHIVE}*"], depth=WHOLE)

    def add(self, note: Note) -> None:
        commit = self._write({_NOTE: note})
        refs = {FILES + parcel.commit: parcel.commit for parcel in note.parcels}
        self._scratch.push(refs | {NEW + commit: commit}, expected={})

    def add_apart(self, name: str, body: bytes) -> None:
        """A hint under a ref of its own."""
        commit = self._write({_NOTE: Note(hints={name: PlacedHint(body, {})})})
        self._scratch.push({_HINTS + name: commit}, expected={})

    def read_apart(self, topic: str) -> dict[str, PlacedHint]:
        prefix = f"{_HINTS}{topic}/"
        self._scratch.fetch([f"{prefix}*"])
        commits = [at for ref, at in self._scratch.refs().items() if ref.startswith(prefix)]
        return hints_in_force(list(self._read(commits).values()))

    def names_apart(self) -> list[str]:
        return [ref.removeprefix(_HINTS) for ref in self._scratch.remote_refs(_HINTS)]

    def delete_apart(self, names: Collection[str]) -> None:
        self._scratch.push({_HINTS + name: "" for name in names}, expected={})

    def gather(self, view: View) -> None:
        """Raises `GitError`, and changes nothing, if another has gathered since the view."""
        parcels, notes = view.new_parcels, [view.carried, *view.new.values()]
        self._scratch.fetch([f"{FILES}*", f"{ARCHIVE}*"], depth=_TIP)
        dropped = {name for note in notes for name in note.dropped_hints}
        given = Note(
            hints=_moved(hints_in_force(notes), places_in(parcels)),
            dropped_hints=sorted(dropped.difference(*(note.hints for note in notes))),
            shelved_topics=view.carried.shelved_topics,
        )
        index = self._write_index(parcels, given, view.tip)
        self._replace(view, index, self._archive(parcels, self._scratch.refs().get(ARCHIVE, "")))

    def rewrite(self, view: View, without: set[str]) -> None:
        """Gather a whole view into new chains, from which these paths cannot be reached."""
        self._scratch.fetch([f"{FILES}*", f"{ARCHIVE}*"], depth=WHOLE)
        repacked = (self._repacked(parcel, without) for parcel in view.parcels)
        parcels = [parcel for parcel in repacked if parcel.paths]
        places = places_in(parcels)
        hints = {
            name: PlacedHint(
                hint.body, {path: places[path] for path in hint.places if path in places}
            )
            for name, hint in view.hints.items()
        }
        index = self._write_index(parcels, Note(hints=hints), None)
        self._replace(view, index, self._archive(parcels, ""))

    def _repacked(self, parcel: Parcel, without: set[str]) -> Parcel:
        if without.isdisjoint(parcel.paths):
            return parcel
        is_lost = not self._scratch.objects([parcel.commit])
        files = {} if is_lost else self._scratch.files_at(parcel.commit)
        kept = {path: files[path] for path in parcel.paths if path in files and path not in without}
        if not kept:
            return Parcel(parcel.commit, [], [])
        (commit,) = self._scratch.write_commits([NewCommit(kept)])
        return Parcel(commit, list(kept), [s for s in parcel.segments if f"log/{s.name}" in kept])

    def _archive(self, parcels: Sequence[Parcel], tip: str) -> str:
        """The tip of a chain that has these parcels too. One that was lost stays only listed."""
        commits = list(self._scratch.objects(parcel.commit for parcel in parcels))
        for start in range(0, max(len(commits), 1), _MOST_PARENTS):
            parents = filter(None, [tip, *commits[start : start + _MOST_PARENTS]])
            (tip,) = self._scratch.write_commits([NewCommit({}, list(parents))])
        return tip

    def _replace(self, view: View, index: str, archive: str) -> None:
        fetched = self._scratch.refs()
        small = {NEW + commit: commit for commit in view.new}
        parcels = {FILES + parcel.commit for parcel in view.parcels}
        small |= {ref: commit for ref, commit in fetched.items() if ref in parcels}
        large = {INDEX: view.tip or "", ARCHIVE: fetched.get(ARCHIVE, "")}
        refs = {INDEX: index, ARCHIVE: archive} | dict.fromkeys(small, "")
        self._scratch.push(refs, expected=small | large)

    def _write(self, notes: Mapping[str, Note], parent: str | None = None) -> str:
        files = {path: self._scratch.write_blob(note_bytes(note)) for path, note in notes.items()}
        files[_SETTINGS] = self._scratch.write_blob(NEW_SETTINGS.encode())
        return self._scratch.write_commits([NewCommit(files, [parent] if parent else [])])[0]

    def _write_index(self, parcels: Sequence[Parcel], given: Note, parent: str | None) -> str:
        """Two commits, so that the tip is small however many parcels there are."""
        # Every job reads main's hints, however old.
        older = [name for name in given.hints if topic_in(name) != MAIN][:-_MOST_CARRIED]
        carried = dict(given.hints)
        shelved = {name: carried.pop(name) for name in older}
        topics = [*given.shelved_topics, *map(topic_in, older)][-_MOST_SHELVED_TOPICS:]
        listing = self._write({_NOTE: Note(parcels, shelved, given.dropped_hints)}, parent)
        tip = {_NOTE: Note(), _CARRIED: Note(hints=carried, shelved_topics=topics)}
        return self._write(tip, listing)

    def _read(self, commits: Sequence[str]) -> dict[str, Note]:
        """The note of each commit that has a sound one."""
        unread = [commit for commit in commits if commit not in self._notes]
        names = [f"{commit}:{path}" for commit in unread for path in (_SETTINGS, _NOTE)]
        found = self._scratch.read_blobs(names) if names else []
        for commit, settings, body in zip(unread, found[::2], found[1::2], strict=True):
            _refuse_newer(settings or b"", f"{self._address}/{_SETTINGS}")
            if note := parse_note(body, self._address):
                self._notes[commit] = note
        return {commit: self._notes[commit] for commit in commits if commit in self._notes}


def _refuse_newer(settings: bytes, file: str) -> None:
    """A note's settings say nothing else, so their damage does no harm."""
    with suppress(ValueError, TypeError, LookupError):
        if tomllib.loads(settings.decode())["format"] > FORMAT_VERSION:
            parse_settings(settings, file)


def _moved(hints: Mapping[str, PlacedHint], places: Mapping[str, str]) -> dict[str, PlacedHint]:
    return {
        name: PlacedHint(
            hint.body, {path: places.get(path, at) for path, at in hint.places.items()}
        )
        for name, hint in hints.items()
    }
