"""Find the file that holds a test, for cases that no registry lists."""

import os
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from ledger.formats.common.project_paths import with_slashes
from ledger.series.globs import folders_of

is_pytest_file = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$").search

_MODULE_SUFFIX = re.compile(r"\.(?:py|java|kt|scala|groovy|cs|php|rb)$")


class Locator:
    def __init__(self, root: Path, folder: Path) -> None:
        """Relative paths start at `folder` or at one above it, as pytest's root may."""
        self._root = root
        inside = folder.relative_to(root) if folder.is_relative_to(root) else Path()
        self._starts = list(folders_of(with_slashes(f"{inside}/")))[::-1]
        self._paths: set[str] = set()
        self._by_last_word: defaultdict[str, set[str]] = defaultdict(set)
        self._unindexed: list[str] = []
        self._found: dict[tuple[str, str | None], str | None] = {}

    def update(self, added: Collection[str], removed: Collection[str]) -> None:
        self._unindexed += added
        self._paths.update(added)
        self._paths.difference_update(removed)
        if added or removed:
            self._found.clear()

    def find(self, case_id: str, file: str | None) -> str | None:
        """`file` if the tree has it, else the file that the id's first part names."""
        name = case_id.partition("::")[0]
        if (name, file) not in self._found:
            by_file = self._by_path(file) if file else None
            self._found[name, file] = by_file or self._by_path(name) or self._by_module(name)
        return self._found[name, file]

    def _by_path(self, given: str) -> str | None:
        if Path(given).is_absolute() and "\0" not in given:
            real = Path(os.path.realpath(Path(given).parent), Path(given).name)
            path = real.relative_to(self._root).as_posix() if self._root in real.parents else ""
            return path if path in self._paths else None
        path = with_slashes(given)
        for start in self._starts:
            if (whole := with_slashes(os.path.normpath(start + path))) in self._paths:
                return whole
        alike = self._ending_like(_dotted(path))
        fitting = [each for each in alike if each.endswith(f"/{path}")]
        return fitting[0] if len(fitting) == 1 else None

    def _by_module(self, dotted: str) -> str | None:
        """`tests/test_a.py` for `tests.test_a.TestB`. Classes are dropped until a file fits."""
        while dotted:
            alike = self._ending_like(dotted)
            fitting = sorted(path for path in alike if f".{_dotted(path)}".endswith(f".{dotted}"))
            for start in self._starts:
                for path in fitting:
                    if _dotted(path) == start.replace("/", ".") + dotted:
                        return path
            if fitting:
                return fitting[0] if len(fitting) == 1 else None
            dotted = dotted.rpartition(".")[0]
        return None

    def _ending_like(self, dotted: str) -> set[str]:
        """The index is built on demand: a runner that names its files never needs it."""
        while self._unindexed:
            path = self._unindexed.pop()
            self._by_last_word[_last_word(_dotted(path))].add(path)
        return self._by_last_word[_last_word(dotted)] & self._paths


def _dotted(path: str) -> str:
    return _MODULE_SUFFIX.sub("", path).replace("/", ".")


def _last_word(dotted: str) -> str:
    return dotted.rpartition(".")[2]
