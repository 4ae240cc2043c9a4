"""Pins that are git's own ids: of a commit, a reviewed head or a tree."""

from collections.abc import Iterable
from functools import cached_property

from ledger.git import Repo
from ledger.git.objects import proposed_head
from ledger.pins.pin import LEAST_COMMIT_DIGITS, Outcome, Pin
from ledger.pins.places import Commit
from ledger.pins.review_runs import TrackedFiles


def may_be_git_id(pin: Pin) -> bool:
    return "git" in pin.digest.algorithms and len(pin.digest.head) >= LEAST_COMMIT_DIGITS


class GitIds:
    def __init__(self, repo: Repo, commit: Commit, pins: Iterable[Pin]) -> None:
        self._repo, self._commit = repo, commit
        self._objects = repo.objects(pin.digest.head for pin in pins)
        self._trees: dict[str, TrackedFiles] = {}

    def outcome(self, pin: Pin, document: str | None) -> Outcome | None:
        """Nothing, unless the pin is a commit's or a tree's, or claims to be the head's."""
        found = self._objects.get(pin.digest.head)
        if found and not pin.digest.fits(found.id):
            found = None
        if pin.about == "head":
            return self._head(found.id if found and found.type == "commit" else None, document)
        if not found or found.type == "blob":
            return None
        target = f"{found.type} {found.id[:12]}"
        if found.type == "tree":
            path = self._folders.get(found.id)
            if path is None:
                return Outcome("stale", target, "no folder has this content now")
            return Outcome("ok", f"{path}/")
        note = "not in this branch's history" if found.id in self._unmerged else ""
        return Outcome("ok", target, note)

    def _head(self, commit: str | None, document: str | None) -> Outcome:
        head = self._proposed
        if commit is None:
            return Outcome("stale", None, f"the head is {head[:12]}; this clone lacks that commit")
        target = f"commit {commit[:12]}"
        if commit in (head, self._commit.id):
            return Outcome("ok", target)
        # To commit the document that names a head is to move the head.
        apart = [document] if document else []
        if self._tree(commit).digest(outputs=apart) == self._tree(head).digest(outputs=apart):
            return Outcome("ok", target, f"the head is now {head[:12]}, with the same files")
        return Outcome("stale", target, f"the head has moved to {head[:12]}", commit)

    def _tree(self, commit: str) -> TrackedFiles:
        return self._trees.setdefault(commit, TrackedFiles(self._repo, commit))

    @cached_property
    def _proposed(self) -> str:
        return proposed_head(self._repo, self._commit.id)

    @cached_property
    def _folders(self) -> dict[str, str]:
        root = self._repo.run("rev-parse", f"{self._commit.id}^{{tree}}").strip()
        return {entry.id: path for path, entry in self._commit.entries.items()} | {root: "."}

    @cached_property
    def _unmerged(self) -> set[str]:
        commits = [each.id for each in self._objects.values() if each.type == "commit"]
        listing = self._repo.run("rev-list", "--stdin", lines=[*commits, f"^{self._commit.id}"])
        return set(listing.split())
