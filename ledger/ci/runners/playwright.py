"""Playwright, which selects by a regex of `project file suites title`, with tags between."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePath

from ledger.ci.runners.arguments import split_at
from ledger.ci.runners.launchers import Launch
from ledger.ci.runners.names import any_of, title_pattern, without_occurrence
from ledger.records.canonical import Record

# JSON has the project last. JUnit has it first, with `includeProjectInTestName`.
_PROJECT = re.compile(r"::\[([^\]]*)\]$|^\[([^\]]*)\] ")


def rerun(launch: Launch, cases: Sequence[Record], scratch: Path) -> list[str] | None:
    patterns = [_pattern(case["case_id"]) for case in cases]
    if launch.arguments[:1] != ["test"] or None in patterns:
        return None
    arguments, rest = split_at(launch.arguments, "--")
    arguments = [word for word in arguments if word not in ("-x", "--last-failed")]
    # The last of a repeated option holds. Shards are cut after the selection, so there is one.
    added = ["--shard=1/1", "--max-failures=0", f"--grep={any_of(filter(None, patterns))}"]
    return [*launch.start, *arguments, *added, *rest]


def _pattern(case_id: str) -> str | None:
    path, separator, rest = without_occurrence(case_id).partition("::")
    if not separator:
        return None  # a file that did not load
    file = PurePath(path).name
    # CTRF names the project and the file again before the suites.
    rest = rest.rpartition(f"{file}::")[2]
    titles = re.split("::| › ", _PROJECT.sub("", rest))
    pattern = r"[^]*".join(filter(None, map(title_pattern, [file, *titles])))
    # A look-ahead, since what seems a project may be a title in brackets.
    project = _PROJECT.search(rest)
    if project and (name := title_pattern(project[1] or project[2] or "")):
        return f"^(?=[^]*{name})[^]*{pattern}"
    return pattern
