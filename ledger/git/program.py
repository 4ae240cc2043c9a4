"""GitPython's wrapper of the git program, held to one folder.

Its `Repo` is not used: that finds a repository by rules of its own, without `safe.directory`,
and walks trees in Python.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import git

# A hook sets these, and they would override the folder that we were asked about.
_LOCATING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


class Git(git.Git):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.update_environment(GIT_OPTIONAL_LOCKS="0", GIT_NO_LAZY_FETCH="1")

    def execute(self, command: Sequence[str], **options: Any) -> Any:  # type: ignore[override]
        # GitPython would expand `$NAME` in a folder, and use the current one for an absent one.
        words = [command[0], "-C", os.fspath(self.folder), *command[1:]]
        # It can add to the environment, but not take from it.
        if unset := [f"-u{name}" for name in _LOCATING if name in os.environ]:
            words = ["env", *unset, *words]
        return super().execute(words, **options)

    def _parse_object_header(self, header_line: str) -> tuple[str, str, int]:
        """GitPython's own refuses the ids of a SHA-256 repository."""
        object_id, kind, size = header_line.split()
        return object_id, kind, int(size)
