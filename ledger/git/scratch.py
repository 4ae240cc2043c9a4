"""A temporary repository that reaches a remote as the checkout would, and leaves it untouched."""

import os
import re
import shutil
import tempfile
import time
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from typing import Any, NamedTuple

from ledger.errors import InputError
from ledger.git.repo import GitError, Repo

_REMOTE, _HELD = "evidence-ledger", "refs/held/"
_FOR_REACHING = re.compile(
    r"(http|credential|url|ssh|protocol)\.|core\.(sshcommand|askpass|gitproxy)$"
).match
_OF_A_REMOTE = ("url", "pushurl", "proxy", "proxyauthmethod", "uploadpack", "receivepack")
_OWN_SETTINGS = {
    "core.hooksPath": os.devnull,
    "credential.interactive": "false",
    "fetch.unpackLimit": "1",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "push.gpgSign": "false",
    "push.negotiate": "false",
}
_ENVIRONMENT = {"GIT_TERMINAL_PROMPT": "0", "SSH_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never"}
_USER_IN_URL = re.compile(r"(?<=://)[^/\s]*@")
_CHUNK_BYTES = 2**20


class NewCommit(NamedTuple):
    files: Mapping[str, str]
    """Each path, and its blob's id."""
    parents: Sequence[str] = ()


def without_credentials(text: str) -> str:
    return _USER_IN_URL.sub("", text)


class Scratch(Repo):
    """`remote` is the name of one of the checkout's remotes, a URL or a path.

    Commands run in the checkout's folder, to which its settings may be relative. Those settings
    travel in the environment, so no credential is written to a file or shows in a command line.
    """

    def __init__(self, remote: str) -> None:
        checkout = Repo.find(Path.cwd())
        super().__init__(checkout.root if checkout else Path.cwd(), bare=True)
        self.folder = Path(tempfile.mkdtemp(prefix="ledger-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        self._environment = dict(_ENVIRONMENT)
        theirs = _settings(checkout) if checkout else []
        named = [
            (f"remote.{_REMOTE}.{name}", value)
            for _, key, value in theirs
            for name in _OF_A_REMOTE
            if key == f"remote.{remote}.{name}"
        ]
        algorithm = checkout.hash_algorithm() if checkout and named else "sha1"
        self.run("init", "--bare", "--template=", f"--object-format={algorithm}")
        # A header that both the user's settings and ours gave would be sent twice.
        shared = set(_settings(self))
        borrowed = [
            (key, value)
            for origin, key, value in theirs
            if _FOR_REACHING(key) and (origin, key, value) not in shared
        ]
        location = named or [(f"remote.{_REMOTE}.url", _url(remote))]
        self._configure([*borrowed, *location, *_OWN_SETTINGS.items()])

    def fetch(self, wanted: Iterable[str], *, depth: int | None = None) -> None:
        """Commits by id, or refs by a pattern with `*`, which then stand here as they do there."""
        # Git would fetch again a commit that no ref here reaches.
        specs = [f"+{each}:{each if '*' in each else _HELD + each}" for each in wanted]
        options = ["--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "--stdin"]
        if depth:
            options.append(f"--depth={depth}")
        try:
            self.run("fetch", *options, _REMOTE, lines=specs)
        except GitError as error:
            # Given a depth, git fails in silence if no ref matches.
            if error.complaint or not depth:
                raise

    def push(self, refs: Mapping[str, str], expected: Mapping[str, str]) -> None:
        """Set all these refs or none, if those in `expected` are as it says. "" is no ref."""
        leases = [f"--force-with-lease={ref}:{commit}" for ref, commit in expected.items()]
        specs = [f"{commit}:{ref}" for ref, commit in refs.items()]
        options = ["--quiet", "--atomic", "--no-follow-tags", "--recurse-submodules=no"]
        self.run("push", *options, *leases, _REMOTE, *specs)

    def refs(self) -> dict[str, str]:
        """The commit of each fetched ref, oldest first."""
        options = ("--sort=committerdate", "--format=%(refname) %(objectname)")
        return dict(line.split() for line in self.run("for-each-ref", *options).splitlines())

    def remote_refs(self, prefix: str) -> list[str]:
        """Their names alone: nothing is fetched."""
        listed = self.run("ls-remote", "--refs", _REMOTE, f"{prefix}*").split()
        return [ref for ref in listed[1::2] if ref.startswith(prefix)]

    def write_blob(self, data: bytes) -> str:
        """With a newline added."""
        text = data.decode(errors="surrogateescape")
        return self.run("hash-object", "-w", "--no-filters", "--stdin", lines=[text]).strip()

    def write_blobs(self, paths: Iterable[Path]) -> list[str]:
        words = ("hash-object", "-w", "--no-filters", "--stdin-paths")
        return self.run(*words, lines=map(str, paths)).split()

    def write_commits(self, commits: Sequence[NewCommit]) -> list[str]:
        """Each gets an id that no other writer's has, and a time after all that was fetched."""
        if not commits:
            return []
        # Commits are ordered by their times, which are whole seconds and of several clocks.
        fetched = self.run("for-each-ref", "--format=%(committerdate:unix)").split()
        seconds = max([int(time.time()), *(int(each) + 1 for each in fetched)])
        lines = []
        for number, commit in enumerate(commits, 1):
            nonce = os.urandom(16).hex()
            lines += [f"commit {_HELD}{nonce}", f"mark :{number}"]
            lines += [f"committer evidence-ledger <> {seconds} +0000", f"data {len(nonce)}", nonce]
            lines += [f"merge {parent}" for parent in commit.parents]
            lines += [f"M 100644 {blob} {path}" for path, blob in commit.files.items()]
            lines += ["", f"get-mark :{number}"]
        return self.run("fast-import", "--quiet", lines=lines).split()

    def read_blobs(self, names: Sequence[str]) -> list[bytes | None]:
        """Small blobs, each named by its id or as `COMMIT:PATH`."""
        output = self.run("cat-file", "--batch", lines=names).encode(errors="surrogateescape")
        found: list[bytes | None] = []
        start = 0
        for _ in names:
            end = output.index(b"\n", start)
            size = output[start:end].rpartition(b" ")[2]
            if size.isdigit():
                start = end + int(size) + 2
                found.append(output[end + 1 : start - 1])
            else:
                start = end + 1
                found.append(None)
        return found

    def chunks(self, name: str) -> Iterator[bytes]:
        words = ("cat-file", "blob", name)
        process = self._start(words)
        with process.proc:
            while chunk := process.stdout.read(_CHUNK_BYTES):
                yield chunk
            _, stderr = process.communicate()
        if process.returncode:
            raise self._failure(words, stderr)

    def _configure(self, settings: Sequence[tuple[str, str]]) -> None:
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        for number, (key, value) in enumerate(settings, first):
            self._environment[f"GIT_CONFIG_KEY_{number}"] = key
            self._environment[f"GIT_CONFIG_VALUE_{number}"] = value
        self._environment["GIT_CONFIG_COUNT"] = str(first + len(settings))

    def _start(self, words: Sequence[str], **env: str) -> Any:
        return self.program().execute(
            ["git", f"--git-dir={self.folder}", *words],
            istream=PIPE,
            as_process=True,
            env=self._environment | env,
            start_new_session=True,  # with no terminal, ssh cannot ask anything
        )

    def _failure(self, words: Sequence[str], stderr: bytes) -> GitError:
        """A server's reason is seldom on the first line."""
        lines = stderr.decode(errors="replace").splitlines()
        # A refused push lists every ref, and the innocent would crowd out the one at fault.
        telling = (line for line in lines if not line.endswith("(atomic push failed)"))
        said = (line.removeprefix("fatal:").strip() for line in telling)
        complaint = without_credentials("; ".join(line for line in said if line))[:600]
        return GitError(f"git {words[0]} failed: {complaint}", complaint)


def _settings(repo: Repo) -> list[tuple[str, str, str]]:
    """The origin, key and value of each setting in force, with includes followed."""
    fields = repo.listing("config", "--list", "--show-origin", "-z")
    settings = []
    for origin, entry in zip(fields[::2], fields[1::2], strict=True):
        key, has_value, value = entry.partition("\n")
        settings.append((origin, key, value if has_value else "true"))
    return settings


def _url(remote: str) -> str:
    with suppress(OSError, ValueError, RuntimeError):
        if remote and (path := Path(remote).expanduser()).exists():
            return str(path.absolute())
    if ":" not in remote or not remote.isprintable():
        raise InputError(
            f"git:{without_credentials(remote)}: expected a URL, a repository's path, or the name "
            f"of a remote of the checkout at {Path.cwd()}"
        )
    return remote
