"""The blob ids that a work tree's files would have if they were committed now."""

import hashlib
import os
from collections.abc import Callable, Collection

from ledger.git.repo import Files, Repo

IsInput = Callable[[Repo, str, Collection[str]], bool]
"""Whether an untracked path counts, given the repository and its tracked paths."""


def working_files(repo: Repo, is_input: IsInput) -> Files:
    """Tracked files as they are on disk, and the untracked ones that count."""
    files: Files = {}
    doubtful = set(repo.listing("diff-files", "--name-only", "-z", "--ignore-submodules=untracked"))
    for entry in repo.listing("ls-files", "--stage", "-v", "-z"):
        facts, _, path = entry.partition("\t")
        tag, _, files[path], _ = facts.split()
        # git was told not to look at these. A sparse checkout's absent files are unchanged.
        if tag == "h" or (tag in "Ss" and os.path.lexists(repo.root / path)):
            doubtful.add(path)
    tracked = frozenset(files)
    untracked = repo.listing("ls-files", "--others", "--exclude-standard", "-z")
    # A name that ends in a slash is another repository, which is no part of this one.
    doubtful.update(path for path in untracked if path[-1] != "/" and is_input(repo, path, tracked))
    unchanged = {path: blob for path, blob in files.items() if path not in doubtful}
    return unchanged | _hashed(repo, sorted(doubtful), is_input)


def _hashed(repo: Repo, paths: list[str], is_input: IsInput) -> Files:
    found, regular = {}, []
    for path in paths:
        on_disk = repo.root / path
        if on_disk.is_symlink():
            target = os.fsencode(os.readlink(on_disk))  # noqa: PTH115 (the exact text)
            blob = b"blob %d\0%b" % (len(target), target)
            found[path] = hashlib.new(repo.hash_algorithm(), blob).hexdigest()
        elif on_disk.is_file():
            regular.append(path)
        elif (on_disk / ".git").exists():
            found[path] = _submodule_id(Repo(on_disk), is_input)
    if regular:
        # git applies the filters and line-end rules that `git add` would.
        blobs = repo.run("hash-object", "--stdin-paths", lines=map(_quoted, regular))
        found.update(zip(regular, blobs.split(), strict=True))
    return found


def _submodule_id(submodule: Repo, is_input: IsInput) -> str:
    """Its commit, or if it has uncommitted changes an id that no commit has."""
    head, files = submodule.head(), working_files(submodule, is_input)
    if head and files == submodule.files_at(head):
        return head
    return hashlib.sha256(ascii(sorted(files.items())).encode()).hexdigest()


def _quoted(path: str) -> str:
    for plain, escaped in (("\\", r"\\"), ('"', r"\""), ("\n", r"\n"), ("\r", r"\r")):
        path = path.replace(plain, escaped)
    return f'"{path}"'
