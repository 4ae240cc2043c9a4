"""A repository with its registry and the store's settings: where every tree comes from."""

import os
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from ledger.errors import InputError
from ledger.git import Files, Repo
from ledger.git.work_tree import working_files
from ledger.series import relevance
from ledger.series.documents import Table
from ledger.series.globs import GlobIndex
from ledger.series.manifest import Manifest, read_manifest
from ledger.series.registry import Registry, read_registry
from ledger.series.scheme import DEFAULT, GENERAL, GSTACK, Scheme, read_scheme
from ledger.series.tree import Tree
from ledger.storage.layout import Layout

PathLike = str | os.PathLike[str]

INDEX, WORK_TREE = ":index", ":work-tree"
"""Revisions that are not commits. No ref can have these names."""


class Project:
    def __init__(
        self, repo: Repo, folder: Path, layout: Layout | None, registry: PathLike | None = None
    ) -> None:
        """The registry and scheme are those of the store's settings, unless others are given."""
        self.repo = repo
        self._folder = folder.resolve()
        self._store_prefix = _prefix(layout.root, repo.root) if layout else None
        settings = layout.settings() if layout and layout.exists() else {}
        chosen = Table(settings, str(layout and layout.settings_file)).table("series")
        chosen.allow("scheme", "registry")
        self._chosen_scheme = chosen.text("scheme", DEFAULT)
        chosen_registry = chosen.text("registry")
        chosen.check()
        path = registry or (chosen_registry and repo.root / chosen_registry)
        listed = read_registry(Path(path)) if path else Registry()
        self.manifest = _find_manifest(repo.root, listed)
        self.registry = listed.pinning(self.manifest.patterns)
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
            return read_scheme(self._chosen_scheme, self.repo.root)
        return read_scheme(os.fspath(given))

    def schemes(self, given: Sequence[PathLike]) -> list[Scheme]:
        """By default, those that are shipped for this kind of registry."""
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
            next(self.walk(tree, [self.repo.commit(revision)]))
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
        path = next((path for path in self.registry.manifests if path in files), None)
        if path is None:
            return self.registry.harness_version
        if files[path] not in self._versions:
            self._versions[files[path]] = _stored_version(self.repo, path, files[path])
        return self._versions[files[path]]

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


def _prefix(folder: Path, root: Path) -> str | None:
    """`store/` for a folder below the root."""
    real = folder.resolve()
    return f"{real.relative_to(root).as_posix()}/" if root in real.parents else None


def _find_manifest(root: Path, registry: Registry) -> Manifest:
    for path in registry.manifests:
        if (root / path).exists():
            return read_manifest(root / path)
    return Manifest(path=root / registry.manifests[0], version=registry.harness_version)


def _stored_version(repo: Repo, path: str, blob: str) -> int:
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as scratch:
        copy = Path(scratch, "manifest.json")
        copy.write_bytes(repo.read_blob(blob))
        try:
            return read_manifest(copy).version
        except InputError as error:
            raise InputError(str(error).replace(str(copy), f"{path} (blob {blob[:12]})")) from None
