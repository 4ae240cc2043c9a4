"""Shorten a test file's absolute path to the part that is the same in every checkout.

Jest, Vitest and others do not say where the project's root is. The answer rests on the path
alone, never on the disk, so a report gives the same case ids wherever it is imported.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable

from ledger.formats.base import ReadOptions, case_name

_ROOT = re.compile(r"(?:file:)?/*[A-Za-z]:(?=/)|file://|(?=/)")

# Where checkouts usually lie. These go first because they too hold names such as `src` and `app`.
_CHECKOUT = re.compile(
    r"""
      .*?/(?:work|_work|__w|a)/(?P<repository>[^/]+)/(?P=repository)/  # GitHub Actions
    | /builds/[^/]+/[^/]+/                                             # GitLab CI
    | .*?/jenkins[^/]*/(?:agent/)?workspace/[^/]+/
    | .*?/buildkite[^/]*/builds/[^/]+/[^/]+/[^/]+/
    | /(?:home/[^/]+|Users/[^/]+|root|usr)/
      (?:(?:src|source/repos|repos|code|dev|git|projects|work|workspace)/)?[^/]+/
    | /app/
    """,
    re.VERBOSE | re.IGNORECASE,
)

# Folders that stand at the top of a project, the surest first.
_TOP_FOLDERS = (
    {"packages", "apps", "libs"},
    {"src"},
    {"app", "lib", "test", "tests", "spec", "specs", "e2e", "cypress"},
    {"__tests__"},
)
_SAYS_NOTHING = re.compile(r"(?:index|test|spec)\.")


def with_slashes(path: str) -> str:
    return path.replace("\\", "/").removeprefix("./")


def is_absolute(path: str) -> bool:
    return _ROOT.match(with_slashes(path)) is not None


def path_in_checkout(path: str) -> str:
    """The whole path, less its root and any usual checkout folder."""
    path = with_slashes(path)
    root = _ROOT.match(path)
    if root is None:
        return path
    path = path[root.end() :]
    checkout = _CHECKOUT.match(path)
    return path[checkout.end() if checkout else 1 :]


def project_path(path: str) -> str:
    """`src/cart.test.js` for `/home/me/shop/src/cart.test.js`. A relative path is kept."""
    if not is_absolute(path):
        return with_slashes(path)
    *folders, name = path_in_checkout(path).split("/")
    for top_folders in _TOP_FOLDERS:
        for index, folder in enumerate(folders):
            if folder in top_folders:
                return "/".join([*folders[index:], name])
    return "/".join([*folders[-1:], name]) if _SAYS_NOTHING.match(name) else name


def paths_in_ids(
    tests: Iterable[tuple[str, str]], options: ReadOptions
) -> dict[tuple[str, str], str]:
    """The path that each `(path, test name)` has in its case id."""
    if "file" in options.name_by:
        return {test: path_in_checkout(test[0]) for test in tests}
    chosen = project_paths(tests)
    shortest = {path: project_path(path) for path in {path for path, _ in chosen}}
    for (path, name), short in chosen.items():
        if name and short != shortest[path]:
            options.doubts.note_namesakes("file", case_name(shortest[path], name))
    return chosen


def project_paths(tests: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """The short path for each `(path, test name)`.

    Where tests of one name in different files would get the same, theirs are made longer.
    """
    alike: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for path, name in tests:
        alike[project_path(path), name].add(path)
    chosen = {}
    for (short, name), paths in alike.items():
        shared = posixpath.commonprefix([with_slashes(path) for path in paths]).rfind("/") + 1
        for path in paths:
            chosen[path, name] = short if len(paths) == 1 else with_slashes(path)[shared:]
    return chosen
