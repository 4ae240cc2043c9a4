"""Playwright, which selects by a regex of `project file suites title`, with tags between."""

from collections.abc import Sequence
from pathlib import Path, PurePath

from ledger.ci.runners.arguments import split_at
from ledger.ci.runners.launchers import Launch
from ledger.formats.common.selectors import (
    any_of,
    playwright_test,
    title_pattern,
    without_occurrence,
)
from ledger.records.canonical import Record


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
    if not (test := playwright_test(without_occurrence(case_id))):
        return None
    names = [PurePath(test.path).name, *test.titles]
    pattern = r"[^]*".join(filter(None, map(title_pattern, names)))
    # A look-ahead, since what seems a project may be a title in brackets.
    project = title_pattern(test.project)
    return f"^(?=[^]*{project})[^]*{pattern}" if project else pattern
