"""Case ids as patterns that a runner can select by."""

import re
from collections.abc import Iterable
from pathlib import PurePath
from typing import NamedTuple

from ledger.records.canonical import Record

# `re.escape` also escapes spaces and dashes, which Go, Rust and JavaScript may refuse.
_SPECIAL = re.compile(r"[\\.^$|?*+()\[\]{}]")
_OCCURRENCE = re.compile(r" #\d+$")
_SHORTENED = re.compile(r"…[0-9a-f]{16}(?: #\d+)?$")
# JSON has the project last. JUnit has it first, with `includeProjectInTestName`.
_PROJECT = re.compile(r"::\[([^\]]*)\]$|^\[([^\]]*)\] ")

GO_TEST = re.compile(
    r"(?:^|::)(?P<package>[^:]+)::(?P<test>(?:Test|Example|Fuzz)\w*)(?:[/ ]|$)"
).search


class PlaywrightTest(NamedTuple):
    path: str
    titles: list[str]
    project: str
    """What seems to be one may be a title in brackets."""


def playwright_test(case_id: str) -> PlaywrightTest | None:
    """The parts of an id from any of Playwright's reports; `None` for a file that did not load."""
    path, separator, rest = case_id.partition("::")
    if not separator:
        return None
    # CTRF names the project and the file again before the suites.
    rest = rest.rpartition(f"{PurePath(path).name}::")[2]
    project = _PROJECT.search(rest)
    titles = re.split("::| › ", _PROJECT.sub("", rest))
    return PlaywrightTest(path, titles, (project[1] or project[2] or "") if project else "")


def doubled_name(case_id: str) -> str | None:
    """The name in the `name::name` that jest-junit writes by default."""
    half = case_id[: len(case_id) // 2 - 1]
    return half if case_id == f"{half}::{half}" else None


def escaped(text: str) -> str:
    """A regex for just this text, in the syntax that every runner reads."""
    return _SPECIAL.sub(r"\\\g<0>", text)


def any_of(patterns: Iterable[str]) -> str:
    """One regex for all of these. Its bracket keeps it from looking like an option."""
    return f"({'|'.join(dict.fromkeys(patterns))})"


def without_occurrence(name: str) -> str:
    """The name less the ` #2` that an import adds to a repeated one.

    A test's own name can end like that too, so match this as the start of a name.
    """
    return _OCCURRENCE.sub("", name)


def is_shortened(case_id: str) -> bool:
    """Whether the name was too long to store, so that the id holds only its start."""
    return _SHORTENED.search(case_id) is not None


def title_pattern(title: str) -> str | None:
    """A JavaScript regex for a title's words in order; `None` if it has none.

    Reports and runners differ in what stands between words: ` > ` or a space after a suite,
    and white space or control characters that XML does not keep.
    """
    words = re.findall(r"\w+", without_occurrence(title))
    return r"(?<!\w)" + r"\W+".join(words) + r"(?!\w)" if words else None


def titles_pattern(case_ids: Iterable[str]) -> str | None:
    """A JavaScript regex for the last part of each of these ids."""
    patterns = [title_pattern(case_id.rpartition("::")[2]) for case_id in case_ids]
    return None if None in patterns else any_of(filter(None, patterns))


def file_filter(path: str) -> str:
    """The longest plain part of a file's name, which matches the file from any folder.

    It is no option, and has nothing to quote: `pnpm run` garbles a quoted backslash.
    """
    return max(re.findall(r"\w[\w.-]*", PurePath(path).name), key=len, default="")


def file_of(case: Record) -> str:
    """The test's file if the report named it, or else nothing."""
    return str(case.get("labels", {}).get("file", ""))
