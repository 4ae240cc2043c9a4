"""What pins are checked against."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

from ledger.errors import InputError
from ledger.git import Repo
from ledger.git.objects import BlobReader
from ledger.pins.pin import Hashes
from ledger.pins.places import Commit, Folder, Place, WorkTree, hashes_of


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
        on_disk = WorkTree(repo) if repo else Folder(root)
        self.tree: Place = self.commit if ref and self.commit else on_disk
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
