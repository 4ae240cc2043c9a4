"""A repository's commits and index."""

import os
import subprocess
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from ledger.errors import InputError, shown, warn

Files = dict[str, str]
"""Each path from the root, and its blob's id. A submodule is one entry: its commit."""
Changes = dict[str, str | None]
"""Each path that changed, and its new blob's id, or `None` if it is gone."""

# A hook sets these, and they would override the folder that we were asked about.
_LOCATING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


class Repo:
    def __init__(self, root: Path, *, bare: bool = False) -> None:
        self.root = root
        self.bare = bare

    @classmethod
    def find(cls, folder: str | os.PathLike[str]) -> "Repo | None":
        """The repository that holds a folder; `None` if there is none, or no git."""
        try:
            top = _git(Path(folder), "rev-parse", "--show-toplevel")
            if top.returncode == 0:
                return cls(Path(os.fsdecode(top.stdout).removesuffix("\n")))
            own = _git(Path(folder), "rev-parse", "--absolute-git-dir")
        except OSError:
            return None
        if own.returncode == 0:
            return cls(Path(os.fsdecode(own.stdout).removesuffix("\n")), bare=True)
        if b"not a git repository" not in own.stderr:
            warn(f"git cannot read {folder}: {_complaint(own.stderr)}")
        return None

    def head(self) -> str | None:
        """The commit that is checked out; `None` before the first."""
        return self.commits(["HEAD"]).get("HEAD")

    def branch(self) -> str | None:
        """`None` on a detached HEAD."""
        ref = _decoded(_git(self.root, "symbolic-ref", "--quiet", "HEAD").stdout).strip()
        return ref.removeprefix("refs/heads/") or None

    def is_shallow(self) -> bool:
        return self.run("rev-parse", "--is-shallow-repository").strip() == "true"

    def shallow_hint(self) -> str:
        """The end of a message about history that is not there."""
        return "; it is a shallow clone, so try `git fetch --unshallow`" * self.is_shallow()

    def commit(self, ref: str) -> str:
        if found := self.commits([ref]).get(ref):
            return found
        raise InputError(f"{self.root}: no commit is called {shown(ref)}{self.shallow_hint()}")

    def commits(self, refs: Iterable[str]) -> dict[str, str]:
        """The whole id of each ref that names a commit in this clone."""
        asked = [ref for ref in refs if ref.isprintable()]
        answers = self.run(
            "cat-file", "--batch-check=%(objectname)", lines=(f"{ref}^{{commit}}" for ref in asked)
        )
        found = zip(asked, answers.splitlines(), strict=True)
        return {ref: answer for ref, answer in found if " " not in answer}

    def first_parents(self, commit: str) -> Generator[tuple[int, str], None, None]:
        """The committer's time and id of a commit and its first parents, as far as is read."""
        with subprocess.Popen(
            ["git", "rev-list", "--first-parent", "--timestamp", commit, "--"],
            cwd=self.root,
            env=_environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process:
            assert process.stdout
            for line in process.stdout:
                seconds, found = line.split()
                yield int(seconds), found.decode()
            _, complaint = process.communicate()
        if process.returncode:
            raise InputError(f"{self.root}: git rev-list failed: {_complaint(complaint)}")

    def files_at(self, commit: str) -> Files:
        entries = (each.partition("\t") for each in self.listing("ls-tree", "-r", "-z", commit))
        return {path: facts.rpartition(" ")[2] for facts, _, path in entries}

    def staged_files(self) -> Files:
        files = {}
        for entry in self.listing("ls-files", "--stage", "-z"):
            facts, _, path = entry.partition("\t")
            _, files[path], stage = facts.split()
            if stage != "0":
                raise InputError(f"{self.root}: {path} has a merge conflict; resolve it first")
        return files

    def changes_along(self, commits: Sequence[str]) -> Iterator[Changes]:
        """All files of the first commit, then what differs in each next one. Two processes."""
        if not commits:
            return
        yield dict(self.files_at(commits[0]))
        options = ("--stdin", "--always", "-r", "-z", "--no-renames", "--ignore-submodules=none")
        pairs = (f"{later} {earlier}" for earlier, later in pairwise(commits))
        # Each commit's id is followed by `:MODE MODE BLOB BLOB STATUS` and a path for each file.
        words = iter(self.listing("diff-tree", *options, lines=pairs))
        if next(words, None) is None:
            return
        changes: Changes = {}
        for word in words:
            if word.startswith(":"):
                *_, blob, status = word.split()
                changes[next(words)] = None if status == "D" else blob
            else:
                yield changes
                changes = {}
        yield changes

    def text_of(self, blob: str) -> bytes:
        return self.run("cat-file", "blob", blob).encode(errors="surrogateescape")

    def listing(self, *words: str, lines: Iterable[str] = ()) -> list[str]:
        """The output of a command that was given `-z`."""
        return self.run(*words, lines=lines).split("\0")[:-1]

    def run(self, *words: str, lines: Iterable[str] = ()) -> str:
        done = _git(self.root, *words, given="".join(f"{line}\n" for line in lines))
        if done.returncode:
            raise InputError(f"{self.root}: git {words[0]} failed: {_complaint(done.stderr)}")
        return _decoded(done.stdout)


def _git(folder: Path, *words: str, given: str = "") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        ["git", *words],
        cwd=folder,
        env=_environment(),
        input=given.encode(errors="surrogateescape"),
        capture_output=True,
    )


def _environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name not in _LOCATING}
    return kept | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}


def _decoded(output: bytes) -> str:
    return output.decode(errors="surrogateescape")


def _complaint(stderr: bytes) -> str:
    return stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
