"""Whose a case is: the owners of its file."""

import re
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from ledger.formats.common.project_paths import with_slashes
from ledger.formats.common.selectors import GO_TEST
from ledger.git import Repo
from ledger.series.globs import matcher
from ledger.series.locating import Locator
from ledger.series.project import Project
from ledger.series.registry import Registry
from ledger.storage.layout import Layout
from ledger.triage.codeowners import CodeOwners


class Owners:
    """The checkout is read only when asked, and its files only if it has a CODEOWNERS."""

    def __init__(self, folder: Path, layout: Layout) -> None:
        self._folder, self._layout = folder.resolve(), layout

    def of(self, case_id: str, file: str | None) -> list[str]:
        if self._rules is None:
            return []
        owners = (owner for path in self._files(case_id, file) for owner in self._rules.of(path))
        return list(dict.fromkeys(owners))

    def _files(self, case_id: str, file: str | None) -> list[str]:
        if found := self._locator.find(case_id, file) or self._go_file(case_id):
            return [found]
        if listed := self._registry.cases.get(case_id):
            consumed = list(filter(matcher(*listed.patterns), self._paths))
            return list(filter(matcher(*self._registry.tests), consumed)) or consumed
        return [_guessed_file(case_id, file)]

    def _go_file(self, case_id: str) -> str | None:
        """Go names a package by its import path, which ends as its folder does."""
        if not (test := GO_TEST(case_id)):
            return None
        fitting = [
            path
            for path in self._paths
            if path.endswith("_test.go")
            and f"/{test['package']}/".endswith(f"/{path[: path.rfind('/') + 1]}")
        ]
        for path in sorted(fitting, key=lambda path: -path.count("/")):
            source = self._root / path
            if source.is_file() and f"func {test['test']}(".encode() in source.read_bytes():
                return path
        return None

    @cached_property
    def _repo(self) -> Repo | None:
        repo = Repo.find(self._folder)
        return None if repo and repo.bare else repo

    @property
    def _root(self) -> Path:
        return self._repo.root if self._repo else self._folder

    @cached_property
    def _rules(self) -> CodeOwners | None:
        return CodeOwners.find(self._root)

    @cached_property
    def _paths(self) -> list[str]:
        return list(self._repo.staged_files()) if self._repo else []

    @cached_property
    def _locator(self) -> Locator:
        locator = Locator(self._root, self._folder)
        locator.update(self._paths, ())
        return locator

    @cached_property
    def _registry(self) -> Registry:
        if self._repo is None:
            return Registry()
        return Project(self._repo, self._folder, self._layout).registry


def _guessed_file(case_id: str, file: str | None) -> str:
    """Where the checkout lacks it: the path that the id spells, or pytest's for a module."""
    name = with_slashes(file or case_id.partition("::")[0])
    modules = list(takewhile(lambda word: not word[:1].isupper(), name.split(".")))
    is_pytest = modules and re.fullmatch(r"test_\w+|\w+_test", modules[-1]) and "/" not in name
    return "/".join(modules) + ".py" if is_pytest else name
