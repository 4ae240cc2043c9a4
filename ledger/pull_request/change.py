"""A pull request: the work tree, against the base that it would be merged into."""

from functools import cached_property
from pathlib import Path

from ledger.errors import InputError, shown
from ledger.git import Files, Repo
from ledger.git.objects import proposed_head
from ledger.pins.review_runs import TrackedFiles
from ledger.storage.store import Store


class Change:
    def __init__(self, repo: Repo, ref: str) -> None:
        self.repo, self.ref = repo, ref
        self.head = proposed_head(repo, repo.commit("HEAD"))
        self.base = repo.commit(ref)
        """The base as it is now. Rules come from here, so that an old fork escapes none."""
        self.tracked = TrackedFiles(repo)

    @cached_property
    def fork(self) -> str:
        """Where the two parted. What the base did afterwards is no part of the change."""
        try:
            return self.repo.run("merge-base", self.base, "HEAD").strip()
        except InputError:
            hint = self.repo.shallow_hint()
            raise InputError(f"HEAD shares no commit with {shown(self.ref)}{hint}") from None

    @cached_property
    def paths(self) -> dict[str, str]:
        """Each path that git tracks and the change touches: `A`dded, `D`eleted or otherwise."""
        fields = self.repo.listing("diff", "--name-status", "--no-renames", "-z", self.fork, "--")
        statuses, paths = fields[::2], fields[1::2]
        return dict(zip(paths, statuses, strict=True))

    @cached_property
    def base_files(self) -> Files:
        return self.repo.files_at(self.base)

    def at_base(self, path: str) -> bytes | None:
        return self.repo.read_blob(self.base_files[path]) if path in self.base_files else None

    def folder_of(self, store: Store) -> str | None:
        """`store/`, if this repository is the one that would track it."""
        root = store.layout.root
        place = root.parent.resolve() / root.name
        if (root / ".git").exists() or not place.is_relative_to(self.repo.root.resolve()):
            return None
        return f"{place.relative_to(self.repo.root.resolve()).as_posix()}/"


def checkout_at(folder: Path) -> Repo:
    repo = Repo.find(folder)
    if repo is None or repo.bare:
        raise InputError(f"{folder}: not in a git work tree; name one with --repo")
    return repo
