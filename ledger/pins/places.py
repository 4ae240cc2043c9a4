"""Where a pinned file may be: a folder, a work tree or a commit. Nothing outside one is read."""

import hashlib
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from blake3 import blake3

from ledger.errors import InputError
from ledger.git import Repo
from ledger.git.objects import BlobReader
from ledger.git.repo import FOLDER, LINK, Entry, on_disk
from ledger.pins.pin import Hashes
from ledger.storage.files import file_chunks

LFS = "lfs"
"""Among a file's hashes, it marks one that is known only by its SHA-256."""

_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\s+oid sha256:([0-9a-f]{64})\s").match
_LEFT_OUT = frozenset({".git", "node_modules", "__pycache__", ".venv"})
_MOST_LINKS = 8

Content = tuple[int, Iterable[bytes]]
"""A size, and that many bytes."""


class Place(Protocol):
    def paths(self) -> Iterable[str]:
        """The files among which a digest is looked for."""

    def is_folder(self, path: str) -> bool: ...

    def content(self, path: str) -> Content | None:
        """`None` unless it is a file that can be read without leaving the place."""

    def shown(self, path: str) -> str: ...


def hashes_of(content: Content, algorithms: Iterable[str], git: str = "sha1") -> Hashes:
    """`git` is the repository's own algorithm. A Git LFS pointer stands for its file."""
    size, chunks = content
    hashers: dict[str, Any] = {
        name: blake3() if name == "blake3" else hashlib.new(git if name == "git" else name)
        for name in algorithms
    }
    if "git" in hashers:
        hashers["git"].update(b"blob %d\0" % size)
    found = {}
    for chunk in chunks:
        for hasher in hashers.values():
            hasher.update(chunk)
        if size < 1024 and (pointer := _LFS_POINTER(chunk)):
            found = {"sha256": pointer[1].decode(), LFS: ""}
    return {name: hasher.hexdigest() for name, hasher in hashers.items()} | found


def below(base: str, name: str) -> str | None:
    """A name as a path from the root, unless it leads out of it or into git's own folder."""
    path = posixpath.normpath(posixpath.join(base, name))
    parts = path.lower().split("/")
    is_outside = parts[0] in ("", "..") or name.startswith("~") or re.match("[A-Za-z]:", name)
    return None if is_outside or ".git" in parts or "\0" in path else path


class Folder:
    def __init__(self, root: Path, label: str = "") -> None:
        self.root, self._label = root.resolve(), label
        self._real_folders: dict[str, str] = {}

    def paths(self) -> Iterator[str]:
        for folder, inner, names in os.walk(self.root):
            inner[:] = sorted(set(inner) - _LEFT_OUT)
            start = Path(folder).relative_to(self.root)
            yield from ((start / name).as_posix() for name in sorted(names))

    def is_folder(self, path: str) -> bool:
        real = self._real(path)
        return real is not None and os.path.isdir(real)  # noqa: PTH112 (never raises)

    def content(self, path: str) -> Content | None:
        real = self._real(path)
        if real is None or not os.path.isfile(real) or not os.access(real, os.R_OK):  # noqa: PTH113
            return None
        file = Path(real)
        return file.stat().st_size, file_chunks(file)

    def shown(self, path: str) -> str:
        return posixpath.join(self._label, path)

    def _real(self, path: str) -> str | None:
        """Links are followed only to what is within the root."""
        try:
            folder, name = posixpath.split(on_disk(path))
            if folder not in self._real_folders:
                self._real_folders[folder] = os.path.realpath(self.root / folder)
            real = f"{self._real_folders[folder]}{os.sep}{name}"
            real = os.path.realpath(real) if os.path.islink(real) else real  # noqa: PTH114
        except (OSError, ValueError):
            return None
        root = f"{self.root}".rstrip(os.sep) + os.sep
        is_inside = real.startswith(root) and f"{os.sep}.git{os.sep}" not in real[len(root) - 1 :]
        return real if is_inside else None


class WorkTree(Folder):
    """A file that git ignores can be named, but is not searched."""

    def __init__(self, repo: Repo) -> None:
        super().__init__(repo.root)
        self._repo = repo

    def paths(self) -> Iterator[str]:
        return iter(self._listed)

    @cached_property
    def _listed(self) -> list[str]:
        tracked = self._repo.listing("ls-files", "-z")
        others = self._repo.listing("ls-files", "-z", "--others", "--exclude-standard")
        kept = (path for path in others if _LEFT_OUT.isdisjoint(path.split("/")))
        return [*dict.fromkeys(tracked), *kept]


class Commit:
    def __init__(self, repo: Repo, commit: str, blobs: BlobReader) -> None:
        self._repo, self.id, self._blobs = repo, commit, blobs

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return self._repo.entries_at(self.id)

    def paths(self) -> Iterator[str]:
        return (path for path, entry in self.entries.items() if entry.is_file)

    def is_folder(self, path: str) -> bool:
        return path in self.entries and self.entries[path].mode == FOLDER

    def content(self, path: str) -> Content | None:
        for _ in range(_MOST_LINKS):
            entry = self.entries.get(path)
            if entry is None or entry.mode != LINK:
                return self._blobs.read(entry.id) if entry and entry.is_file else None
            path = below(posixpath.dirname(path), os.fsdecode(self._repo.read_blob(entry.id))) or ""
        return None

    def shown(self, path: str) -> str:
        return path


class Scope:
    """One tree, in a repository or not, and the folders that a reviewer added."""

    def __init__(
        self,
        root: Path,
        repo: Repo | None,
        blobs: BlobReader | None,
        ref: str | None,
        folders: Sequence[Path],
    ) -> None:
        self.root, self.repo, self._blobs = root.resolve(), repo, blobs
        self.folders = [Folder(folder, folder.as_posix()) for folder in folders]
        self.commit: Commit | None = None
        """The tree itself, or the commit that the work tree has checked out."""
        if repo and blobs and (found := repo.commit(ref) if ref else repo.head()):
            self.commit = Commit(repo, found, blobs)
        self.is_on_disk = not ref
        working = WorkTree(repo) if repo else Folder(root)
        self.tree: Place = self.commit if ref and self.commit else working
        self._known: dict[tuple[Place, str], Hashes] = {}

    @cached_property
    def git_algorithm(self) -> str:
        return self.repo.hash_algorithm() if self.repo else "sha1"

    def hashes(self, place: Place, path: str, algorithms: Iterable[str]) -> Hashes | None:
        """`None` if there is no such file."""
        known = self._known.get((place, path), {})
        lacking = set(algorithms) - known.keys()
        if lacking or not known:
            if (content := place.content(path)) is None:
                return None
            known = {**known, **hashes_of(content, lacking, self.git_algorithm)}
            self._known[place, path] = known
        return known

    def blob_hashes(self, blob: str, algorithms: Iterable[str]) -> Hashes:
        """Nothing, if this clone lacks the blob."""
        content = self._blobs and self._blobs.read(blob)
        return hashes_of(content, algorithms, self.git_algorithm) if content else {}

    def path_of(self, file: Path) -> str | None:
        """A file's path from the root, if it lies below it."""
        real = file.parent.resolve() / file.name if not file.is_dir() else file.resolve()
        return real.relative_to(self.root).as_posix() if real.is_relative_to(self.root) else None


@contextmanager
def open_scope(
    start: Path, ref: str | None = None, folders: Sequence[Path] = ()
) -> Iterator[Scope]:
    """The repository that holds `start`, or else that folder alone."""
    for folder in (start, *folders):
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder")
    repo = Repo.find(start)
    if repo is None:
        if ref:
            raise InputError(f"{start}: not in a git repository, so it has no commit {ref}")
        yield Scope(start, None, None, None, folders)
        return
    with closing(BlobReader(repo)) as blobs:
        yield Scope(repo.root, repo, blobs, ref or ("HEAD" if repo.bare else None), folders)
