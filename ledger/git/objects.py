"""Many objects at once: what a prefix names, a blob's bytes, and the versions that files had."""

import os
import re
import subprocess
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from ledger.errors import InputError
from ledger.git.repo import Repo, _decoded, _environment

LINK, SUBMODULE, FOLDER = "120000", "160000", "040000"

_CHUNK_BYTES = 2**20
_TRIAL_MERGE = re.compile(r"\w+ (\w+)\nMerge \1 into [0-9a-f]{40,64}\n").fullmatch


class Object(NamedTuple):
    id: str
    type: str
    size: int


class Entry(NamedTuple):
    mode: str
    id: str


class Version(NamedTuple):
    """A file's content, and the last commit that had it before it was changed or deleted."""

    path: str
    blob: str
    commit: str


def describe(repo: Repo, names: Iterable[str]) -> dict[str, Object]:
    """The object that each id, or prefix of just one id, names in this clone."""
    asked = list(dict.fromkeys(names))
    answers = repo.run("cat-file", "--batch-check", lines=asked).splitlines() if asked else []
    found = zip(asked, map(str.split, answers), strict=True)
    return {name: Object(it[0], it[1], int(it[2])) for name, it in found if len(it) == 3}


def entries_at(repo: Repo, commit: str) -> dict[str, Entry]:
    """Every file, link, submodule and folder of a commit."""
    listed = (each.partition("\t") for each in repo.listing("ls-tree", "-r", "-t", "-z", commit))
    return {path: Entry(*facts.split()[::2]) for facts, _, path in listed}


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
    with _running(repo, words) as process:
        fields, parent = _fields(process), ""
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


def on_disk(path: str) -> str:
    """git and documents spell a path in UTF-8, whatever the locale says."""
    return os.fsdecode(path.encode(errors="surrogateescape"))


def _size(repo: Repo, path: str) -> str | None:
    try:
        return str(os.lstat(repo.root / on_disk(path)).st_size)
    except OSError:
        return None


class BlobReader:
    """One `git cat-file` for any number of blobs."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin
        assert process.stdout
        self._asking, self._answers = process.stdin, process.stdout

    def read(self, blob: str) -> tuple[int, Iterator[bytes]] | None:
        """The size, and bytes that must be read to their end; `None` if the clone lacks it."""
        self._asking.write(f"{blob}\n".encode())
        self._asking.flush()
        facts = self._answers.readline().split()
        return (int(facts[2]), self._chunks(blob, int(facts[2]))) if len(facts) == 3 else None

    def _chunks(self, blob: str, left: int) -> Iterator[bytes]:
        while left:
            if not (chunk := self._answers.read(min(left, _CHUNK_BYTES))):
                raise InputError(f"git cannot read the blob {blob}; try `git fsck`")
            left -= len(chunk)
            yield chunk
        self._answers.read(1)


@contextmanager
def reading_blobs(repo: Repo) -> Iterator[BlobReader]:
    with _running(repo, ["cat-file", "--batch"]) as process:
        yield BlobReader(process)


@contextmanager
def _running(repo: Repo, words: Sequence[str]) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(
        ["git", *words],
        cwd=repo.root,
        env=_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def _fields(process: "subprocess.Popen[bytes]") -> Iterator[str]:
    assert process.stdout
    rest = b""
    for chunk in iter(partial(process.stdout.read, 2**14), b""):
        *whole, rest = (rest + chunk).split(b"\0")
        yield from map(_decoded, whole)
