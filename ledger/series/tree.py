"""A revision's files, sorted by who consumes them, and kept so as it moves to the next."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from ledger.errors import counted, shown, warn
from ledger.git import Files
from ledger.series.globs import GlobIndex, folders_of, matcher
from ledger.series.locating import Locator, is_pytest_file
from ledger.series.registry import Registry
from ledger.series.relevance import is_git_setting

_CONFTEST = "conftest.py"
_MOST_NAMED = 20


class Owner(NamedTuple):
    """What has an identity: a case, or a test file on behalf of all its cases."""

    name: str
    is_file: bool = False


class TreeStep(NamedTuple):
    """What one step of a tree touched."""

    paths: Mapping[str, str | None]
    added_or_removed: list[str]
    owners: Mapping[Owner, list[str]]
    """The changed paths that each owner lists."""


class Tree:
    """A path is matched against the patterns when it changes, and at no other time."""

    def __init__(
        self, registry: Registry, root: Path, folder: Path, is_evidence: Callable[[str], object]
    ) -> None:
        self.registry = registry
        self.files: Files = {}
        self.globals: Files = {}
        self.harness: Files = {}
        self.revision = ""
        """The commit, and more if there are uncommitted changes."""
        self.harness_version = registry.harness_version
        self.followers: list[Callable[[TreeStep], None]] = []
        self._digest = ""
        self._global_patterns = set(registry.globals)
        self._harness_patterns = {*registry.globals, *registry.harness_patterns}
        self._is_test = matcher(*registry.tests)
        self._is_evidence = is_evidence
        self._listed: defaultdict[Owner, Files] = defaultdict(dict)
        self._listers: defaultdict[str, list[Owner]] = defaultdict(list)
        for case in registry.cases.values():
            for pattern in case.patterns:
                self._listers[pattern].append(Owner(case.name))
        self._registered = {Owner(case.name) for case in registry.cases.values()}
        self._index = GlobIndex(registry.patterns(), submodules=not registry.is_gstack)
        self._presence: dict[Owner, bool] = {}
        self._pytest_files: set[str] = set()
        self._matched: set[str] = set()
        self._file_owners: defaultdict[str, set[Owner]] = defaultdict(set)
        self._locator = None if registry.is_gstack else Locator(root, folder)

    def apply(self, changes: Mapping[str, str | None]) -> None:
        changes = {path: blob for path, blob in changes.items() if not self._is_evidence(path)}
        added = [path for path, blob in changes.items() if blob and path not in self.files]
        removed = [path for path, blob in changes.items() if not blob and path in self.files]
        touched: defaultdict[Owner, list[str]] = defaultdict(list)
        for path, blob in changes.items():
            for owner in self._apply_one(path, blob):
                touched[owner].append(path)
        for owner in touched:
            self._presence.pop(owner, None)
        if self._locator:
            self._locator.update(added, removed)
            self._pytest_files.update(filter(is_pytest_file, added))
            self._pytest_files.difference_update(removed)
        if changes:
            self._digest = ""
        for follow in self.followers:
            follow(TreeStep(changes, added + removed, touched))

    @property
    def digest(self) -> str:
        self._digest = self._digest or files_digest(self.everything())
        return self._digest

    def everything(self) -> Files:
        return {path: blob for path, blob in self.files.items() if not is_git_setting(path)}

    def owner(self, case_id: str, file: str | None = None) -> Owner:
        """The registry's case, else the test's file, else a case that lists nothing."""
        if case := self.registry.cases.get(case_id):
            return Owner(case.name)
        found = self._locator.find(case_id, file) if self._locator else None
        return Owner(found, is_file=True) if found else Owner(case_id)

    def knows(self, owner: Owner) -> bool:
        return owner.is_file or owner in self._registered

    def case_ids(self) -> list[str]:
        """The registry's cases. Without any, each of pytest's test files stands for its own."""
        return sorted(self.registry.cases or self._pytest_files)

    def listed(self, owner: Owner) -> Files:
        """The files that an owner consumes, global ones aside."""
        if not owner.is_file:
            return self._listed[owner]
        paths = [owner.name]
        if owner.name.endswith(".py"):
            paths += (folder + _CONFTEST for folder in folders_of(owner.name))
        for path in paths:
            self._file_owners[path].add(owner)
        return {path: self.files[path] for path in paths if path in self.files}

    def consumes_everything(self, owner: Owner) -> bool:
        """Where nothing says what a case reads, it may read any file."""
        return owner.is_file or not (self.registry.is_gstack or self._listed[owner])

    def is_present(self, owner: Owner) -> bool:
        if owner.is_file:
            return owner.name in self.files
        if owner not in self._presence:
            listed, tests = self._listed[owner], self.registry.tests
            self._presence[owner] = any(map(self._is_test, listed) if tests else listed)
        return self._presence[owner]

    def fingerprint(self, owner: Owner) -> str:
        if self.consumes_everything(owner):
            return self.digest
        return files_digest(self._listed[owner] | self.globals, owner.name)

    def is_committed(self, owner: Owner, head: "Tree") -> bool:
        """Whether the owner consumes here just what it does at `head`."""
        return (
            self.fingerprint(owner) == head.fingerprint(owner)
            and self.harness == head.harness
            and self.harness_version == head.harness_version
        )

    def unmatched_patterns(self) -> list[str]:
        """The patterns that no file has fitted since the tree was made."""
        tests = {each for each in self.registry.tests if not any(map(matcher(each), self.files))}
        return sorted(tests | (self.registry.patterns() - self._matched))

    def warn_of_patterns(self) -> None:
        warn_of("pattern", "matching no file", self.unmatched_patterns())
        warn_of("key", "in the registry matching no case", self.registry.stray_keys)

    def _apply_one(self, path: str, blob: str | None) -> list[Owner]:
        """Put one change wherever it belongs, and give the owners that list the path."""
        _put(self.files, path, blob)
        patterns = self._index.fitting(path)
        self._matched.update(patterns)
        if self._global_patterns.intersection(patterns):
            _put(self.globals, path, blob)
        if self._harness_patterns.intersection(patterns) and not self._is_test(path):
            _put(self.harness, path, blob)
        cases = [owner for pattern in patterns for owner in self._listers.get(pattern, ())]
        for owner in cases:
            _put(self._listed[owner], path, blob)
        return [*cases, *self._file_owners.get(path, ())]


def files_digest(files: Files, *heading: str) -> str:
    """16 hex digits of SHA-256 over the heading and the sorted `path blob` lines, as in gstack."""
    lines = sorted(f"{path} {blob}" for path, blob in files.items())
    if not all(map(str.isascii, lines)):
        # JavaScript compares UTF-16 code units.
        lines.sort(key=lambda line: line.encode("utf-16-be", "surrogatepass"))
    text = "".join(f"{line}\n" for line in heading) + "\n".join(lines)
    return sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]


def warn_of(noun: str, fault: str, names: Iterable[str]) -> None:
    """`2 patterns with no file: 'a', 'b'`, or nothing if there are no names."""
    if listed := sorted(set(names)):
        some = ", ".join(shown(name, 200) for name in listed[:_MOST_NAMED])
        more = ", …" if len(listed) > _MOST_NAMED else ""
        warn(f"{counted(len(listed), noun)} {fault}: {some}{more}")


def _put(files: Files, path: str, blob: str | None) -> None:
    if blob:
        files[path] = blob
    else:
        files.pop(path, None)
