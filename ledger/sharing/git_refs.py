"""How a store lies in a git repository, under `refs/ledger/`.

A *parcel* is a parentless commit of segments and blobs. A *note* is a small commit that says what
parcels hold, and gives or drops hints. A push adds both under refs of their own:

    files/ID    a parcel
    new/ID      a note

Gathering replaces those refs, in one atomic push, by a commit on each of two others:

    index       a chain of notes
    archive     a chain of empty commits, which keep the parcels reachable as their parents

A job fetches only the tip of the index. That carries the newest hints in a second file, and names
the topics of the older ones, which are *shelved* in the chain.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import orjson

from ledger.errors import StoreError
from ledger.git.repo import GitError
from ledger.git.scratch import NewCommit, Scratch
from ledger.sharing.bucket import listed_segment
from ledger.sharing.hints import MAIN
from ledger.storage.layout import NEW_SETTINGS, parse_settings
from ledger.storage.segment import Segment

_FILES, _NEW = "refs/ledger/files/", "refs/ledger/new/"
_INDEX, _ARCHIVE = "refs/ledger/index", "refs/ledger/archive"
_SETTINGS, _NOTE, _CARRIED = "ledger.toml", "note.json", "carried.json"
_VERSION = 1
_MOST_PARENTS, _MOST_CARRIED, _MOST_SHELVED_TOPICS = 64, 32, 4000
# Depths of a fetch. Git's own "infinite", one more, would deepen every other ref as well.
_TIP, _WHOLE = 1, 2**31 - 2
_is_commit = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}").fullmatch


class Parcel(NamedTuple):
    commit: str
    paths: Sequence[str]
    segments: Sequence[Segment]


class Hint(NamedTuple):
    body: bytes
    places: Mapping[str, str]
    """The parcel of each path that the hint's readers will read."""


class Note(NamedTuple):
    parcels: Sequence[Parcel] = ()
    hints: Mapping[str, Hint] = {}
    dropped_hints: Sequence[str] = ()
    shelved_topics: Sequence[str] = ()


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

    @property
    def exists(self) -> bool:
        return bool(self.tip or self.new)

    @property
    def new_parcels(self) -> list[Parcel]:
        return [parcel for note in self.new.values() for parcel in note.parcels]

    @property
    def parcels(self) -> list[Parcel]:
        return [parcel for note in self.indexed for parcel in note.parcels] + self.new_parcels

    @property
    def hints(self) -> dict[str, Hint]:
        return _hints_of([*self.indexed, self.carried, *self.new.values()])


def topic_of(hint_name: str) -> str:
    return hint_name.partition("/")[0]


def _hints_of(notes: Sequence[Note]) -> dict[str, Hint]:
    dropped = {name for note in notes for name in note.dropped_hints}
    given = (each for note in notes for each in note.hints.items())
    return {name: hint for name, hint in given if name not in dropped}


def places_in(parcels: Iterable[Parcel]) -> dict[str, str]:
    """The parcel of each path. A later copy may have been sent to mend an earlier one."""
    return {path: parcel.commit for parcel in parcels for path in parcel.paths}


class Refs:
    def __init__(self, scratch: Scratch, address: str) -> None:
        self._scratch, self._address = scratch, address
        self._notes: dict[str, Note] = {}

    def look(self, *, whole: bool) -> View:
        # In this order, a note that is gathered meanwhile is seen twice, and never missed.
        self._scratch.fetch([f"{_NEW}*"])
        self._scratch.fetch([f"{_INDEX}*"], depth=_WHOLE if whole else _TIP)
        refs = self._scratch.refs()
        index = refs.get(_INDEX)
        chain = [index] if index else []
        if index and whole:
            chain = self._scratch.run("rev-list", "--reverse", index).split()
        new = [commit for ref, commit in refs.items() if ref == _NEW + commit]
        self._load([commit for commit in chain + new if commit not in self._notes])
        indexed = [self._notes[commit] for commit in chain]
        carried = Note()
        if index:
            (body,) = self._scratch.read_blobs([f"{index}:{_CARRIED}"])
            carried = _parse(body or b"", self._where(index))
        notes = {commit: self._notes[commit] for commit in new}
        return View(index, indexed, whole or not index, carried, notes)

    def fetch_parcels(self, commits: Iterable[str]) -> None:
        wanted = set(commits)
        if lacking := wanted - self._scratch.objects(wanted).keys():
            try:
                self._scratch.fetch(lacking)
            except GitError:
                # A server of the old protocol gives only what a ref points at.
                self._scratch.fetch([f"{_FILES}*"])
                if lacking - self._scratch.objects(lacking).keys():
                    self._scratch.fetch([f"{_ARCHIVE}*"], depth=_WHOLE)

    def add(self, note: Note) -> None:
        commit = self._write({_NOTE: note})
        refs = {_FILES + parcel.commit: parcel.commit for parcel in note.parcels}
        self._scratch.push(refs | {_NEW + commit: commit}, expected={})

    def gather(self, view: View) -> None:
        """Raises `GitError`, and changes nothing, if another has gathered since the view."""
        parcels, notes = view.new_parcels, [view.carried, *view.new.values()]
        self._scratch.fetch([f"{_FILES}*", f"{_ARCHIVE}*"], depth=_TIP)
        dropped = {name for note in notes for name in note.dropped_hints}
        given = Note(
            hints=_moved(_hints_of(notes), places_in(parcels)),
            dropped_hints=sorted(dropped.difference(*(note.hints for note in notes))),
            shelved_topics=view.carried.shelved_topics,
        )
        index = self._write(_shelving(parcels, given), view.tip)
        self._replace(view, index, self._archive(parcels, self._scratch.refs().get(_ARCHIVE, "")))

    def rewrite(self, view: View, without: set[str]) -> None:
        """Gather a whole view into new chains, from which these paths cannot be reached."""
        self._scratch.fetch([f"{_FILES}*", f"{_ARCHIVE}*"], depth=_WHOLE)
        repacked = (self._repacked(parcel, without) for parcel in view.parcels)
        parcels = [parcel for parcel in repacked if parcel.paths]
        places = places_in(parcels)
        hints = {
            name: Hint(hint.body, {path: places[path] for path in hint.places if path in places})
            for name, hint in view.hints.items()
        }
        index = self._write(_shelving(parcels, Note(hints=hints)))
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
        small = {_NEW + commit: commit for commit in view.new}
        parcels = {_FILES + parcel.commit for parcel in view.new_parcels}
        small |= {ref: commit for ref, commit in fetched.items() if ref in parcels}
        large = {_INDEX: view.tip or "", _ARCHIVE: fetched.get(_ARCHIVE, "")}
        refs = {_INDEX: index, _ARCHIVE: archive} | dict.fromkeys(small, "")
        self._scratch.push(refs, expected=small | large)

    def _write(self, notes: Mapping[str, Note], parent: str | None = None) -> str:
        files = {path: self._scratch.write_blob(_document(note)) for path, note in notes.items()}
        files[_SETTINGS] = self._scratch.write_blob(NEW_SETTINGS.encode())
        return self._scratch.write_commits([NewCommit(files, [parent] if parent else [])])[0]

    def _load(self, commits: Sequence[str]) -> None:
        names = [f"{commit}:{path}" for commit in commits for path in (_SETTINGS, _NOTE)]
        found = self._scratch.read_blobs(names) if names else []
        for commit, settings, body in zip(commits, found[::2], found[1::2], strict=True):
            where = self._where(commit)
            if settings is None:
                raise StoreError(
                    f"{where} holds other files than a store's. Delete its ref, which "
                    "`git ls-remote REMOTE 'refs/ledger/*'` shows"
                )
            parse_settings(settings, f"{self._address}/{_SETTINGS}")
            self._notes[commit] = _parse(body or b"", where)

    def _where(self, commit: str) -> str:
        return f"{self._address}: the commit {commit} under refs/ledger/"


def _shelving(parcels: Sequence[Parcel], given: Note) -> dict[str, Note]:
    """The two files of a commit of the index."""
    # Every job reads main's hints, however old.
    older = [name for name in given.hints if topic_of(name) != MAIN][:-_MOST_CARRIED]
    carried = dict(given.hints)
    shelved = {name: carried.pop(name) for name in older}
    topics = [*given.shelved_topics, *map(topic_of, older)][-_MOST_SHELVED_TOPICS:]
    return {
        _NOTE: Note(parcels, shelved, given.dropped_hints),
        _CARRIED: Note(hints=carried, shelved_topics=topics),
    }


def _moved(hints: Mapping[str, Hint], places: Mapping[str, str]) -> dict[str, Hint]:
    return {
        name: Hint(hint.body, {path: places.get(path, at) for path, at in hint.places.items()})
        for name, hint in hints.items()
    }


def _document(note: Note) -> bytes:
    # Latin-1 gives every byte a character.
    hints = {name: [hint.body.decode("latin-1"), hint.places] for name, hint in note.hints.items()}
    return orjson.dumps({"v": _VERSION, **note._asdict(), "hints": hints}, default=list)


def _parse(body: bytes, where: str) -> Note:
    with suppress(ValueError, TypeError, LookupError, AttributeError):
        document = orjson.loads(body)
        if document["v"] > _VERSION:
            raise StoreError(f"{where} is of a newer format; upgrade evidence-ledger")
        parcels = [
            Parcel(_commit(commit), _texts(paths), [listed_segment(*row) for row in rows])
            for commit, paths, rows in document["parcels"]
        ]
        hints = {
            name: Hint(text.encode("latin-1"), {path: _commit(at) for path, at in places.items()})
            for name, (text, places) in document["hints"].items()
        }
        return Note(
            parcels, hints, _texts(document["dropped_hints"]), _texts(document["shelved_topics"])
        )
    raise StoreError(
        f"{where} is damaged. Delete its ref, and push again from a store that has its batches"
    )


def _commit(text: str) -> str:
    """Anything else would reach `git fetch` as a ref to write."""
    if not _is_commit(text):
        raise ValueError(text)
    return text


def _texts(values: Any) -> list[str]:
    if not all(type(each) is str for each in values):
        raise TypeError(values)
    return list(values)
