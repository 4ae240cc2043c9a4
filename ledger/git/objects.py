"""The bytes of many blobs, the versions that files had, and a pull request's head."""

import os
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from ledger.errors import InputError
from ledger.git.repo import GitError, Repo, on_disk

_CHUNK_BYTES = 2**20
_TRIAL_MERGE = re.compile(r"\w+ (\w+)\nMerge \1 into [0-9a-f]{40,64}\n").fullmatch


class Version(NamedTuple):
    """A file's content, and the last commit that had it before it was changed or deleted."""

    path: str
    blob: str
    commit: str


def proposed_head(repo: Repo, commit: str) -> str:
    """A pull request's own head, if `commit` is the merge that GitHub makes to test it."""
    match = _TRIAL_MERGE(
        repo.run("log", "-1", "--no-show-signature", "--format=%P%n%s", commit, "--")
    )
    return match[1] if match else commit


def replaced_versions(
    repo: Repo, commit: str, paths: Sequence[str] = (), depth: int = 0
) -> Generator[Version, None, None]:
    """Newest first, as far as is read: within `depth` commits, and of `paths`, if given."""
    words = [
        *("--literal-pathspecs", "-c", "log.follow=false", "log", "--raw", "-z", "--no-abbrev"),
        *("--no-renames", "--no-show-signature", "--diff-merges=first-parent", "--format=%P"),
        *([f"--max-count={depth}"] if depth else ()),
        # Without this, git names as a parent the last commit that touched the paths.
        *(["--full-history"] if paths else ()),
        *(commit, "--", *map(on_disk, paths)),
    ]
    parent = ""
    # A partial clone may lack older trees, and then its history ends there.
    with suppress(GitError), closing(repo.stream(*words)) as fields:
        for field in fields:
            if not field.lstrip("\n").startswith(":"):
                parent = field.strip().partition(" ")[0]
                continue
            mode, _, blob, *_ = field.lstrip("\n:").split()
            path = next(fields)
            if mode.startswith("100"):
                yield Version(path, blob, parent)


def uncommitted_versions(repo: Repo, head: str) -> Iterator[Version]:
    """The files of `head` that may have other bytes in the work tree, or none."""
    changed = set(repo.listing("diff-index", "-z", "--name-only", "--no-renames", head, "--"))
    for entry in repo.listing("ls-tree", "-r", "-l", "-z", head):
        facts, _, path = entry.partition("\t")
        mode, _, blob, size = facts.split()
        # To git, a file whose line ends it converted is unchanged.
        if mode.startswith("100") and (path in changed or _size(repo, path) != size):
            yield Version(path, blob, head)


def _size(repo: Repo, path: str) -> str | None:
    try:
        return str(os.lstat(repo.root / on_disk(path)).st_size)
    except OSError:
        return None


class BlobReader:
    """One `git cat-file` for any number of blobs, until it is closed."""

    def __init__(self, repo: Repo) -> None:
        self._git = repo.program()
        # A partial clone must fetch a file that a pin names. Searches ask first what it holds.
        self._git.update_environment(GIT_NO_LAZY_FETCH="0")

    def read(self, blob: str) -> tuple[int, Iterator[bytes]] | None:
        """The size, and bytes that must be read to their end; `None` if the clone lacks it."""
        try:
            _, _, size, stream = self._git.stream_object_data(blob)
        except (ValueError, BrokenPipeError):
            self._git.clear_cache()  # git dies when it cannot fetch a blob
            return None
        return size, _chunks(stream.read, blob, size)

    def close(self) -> None:
        self._git.clear_cache()


def _chunks(read: Callable[[int], bytes], blob: str, left: int) -> Iterator[bytes]:
    while left:
        if not (chunk := read(_CHUNK_BYTES)):
            raise InputError(f"git cannot read the blob {blob}; try `git fsck`")
        left -= len(chunk)
        yield chunk
