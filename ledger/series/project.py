"""A repository with its registry and the store's settings: where every tree comes from."""

import os
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import attrs

from ledger.config import Document, read_settings
from ledger.errors import InputError
from ledger.git import Files, Repo
from ledger.git.work_tree import working_files
from ledger.series import relevance
from ledger.series.globs import GlobIndex
from ledger.series.manifest import committed_manifest, find_manifest
from ledger.series.registry import Registry, read_registry
from ledger.series.scheme import DEFAULT, GENERAL, GSTACK, Scheme, read_scheme
from ledger.series.settings import SERIES, Extensible, Text
from ledger.series.tree import Tree
from ledger.storage.layout import Layout

PathLike = str | os.PathLike[str]

INDEX, WORK_TREE = ":index", ":work-tree"
"""Revisions that are not commits. No ref can have these names."""


@attrs.frozen
class _Adopted:
    """The `series` table of a store's settings."""

    scheme: Text = DEFAULT
    registry: Text = ""


@attrs.frozen
class _StoreSettings(Extensible):
    series: _Adopted


class Project:
    def __init__(
        self, repo: Repo, folder: Path, layout: Layout | None, registry: PathLike | None = None
    ) -> None:
        """The registry and scheme are those of the store's settings, unless others are given."""
        self.repo = repo
        self._folder = folder.resolve()
        self._store_prefix = _prefix(layout.root, repo.root) if layout else None
        self._adopted = _adopted(layout)
        path = registry or (self._adopted.registry and repo.root / self._adopted.registry)
        listed = read_registry(Path(path)) if path else Registry()
        self.manifest = find_manifest(repo.root, listed)
        self.registry = listed.with_harness_patterns(self.manifest.patterns)
        self._versions: dict[str, int] = {}

    @classmethod
    def at(
        cls, folder: PathLike | None, layout: Layout | None, registry: PathLike | None = None
    ) -> "Project":
        start = Path(folder or ".").absolute()
        if repo := Repo.find(start):
            return cls(repo, start, layout, registry)
        raise InputError(f"{start}: not in a git repository; name one with --repo")

    def scheme(self, given: PathLike | None = None) -> Scheme:
        if given is None:
            return read_scheme(self._adopted.scheme, self.repo.root)
        return read_scheme(os.fspath(given))

    def schemes(self, given: Sequence[PathLike]) -> list[Scheme]:
        """By default, the schemes that are shipped for this kind of registry."""
        usual = GSTACK if self.registry.is_gstack else GENERAL
        chosen = [given] if isinstance(given, str | os.PathLike) else given or usual
        return list(dict.fromkeys(map(self.scheme, chosen)))

    def settings_for(self, scheme: PathLike | None, registry: PathLike | None) -> dict[str, str]:
        """The settings that choose these, in any checkout of the repository."""
        settings = {"registry": self._relative(registry)} if registry else {}
        if scheme is not None:
            name = os.fspath(scheme)
            settings["scheme"] = name if name in GENERAL + GSTACK else self._relative(name)
        return settings

    def new_tree(self) -> Tree:
        return Tree(self.registry, self.repo.root, self._folder, self._is_evidence)

    def tree(self, revision: str) -> Tree:
        """The tree of a ref, of `INDEX` or of `WORK_TREE`."""
        tree = self.new_tree()
        if revision not in (INDEX, WORK_TREE):
            tree.revision = self.repo.commit(revision)
            tree.apply(self.repo.files_at(tree.revision))
            tree.harness_version = self._version_in(tree.files)
            return tree
        if self.repo.bare:
            raise InputError(f"{self.repo.root}: a bare repository has only commits; give --ref")
        if revision == INDEX:
            tree.apply(self.repo.staged_files())
            tree.harness_version = self._version_in(tree.files)
        else:
            tree.apply(working_files(self.repo, self._counts_untracked))
            tree.harness_version = self.manifest.version
        tree.revision = self.head.revision
        if tree.digest != self.head.digest:
            tree.revision += f"+{tree.digest}"
        return tree

    @cached_property
    def head(self) -> Tree:
        """The checked-out commit's tree, which is empty before the first commit."""
        commit = self.repo.head()
        return self.tree(commit) if commit else self.new_tree()

    def walk(self, tree: Tree, commits: Sequence[str], *, bumps: bool = True) -> Iterator[str]:
        """Move a new tree to each commit in turn. Without `bumps` the version stands still."""
        for commit, changes in zip(commits, self.repo.changes_along(commits), strict=True):
            tree.revision = commit
            tree.apply(changes)
            if bumps:
                tree.harness_version = self._version_in(tree.files)
            yield commit

    def _relative(self, path: PathLike) -> str:
        real = Path(path).resolve()
        if self.repo.root not in real.parents:
            raise InputError(f"{path}: the store can adopt only a file within {self.repo.root}")
        return real.relative_to(self.repo.root).as_posix()

    def _version_in(self, files: Files) -> int:
        for path in self.registry.manifests:
            if blob := files.get(path):
                if blob not in self._versions:
                    self._versions[blob] = committed_manifest(self.repo, path, blob).version
                return self._versions[blob]
        return self.registry.harness_version

    def _is_evidence(self, path: str) -> bool:
        in_store = self._store_prefix and path.startswith(self._store_prefix)
        return bool(in_store or relevance.is_evidence(path))

    def _counts_untracked(self, repo: Repo, path: str, tracked: Collection[str]) -> bool:
        if self._is_evidence(path):
            return False
        if path in self.registry.manifests:
            return True
        return relevance.is_untracked_input(repo, path, tracked, self._listed.fitting)

    @cached_property
    def _listed(self) -> GlobIndex:
        return GlobIndex(self.registry.patterns())


def _adopted(layout: Layout | None) -> _Adopted:
    if layout is None or not layout.exists() or "series" not in (settings := layout.settings()):
        return _Adopted()
    document = Document(settings, f"{layout.settings_file}: ")
    return read_settings(_StoreSettings, document, dialect=SERIES).series


def _prefix(folder: Path, root: Path) -> str | None:
    """`store/` for a folder below the root."""
    real = folder.resolve()
    return f"{real.relative_to(root).as_posix()}/" if root in real.parents else None
