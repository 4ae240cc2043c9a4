"""Tell a project's inputs from what running it leaves behind."""

import re
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from posixpath import dirname, splitext

from ledger.errors import InputError
from ledger.formats.registry import recognise
from ledger.git import Repo
from ledger.series.globs import Matcher, folders_of
from ledger.sources.files import text_source

# By shape, so that a commit has the same fingerprint wherever its store is or was.
is_evidence = re.compile(
    r"(?:^|/)(?:ledger\.toml|log/[0-9a-f]{64}\.jsonl(?:\.zst)?|objects/../[0-9a-f]{64})$"
).search
# Every store brings these two.
is_git_setting = re.compile(r"(?:^|/)\.git(?:ignore|attributes)$").search

_is_litter = re.compile(
    r"""(?:^|/)(?:
        (?: __pycache__ | node_modules | [^/]+\.egg-info | \.[^/]*cache | \.hypothesis | \.[nt]ox
          | coverage | htmlcov | test-results | playwright-report | [^/]*surefire-reports )/
      | (?: \.coverage[^/r]* | \.coverage\.[^/]+ | \.DS_Store | [^/]+(?:\.py[co]|\.sw[op]|~) )$
    )""",
    re.VERBOSE,
).search
_may_be_output = re.compile(
    r"\.(?:xml|trx|tap|(?:nd)?json|jsonl|[ct]sv|eval|log|out|err|txt|html|info|zip|gz|zst)$",
    re.IGNORECASE,
).search


def is_untracked_input(repo: Repo, path: str, tracked: Collection[str], listed: Matcher) -> bool:
    """Any file counts but litter and reports.

    A file with a report's suffix counts only if the registry lists it or it lies among tracked
    data files of its kind, and even then not if it holds results.
    """
    if _is_litter(path) or any(map(_is_environment, (repo.root / f for f in folders_of(path)))):
        return False
    if not _may_be_output(path):
        return True
    among_its_kind = "/" in path and _kind(path) in _kinds(frozenset(tracked))
    return bool(among_its_kind or listed(path)) and not _holds_results(repo.root / path)


@lru_cache(maxsize=4096)
def _is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").is_file() and not (folder / ".git").exists()


def _kind(path: str) -> tuple[str, str]:
    return dirname(path), splitext(path)[1]


@lru_cache(maxsize=1)
def _kinds(tracked: frozenset[str]) -> set[tuple[str, str]]:
    return set(map(_kind, tracked))


def _holds_results(path: Path) -> bool:
    try:
        with text_source(path) as source:
            return recognise(source) is not None
    except InputError:
        return False
