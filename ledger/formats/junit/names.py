"""Tests of one name in several suites, projects or files: notice them, or name them apart."""

import re
from collections.abc import Iterable, Iterator, Set

from ledger.formats.base import Doubts, case_name
from ledger.formats.common.project_paths import path_in_checkout
from ledger.formats.junit.scan import Case, Scanner, Suite

# Some runners put the time into a suite's name.
_DIGITS = re.compile(r"\d+")


def qualified(scanner: Scanner, name_by: Set[str]) -> Iterator[list[Case]]:
    """The scanner's batches, with what `name_by` asks for in each name."""
    for batch in scanner.batches():
        if name_by:
            yield [(_name(case, scanner.suites[case[2]], name_by), *case[1:]) for case in batch]
        else:
            yield batch


def note_doubts(scanner: Scanner, namesakes: Iterable[Case], doubts: Doubts) -> None:
    suites = [suite for suite in scanner.suites if suite.path]
    doubts.scopes["suite"] = {_DIGITS.sub("", "::".join(suite.path)) for suite in suites}
    if scanner.root.keys() >= {"id", "name", "skipped"} and any(map(_is_playwright, suites)):
        cause = "Playwright's project is in no name, so a test may share its id across projects"
        doubts.note("--name-by project", cause)
    elif suites and scanner.first_name.startswith("test::"):
        cause = "Node gives every test the class `test`, so tests of two suites may share an id"
        doubts.note("--name-by suite", cause)
    first: dict[str, tuple[tuple[str, ...], str]] = {}
    for case in namesakes:
        suite = scanner.suites[case[2]]
        path, file = first.setdefault(case[0], (suite.path, _file(case, suite)))
        if path != suite.path:
            doubts.note_namesakes("suite", case[0])
        elif file != _file(case, suite):
            doubts.note_namesakes("file", case[0])


def _name(case: Case, suite: Suite, name_by: Set[str]) -> str:
    return case_name(
        path_in_checkout(_file(case, suite)) if "file" in name_by else None,
        *(suite.path if "suite" in name_by else ()),
        case[0],
        f"[{suite.host}]" if "project" in name_by and suite.host else None,
    )


def _file(case: Case, suite: Suite) -> str:
    return (case[4] or {}).get("file") or suite.file


def _is_playwright(suite: Suite) -> bool:
    return bool(suite.host) and re.search(r"\.[cm]?[jt]sx?$", suite.path[-1]) is not None
