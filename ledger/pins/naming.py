"""Which file a pin's name stands for."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ledger.pins.documents import Document
from ledger.pins.pin import Hashes, Pin
from ledger.pins.places import Place, Scope, below


class NamedFile(NamedTuple):
    """A file that is there under a pin's name."""

    place: Place
    path: str
    hashes: Hashes
    is_guess: bool
    """The name is a base name alone, and this file is not in the document's own folder."""

    @property
    def shown(self) -> str:
        return self.place.shown(self.path)


class NameResolver:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def paths(self, document: Document, name: str) -> list[str]:
        """From the document's folder, its parent and the root; none that leads out of the root."""
        folder = posixpath.dirname(document.path or "")
        spellings = dict.fromkeys([name, name.replace("\\", "/")])
        inside = f"{self._scope.root.as_posix()}/"
        if name.startswith(inside):
            spellings, folder = {name.removeprefix(inside): None}, ""
        bases = (folder, posixpath.dirname(folder), "")
        found = (below(base, each) for base in bases for each in spellings)
        return list(dict.fromkeys(filter(None, found)))

    def files(self, document: Document, pin: Pin) -> list[NamedFile]:
        """Nearest first. The reviewer's folders stand in only for what the tree lacks."""
        for name in pin.names:
            for places in ([self._scope.tree], self._scope.folders):
                if found := [each for p in places for each in self._in(p, document, pin, name)]:
                    return found
        return []

    def is_folder(self, document: Document, pin: Pin) -> bool:
        paths = (path for name in pin.names for path in self.paths(document, name))
        return any(map(self._scope.tree.is_folder, paths))

    def is_ambiguous(self, named: NamedFile) -> bool:
        """Whether the name may well be of another file of that name, which is not here."""
        itself = 1 if named.place is self._scope.tree else 0
        return named.is_guess and self._base_names[posixpath.basename(named.path)] > itself

    def _in(self, place: Place, document: Document, pin: Pin, name: str) -> Iterator[NamedFile]:
        algorithms = pin.digest.possible(self._scope.git_algorithm)
        for rank, path in enumerate(self.paths(document, name)):
            if (hashes := self._scope.hashes(place, path, algorithms)) is not None:
                is_near = rank == 0 and place is self._scope.tree
                yield NamedFile(place, path, hashes, is_guess="/" not in name and not is_near)

    @cached_property
    def _base_names(self) -> Counter[str]:
        return Counter(map(posixpath.basename, self._scope.tree.paths()))
