"""A git repository as an endpoint of a transfer. `git_refs` describes what it holds."""

import random
import re
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from ledger.errors import StoreError, warn
from ledger.git.repo import GitError
from ledger.git.scratch import NewCommit, Scratch, without_credentials
from ledger.sharing.endpoint import (
    AbsentRemoteError,
    DamagedIndexError,
    Inventory,
    blobs_at,
    path_of,
    refusal,
)
from ledger.sharing.git_mend import mend_refs
from ledger.sharing.git_notes import Note, Parcel, PlacedHint, places_in
from ledger.sharing.git_refs import INDEX, Refs, View
from ledger.sharing.hints import SEARCH, topic_in
from ledger.storage.catalog import until_settled
from ledger.storage.files import writing
from ledger.storage.segment import Segment, is_segment_name

GIT = "git:"

_MOST_NEW_REFS = 32
# A parcel is fetched whole, whichever of its files is wanted.
_PARCEL_BYTES = 2**20
_MOST_TRIES = 10
# A ref whose name is in the way also cannot be locked, and stays.
_LOST_RACE = re.compile("stale info|cannot lock ref(?!.* exists; cannot create)").search
_WRITE = "cannot be written (pushing takes the right to write refs/ledger/*)"


class GitRemote:
    def __init__(self, address: str, *, create: bool = False) -> None:
        self.address = without_credentials(address)
        # `git://host/path` is a URL as it stands.
        remote = address if address.startswith("git://") else address.removeprefix(GIT)
        with self._explaining("cannot be opened"):
            self._scratch = Scratch(remote)
        self._refs = Refs(self._scratch, self.address)
        self._lock = threading.RLock()
        self._places: dict[str, str] = {}
        self._pushed_places: dict[str, str] = {}
        self._fetched: set[str] = set()
        self._outgoing: dict[str, Path] = {}
        self._needs_whole = False
        self._look()
        self._is_just_opened = True
        if not self._view.exists and not create:
            raise AbsentRemoteError(f"no store at {self.address}; `ledger push` makes one")

    def inventory(self) -> Inventory:
        def take() -> Inventory:
            parcels = self._look(whole=True).parcels
            by_name = {each.name: each for parcel in parcels for each in parcel.segments}
            return Inventory([by_name[name] for name in sorted(by_name)], {})

        return until_settled(take, lambda seen: seen.history.absent)

    def blob_ids(self) -> set[str]:
        self._know_all()
        return blobs_at(self.address, self._places)

    def blobs_among(self, blob_ids: Set[str]) -> set[str]:
        if blob_ids and self._has_written:
            self._look()
        return {each for each in blob_ids if self._place(each)}

    def known_blobs_among(self, blob_ids: Set[str]) -> set[str]:
        return {each for each in blob_ids if path_of(each) in self._places}

    def prefetch(self, names: Iterable[str]) -> None:
        with self._lock, self._explaining("cannot be read"):
            if commits := set(filter(None, map(self._place, names))) - self._fetched:
                self._refs.fetch_parcels(commits)
                self._fetched |= commits

    def read(self, name: str) -> Iterator[bytes]:
        self.prefetch([name])
        if not (commit := self._place(name)):
            raise FileNotFoundError(name)
        try:
            yield from self._scratch.chunks(f"{commit}:{path_of(name)}")
        except GitError:
            self._look(whole=True)  # a hint may name a parcel that was written again since
            if self._place(name) != commit:
                raise FileNotFoundError(name) from None
            raise refusal(self, name, "is missing") from None

    def hints(self, topics: Collection[str]) -> dict[str, bytes]:
        apart = {topic for topic in topics if topic.startswith(SEARCH)}
        hints = self._noted_hints(set(topics) - apart)
        with self._explaining("cannot be read"):
            for topic in apart:
                hints |= self._refs.read_apart(topic)
        return {name: hint.body for name, hint in hints.items()}

    def hint_names(self) -> list[str]:
        with self._explaining("cannot be read"):
            return [*self._look(whole=True).hints, *self._refs.names_apart()]

    def write_hint(self, name: str, body: bytes, files: Set[str]) -> None:
        if name.startswith(SEARCH):
            with self._explaining(_WRITE):
                self._refs.add_apart(name, body)
        else:
            places = {path_of(each): commit for each in files if (commit := self._place(each))}
            self._add(Note(hints={name: PlacedHint(body, places)}))

    def delete_hints(self, names: Collection[str]) -> None:
        if apart := {name for name in names if name.startswith(SEARCH)}:
            with self._explaining(_WRITE):
                self._refs.delete_apart(apart)
        if noted := [name for name in names if name not in apart]:
            self._add(Note(dropped_hints=noted))

    def delivery(self) -> "GitRemote":
        """Files wait beside the scratch repository, and one push sends them all."""
        return self

    def recover(self, name: str) -> None:
        return None

    def add(self, name: str, chunks: Iterable[bytes]) -> None:
        folder = self._scratch.folder
        with writing(folder), tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            file.writelines(chunks)
        self._outgoing[name] = Path(file.name)

    def drop(self, name: str) -> None:
        self._outgoing.pop(name, None)

    def commit(
        self, segments: Sequence[Segment], erase: Set[str], baselines: Set[str] = frozenset()
    ) -> None:
        if self._outgoing or not self._view.exists:
            with self._explaining("cannot be written"):
                parcels = self._pack_outgoing(segments, baselines)
            self._add(Note(parcels))
        self.retire(erase)

    def retire(self, names: Set[str]) -> None:
        paths = set(map(path_of, names))
        for tries in range(_MOST_TRIES):
            time.sleep(random.random() * tries / 5)
            if not paths or paths.isdisjoint(places_in(self._look(whole=True).parcels)):
                return
            with self._explaining(_WRITE):
                if self._wins(partial(self._refs.rewrite, without=paths)):
                    return
        raise StoreError(f"{self.address}: others keep changing its refs; push again")

    def mend_refs(self) -> int:
        with self._explaining(_WRITE):
            return mend_refs(self._scratch, self._refs)

    def _noted_hints(self, topics: Set[str]) -> dict[str, PlacedHint]:
        if not topics:
            return {}
        view = self._view if self._is_just_opened else self._look()
        self._is_just_opened = False
        if not topics.isdisjoint(view.carried.shelved_topics):
            self._know_all()
        return {name: hint for name, hint in self._view.hints.items() if topic_in(name) in topics}

    def _look(self, *, whole: bool = False) -> View:
        """Only one who asks for the whole is stopped by a damaged note."""
        with self._lock, self._explaining("cannot be read"):
            view = self._refs.look(whole=whole or self._needs_whole)
            if whole and view.damaged:
                raise self._damage(view.damaged[0])
            self._needs_whole |= whole
            self._view = view
            self._places = {}
            if not view.is_whole:  # the tip of the index places no file
                for hint in view.hints.values():
                    self._places |= hint.places
                self._places |= self._pushed_places
            self._places |= places_in(view.parcels)
            self._new_refs = len(view.new) + len(view.new_parcels)
            self._has_written = False
            return view

    def _know_all(self) -> None:
        with self._lock:
            if not self._view.is_whole:
                self._look(whole=True)

    def _place(self, name: str) -> str | None:
        """The parcel that holds a file. Only one that is old and unhinted costs the index."""
        with self._lock:
            if path_of(name) not in self._places:
                self._know_all()
            return self._places.get(path_of(name))

    def _pack_outgoing(self, segments: Sequence[Segment], baselines: Set[str]) -> list[Parcel]:
        """Jobs fetch segments and baselines, so no other blob shares a parcel with those."""
        outgoing, self._outgoing = self._outgoing, {}
        blobs = dict(zip(outgoing, self._scratch.write_blobs(outgoing.values()), strict=True))
        sizes = {name: file.stat().st_size for name, file in outgoing.items()}
        for file in outgoing.values():
            file.unlink()
        for_jobs = [name for name in outgoing if is_segment_name(name) or name in baselines]
        groups = [*_grouped(for_jobs, sizes), *_grouped(sorted(outgoing.keys() - for_jobs), sizes)]
        trees = [{path_of(name): blobs[name] for name in group} for group in groups]
        commits = self._scratch.write_commits(list(map(NewCommit, trees)))
        by_name = {segment.name: segment for segment in segments}
        return [
            Parcel(commit, list(tree), [by_name[name] for name in group if name in by_name])
            for commit, tree, group in zip(commits, trees, groups, strict=True)
        ]

    def _add(self, note: Note) -> None:
        with self._explaining(_WRITE):
            self._refs.add(note)
        self._pushed_places |= places_in(note.parcels)
        self._places |= places_in(note.parcels)
        self._has_written, self._is_just_opened = True, False
        self._new_refs += 1 + len(note.parcels)
        if self._new_refs > _MOST_NEW_REFS:
            self._gather()

    def _gather(self) -> None:
        """The push has landed, and gathering only saves others time."""
        try:
            if INDEX in self._look().damaged:
                raise self._damage(INDEX)
            if self._new_refs > _MOST_NEW_REFS:
                self._wins(self._refs.gather)
        except (GitError, StoreError) as error:
            warn(f"{self.address}: its refs could not be gathered: {error}")
        self._new_refs = 0

    def _wins(self, replace_refs: Callable[[View], None]) -> bool:
        """False if another replaced them first, or is doing so."""
        view = self._view
        try:
            replace_refs(view)
        except GitError as error:
            if _LOST_RACE(error.complaint) or self._look().tip != view.tip:
                return False
            raise
        self._has_written = True
        return True

    def _damage(self, ref: str) -> DamagedIndexError:
        return DamagedIndexError(
            f"{self.address}: {ref} is damaged, or holds other files than a store's; "
            f"`ledger push {self.address} --mend` sets it aside"
        )

    @contextmanager
    def _explaining(self, failure: str) -> Iterator[None]:
        try:
            yield
        except GitError as error:
            raise StoreError(f"{self.address} {failure}: {error.complaint}") from None


def _grouped(names: Iterable[str], sizes: Mapping[str, int]) -> list[list[str]]:
    """The files of each parcel."""
    groups: list[list[str]] = []
    room = 0
    for name in names:
        if not groups or sizes[name] > room:
            groups.append([])
            room = _PARCEL_BYTES
        groups[-1].append(name)
        room -= sizes[name]
    return groups
