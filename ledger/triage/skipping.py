"""The quarantine list as the argument with which a runner leaves those tests out.

A rerun may select a few tests more, but this must not: each pattern is a whole name.
"""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ledger.errors import InputError, counted, shown, warn
from ledger.formats.common import selectors
from ledger.formats.common.selectors import any_of, escaped
from ledger.query import triage as queries
from ledger.query.session import Row, Session
from ledger.rules.gate import quarantine

_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$").search
_TAGS = r"(?: @\S+)*"


class _Runner(NamedTuple):
    pattern: Callable[[str], str | None]
    """For a case's id, if it may be this runner's."""
    argument: Callable[[list[str]], str]


def skip_argument(session: Session, runner: str, leg: str | None) -> Row:
    """An entry that holds on one leg counts only if `leg` names it."""
    if runner not in _RUNNERS:
        raise InputError(f"export: expected {', '.join(_RUNNERS)}, got {shown(runner)}")
    known = queries.case_files(session)
    listed = quarantine.covered(session, known, leg)

    def pattern(case_id: str) -> str | None:
        first = selectors.without_occurrence(case_id)
        name = first if first in known else case_id
        return None if selectors.is_shortened(case_id) else _RUNNERS[runner].pattern(name)

    patterns = {case_id: found for case_id in listed if (found := pattern(case_id))}
    if others := [case_id for case_id in listed if case_id not in patterns]:
        warn(f"{runner} cannot name {_some(others)}")
    used = set(patterns.values())
    if alike := [each for each in known if each not in patterns and pattern(each) in used]:
        warn(f"{runner} selects by name alone, so it will also skip {_some(alike)}")
    argument = _RUNNERS[runner].argument(sorted(used))
    return {"runner": runner, "argument": argument, "cases": list(patterns)}


def _some(case_ids: list[str]) -> str:
    return f"{counted(len(case_ids), 'case')}, such as {shown(case_ids[0], 200)}"


def _spaced(titles: Iterable[str], gap: str) -> str:
    """An id does not tell the `::` between two titles from one within a title."""
    exact = (r"\s+".join(map(escaped, title.split())) for title in titles)
    return rf"(?:{gap}\s+|\s*::\s*)".join(exact)


def _jest(case_id: str) -> str | None:
    file, _, name = case_id.partition("::")
    if doubled := selectors.doubled_name(case_id):
        name = doubled
    elif not _SCRIPT(file):
        return None
    return _spaced(name.split("::"), "") or None


def _playwright(case_id: str) -> str | None:
    test = selectors.playwright_test(case_id)
    if test is None or not _SCRIPT(test.path):
        return None
    project = rf"^\s*{escaped(test.project)}{_TAGS}(?= )[^]*" if test.project else ""
    file = r"[\\/]".join(map(escaped, test.path.split("/")))
    return rf"{project}[ \\/]{file}{_TAGS} {_spaced(test.titles, _TAGS)}{_TAGS}$"


def _go(case_id: str) -> str | None:
    if test := selectors.GO_TEST(case_id):
        levels = case_id[test.start("test") :].split("/")
        return "/".join(f"^{escaped(level)}$" for level in levels)
    return None


_RUNNERS = {
    "jest": _Runner(
        _jest, lambda each: "--testNamePattern=^" + (rf"(?!\s*{any_of(each)}\s*$)" if each else "")
    ),
    "playwright": _Runner(_playwright, lambda each: f"--grep-invert={any_of(each or ['(?!)'])}"),
    # Go splits at `|` before it splits at `/`, but only outside brackets.
    "go": _Runner(_go, lambda each: f"-skip={'|'.join(each) or '^$'}"),
}
