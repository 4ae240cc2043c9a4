"""A repository: running git in it, and its commits and index."""

import os
import re
import shutil
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import filterfalse, pairwise
from pathlib import Path
from subprocess import PIPE
from typing import TYPE_CHECKING, Any, NamedTuple

from ledger.errors import InputError, shown, warn

if TYPE_CHECKING:
    from ledger.git.program import Git

Files = dict[str, str]
"""Each path from the root, and its blob's id. A submodule is one entry: its commit."""
Changes = dict[str, str | None]
"""Each path that changed, and its new blob's id, or `None` if it is gone."""

LINK, FOLDER = "120000", "040000"
_WHOLE_ID = re.compile("[0-9a-f]{40}|[0-9a-f]{64}").fullmatch


class Entry(NamedTuple):
    mode: str
    id: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


class Object(NamedTuple):
    id: str
    type: str
    size: int


class GitError(InputError):
    """A git command failed. `complaint` is the first line of what it said."""

    def __init__(self, message: str, complaint: str = "") -> None:
        super().__init__(message)
        self.complaint = complaint


class Repo:
    def __init__(self, root: Path, *, bare: bool = False) -> None:
        self.root = root
        self.bare = bare

    @classmethod
    def find(cls, folder: str | os.PathLike[str]) -> "Repo | None":
        """The repository that holds a folder; `None` if there is none, or no git."""
        if not os.path.isdir(folder) or not shutil.which("git"):  # noqa: PTH112 (never raises)
            return None
        inside = cls(Path(folder))
        with suppress(GitError):
            return cls(inside._path("--show-toplevel"))
        try:
            return cls(inside._path("--absolute-git-dir"), bare=True)
        except GitError as error:
            if "not a git repository" not in error.complaint:
                warn(f"git cannot read {folder}: {error.complaint}")
            return None

    def run(self, *words: str, lines: Iterable[str] = ()) -> str:
        """The output of any git command, given `lines` as its input. Raises `GitError`."""
        given = "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")
        process = self._start(words)
        output, stderr = process.communicate(given)
        if process.returncode:
            raise self._failure(words, stderr)
        return _decoded(output)

    def listing(self, *words: str, lines: Iterable[str] = ()) -> list[str]:
        """The output of a command that was given `-z`."""
        return self.run(*words, lines=lines).split("\0")[:-1]

    def stream(self, *words: str, separator: bytes = b"\0") -> Generator[str, None, None]:
        """The fields of a long output, as far as they are read. Closing it ends the command."""
        process, rest = self._start(words), b""
        with process.proc:
            try:
                while chunk := process.stdout.read1():
                    *fields, rest = (rest + chunk).split(separator)
                    yield from map(_decoded, fields)
                _, stderr = process.communicate()
            finally:
                process.kill()
        if process.returncode:
            raise self._failure(words, stderr)

    def program(self) -> "Git":
        """GitPython's handle on this repository."""
        try:
            from ledger.git.program import Git
        except (ImportError, AttributeError):
            # GitPython runs git as it is imported, and a project's own `git.py` would hide it.
            cause = "it needs a working git on PATH, and GitPython as the module `git`"
            raise GitError(f"{self.root}: git cannot be run: {cause}", cause) from None
        return Git(self.root)

    def head(self) -> str | None:
        """The commit that is checked out; `None` before the first."""
        return self.commits(["HEAD"]).get("HEAD")

    def branch(self) -> str | None:
        """`None` on a detached HEAD."""
        with suppress(GitError):
            return self.run("symbolic-ref", "--quiet", "HEAD").strip().removeprefix("refs/heads/")
        return None

    def is_shallow(self) -> bool:
        return self.run("rev-parse", "--is-shallow-repository").strip() == "true"

    def shallow_hint(self) -> str:
        """The end of a message about history that is not there."""
        hint = "; it is a shallow clone, so try `git fetch --unshallow`"
        return hint if self.is_shallow() else ""

    def hash_algorithm(self) -> str:
        return self.run("rev-parse", "--show-object-format").strip()

    def commit(self, ref: str) -> str:
        if found := self.commits([ref]).get(ref):
            return found
        raise InputError(f"{self.root}: no commit is called {shown(ref)}{self.shallow_hint()}")

    def commits(self, refs: Iterable[str]) -> dict[str, str]:
        """The whole id of each ref that names a commit in this clone."""
        ref_of = {f"{ref}^{{commit}}": ref for ref in refs if ref.isprintable()}
        return {ref_of[name]: found.id for name, found in self.objects(ref_of).items()}

    def objects(self, names: Iterable[str]) -> dict[str, Object]:
        """The object that each name, id or prefix of just one id stands for in this clone."""
        asked = list(dict.fromkeys(names))
        try:
            answers = self.run("cat-file", "--batch-check", lines=asked) if asked else ""
        except GitError:
            if (held := self.held_objects) is None:
                raise
            return self._objects_held(asked, held)
        found = {}
        for name, answer in zip(asked, answers.split("\n"), strict=False):
            if not answer.endswith((" missing", " ambiguous", " submodule")):
                object_id, kind, size = answer.split()
                found[name] = Object(object_id, kind, int(size))
        return found

    def first_parents(self, commit: str) -> Generator[tuple[int, str], None, None]:
        """The committer's time and id of a commit and its first parents, as far as is read."""
        words = ("rev-list", "--first-parent", "--timestamp", commit, "--")
        for line in self.stream(*words, separator=b"\n"):
            seconds, found = line.split()
            yield int(seconds), found

    def entries_at(self, commit: str) -> dict[str, Entry]:
        """Every file, link, submodule and folder of a commit."""
        entries = {}
        for line in self.listing("ls-tree", "-r", "-t", "-z", commit):
            facts, _, path = line.partition("\t")
            mode, _, object_id = facts.split()
            entries[path] = Entry(mode, object_id)
        return entries

    def files_at(self, commit: str) -> Files:
        entries = self.entries_at(commit)
        return {path: entry.id for path, entry in entries.items() if entry.mode != FOLDER}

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

    def read_blob(self, blob: str) -> bytes:
        """A partial clone fetches it, if it lacks it."""
        process = self._start(["cat-file", "blob", blob], GIT_NO_LAZY_FETCH="0")
        output, stderr = process.communicate()
        if process.returncode:
            failure = self._failure(["cat-file"], stderr)
            hint = "; this is a partial clone, and cannot fetch it" if self.is_partial() else ""
            raise GitError(f"{failure}{hint}", failure.complaint)
        return bytes(output)

    def is_partial(self) -> bool:
        with suppress(GitError):
            return bool(self.run("config", "--get-regexp", r"^remote\..*\.promisor$"))
        return False

    @cached_property
    def held_objects(self) -> set[str] | None:
        """What a partial clone holds, since some gits die when asked about anything else."""
        if not self.is_partial():
            return None
        listing = ("--batch-all-objects", "--unordered", "--batch-check=%(objectname)")
        return set(self.run("cat-file", *listing).split())

    def _objects_held(self, names: list[str], held: set[str]) -> dict[str, Object]:
        """Whole ids are looked for in `held`, and other names are asked for one by one."""
        if len(names) == 1:
            return {}
        found = self.objects(name for name in names if name in held)
        for name in filterfalse(_WHOLE_ID, names):
            found |= self.objects([name])
        return found

    def _path(self, option: str) -> Path:
        return Path(on_disk(self.run("rev-parse", option).removesuffix("\n")))

    def _start(self, words: Sequence[str], **env: str) -> Any:
        return self.program().execute(["git", *words], istream=PIPE, as_process=True, env=env)

    def _failure(self, words: Sequence[str], stderr: bytes) -> GitError:
        first_line = stderr.decode(errors="replace").strip().partition("\n")[0]
        complaint = first_line.removeprefix("fatal: ")
        return GitError(f"{self.root}: git {words[0]} failed: {complaint}", complaint)


def on_disk(path: str) -> str:
    """git and documents spell a path in UTF-8, whatever the locale says."""
    return os.fsdecode(path.encode(errors="surrogateescape"))


def _decoded(output: bytes) -> str:
    return output.decode(errors="surrogateescape")
