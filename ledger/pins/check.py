"""Settle each pin by the cheapest step that can. A step sees only what earlier ones left open."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import attrs

from ledger.errors import require_whole
from ledger.git.objects import Version
from ledger.pins import search
from ledger.pins.commits import GitIds, may_be_git_id
from ledger.pins.documents import Document, given_documents, read_pins, starting_folder
from ledger.pins.naming import NameResolver
from ledger.pins.pending import PendingPin, at_sight, mismatch, unsettled
from ledger.pins.pin import CheckedPin, Digest, Outcome
from ledger.pins.places import LFS, Scope, open_scope
from ledger.pins.review_runs import TrackedFiles
from ledger.query.reader import Reader


def check_documents(
    reader: Reader | None,
    paths: Sequence[Path],
    text: str | bytes | None,
    *,
    repo: str | os.PathLike[str] | None,
    ref: str | None,
    roots: Sequence[Path],
    depth: int,
) -> list[CheckedPin]:
    require_whole(0, depth=depth)
    with open_scope(starting_folder(paths, repo), ref, roots) as scope:
        return Checker(scope, reader, depth).check(given_documents(scope, paths, text))


class Checker:
    def __init__(
        self,
        scope: Scope,
        reader: Reader | None,
        depth: int = search.DEPTH,
        tracked: TrackedFiles | None = None,
    ) -> None:
        """`tracked` are the scope's files, from a caller who has other uses for them."""
        self._scope, self._depth, self._naming = scope, depth, NameResolver(scope)
        self._reader = reader if reader and not reader.is_empty() else None
        commit = scope.commit.id if scope.commit and not scope.is_on_disk else None
        self._tracked = tracked or (TrackedFiles(scope.repo, commit) if scope.repo else None)
        self.cited: dict[str, list[tuple[str, int]]] = {}
        """The id of each record that was pinned, with the documents and lines that do so."""

    def check(self, documents: Iterable[Document]) -> list[CheckedPin]:
        pins = [
            PendingPin(each, pin, at_sight(pin)) for each in documents for pin in read_pins(each)
        ]
        for step in (
            self._by_name,
            self._as_git_id,
            self._as_record,
            self._by_past_of_name,
            self._by_content,
            self._in_store,
            self._by_past_content,
        ):
            if still_open := [item for item in pins if item.outcome is None]:
                step(still_open)
        for item in pins:
            item.outcome = item.outcome or unsettled(item, self._naming, self._searched)
        return [item.checked() for item in pins if item.is_reported]

    def _by_name(self, pins: list[PendingPin]) -> None:
        for item in filter(PendingPin.may_be_content, pins):
            files = self._naming.files(item.document, item.pin)
            if held := next((each for each in files if item.digest.is_of(each.hashes)), None):
                item.outcome = Outcome("ok", held.shown)
            elif files and item.pin.about != "nothing":
                item.beside = files[0]
                is_known = LFS not in files[0].hashes or item.digest.algorithms == ("sha256",)
                item.is_accused = (
                    item.pin.bound and is_known and not self._naming.is_ambiguous(files[0])
                )

    def _as_git_id(self, pins: list[PendingPin]) -> None:
        scope, pins = self._scope, [item for item in pins if may_be_git_id(item.pin)]
        if scope.repo and scope.commit and pins:
            ids = GitIds(scope.repo, scope.commit, (item.pin for item in pins))
            for item in pins:
                item.outcome = ids.outcome(item.pin, item.document.path)

    def _as_record(self, pins: list[PendingPin]) -> None:
        pins = [item for item in pins if item.is_long_enough]
        if self._reader and pins:
            digests = {item.digest for item in pins}
            found = search.among_records(self._reader, self._tracked, digests)
            for item in pins:
                if item.digest in found:
                    record_id, item.outcome = found[item.digest]
                    self.cited.setdefault(record_id, []).append((item.document.name, item.pin.line))

    def _by_past_of_name(self, pins: list[PendingPin]) -> None:
        """A file that once had the digest is surely the one that was meant."""
        tree = self._scope.tree
        claims = [(item, item.beside) for item in pins if item.beside and item.beside.place is tree]
        found = search.at_paths(self._scope, ((named.path, item.digest) for item, named in claims))
        converted = self._only_converted(found.values())
        for item, named in claims:
            if version := found.get((named.path, item.digest)):
                if version in converted:
                    item.outcome = Outcome("ok", named.shown, "as committed; git converts it here")
                else:
                    item.outcome = mismatch(item, version) if item.pin.bound else _stale(version)
        for item in pins:
            if not item.outcome and item.is_refuted and item.beside and not item.beside.is_guess:
                item.outcome = mismatch(item)

    def _by_content(self, pins: list[PendingPin]) -> None:
        for place in (self._scope.tree, *self._scope.folders):
            found = search.in_place(self._scope, place, _digests(pins))
            outcomes = {digest: Outcome("ok", place.shown(path)) for digest, path in found.items()}
            _settle(pins, outcomes, is_in_tree=place is self._scope.tree)

    def _in_store(self, pins: list[PendingPin]) -> None:
        if self._reader and (digests := _digests(pins)):
            # An output that was kept is a blob too, but it speaks only for its own head.
            if self._tracked:
                _settle(pins, search.among_outputs(self._reader, self._tracked, digests))
            _settle(pins, search.among_blobs(self._reader, digests))

    def _by_past_content(self, pins: list[PendingPin]) -> None:
        found = search.in_history(self._scope, _digests(pins), self._depth)
        converted = self._only_converted(found.values())
        outcomes = {
            digest: Outcome("ok", version.path) if version in converted else _stale(version)
            for digest, version in found.items()
        }
        _settle(pins, outcomes)

    def _only_converted(self, versions: Iterable[Version]) -> set[Version]:
        """The versions that are on disk unchanged, but for this checkout's line ends or filters."""
        if not self._tracked or not self._scope.is_on_disk:
            return set()
        return {each for each in versions if self._tracked.on_disk.get(each.path) == each.blob}

    @property
    def _searched(self) -> str:
        places = ["the tree"]
        if self._scope.folders:
            places.append("the given folders")
        if self._reader:
            places.append("the store")
        if self._scope.commit:
            places.append("recent history" if self._depth else "history")
        *others, last = places
        return f"{', '.join(others)} or {last}" if others else last


def _digests(pins: list[PendingPin]) -> set[Digest]:
    return {item.digest for item in pins if item.is_sought}


def _settle(
    pins: list[PendingPin], found: Mapping[Digest, Outcome], *, is_in_tree: bool = False
) -> None:
    for item in pins:
        if item.is_sought and (outcome := found.get(item.digest)):
            if item.is_accused and item.beside and (is_in_tree or not item.beside.is_guess):
                item.outcome = attrs.evolve(mismatch(item), note=f"it is that of {outcome.target}")
            else:
                item.outcome = outcome


def _stale(version: Version) -> Outcome:
    return Outcome("stale", version.path, f"last true at {version.commit[:12]}", version.commit)
