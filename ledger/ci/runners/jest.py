"""Jest, which selects by a regex of full names and by regexes of paths."""

from collections.abc import Sequence
from pathlib import Path

from ledger.ci.runners.arguments import operands, split_at, values_of, without
from ledger.ci.runners.launchers import Launch
from ledger.formats.common.selectors import (
    doubled_name,
    file_filter,
    file_of,
    titles_pattern,
    without_occurrence,
)
from ledger.records.canonical import Record

_VALUE_OPTIONS = (
    *("-c", "--config", "--outputFile", "--reporters", "-w", "--maxWorkers", "--shard"),
    *("--rootDir", "--env", "--testTimeout", "--coverageDirectory", "--selectProjects"),
)
_NAME_OPTIONS = ("-t", "--testNamePattern", "--test-name-pattern")
_PATH_OPTIONS = (
    "--testPathPattern",
    "--testPathPatterns",
    "--test-path-pattern",
    "--test-path-patterns",
)
_HOOK_FAILURE = "Test execution failure: could be caused by test hooks"  # jest-junit's words


def rerun(launch: Launch, cases: Sequence[Record], scratch: Path) -> list[str] | None:
    names = titles_pattern(case["case_id"] for case in cases)
    if not names or not all(map(_ends_in_title, cases)):
        return None
    arguments, rest = split_at(launch.arguments, "--")
    arguments = without(arguments, *_NAME_OPTIONS)
    added = ["--coverage=false", "--bail=0", f"--testNamePattern={names}"]
    files = [file_filter(file_of(case)) for case in cases]
    # Paths add up, so ours would widen the user's. Names alone leave a shard as it was.
    has_paths = rest or operands(arguments, _VALUE_OPTIONS) or values_of(arguments, *_PATH_OPTIONS)
    if all(files) and not has_paths:
        arguments = without(arguments, "--shard")
        added += dict.fromkeys(files)
    return [*launch.start, *arguments, *added, *rest]


def _ends_in_title(case: Record) -> bool:
    """Whether the id is `file::name`, or the `name::name` that jest-junit writes by default."""
    case_id = case["case_id"]
    if file_of(case) and case_id.startswith(f"{file_of(case)}::"):
        return True
    return _HOOK_FAILURE not in case_id and any(
        doubled_name(name) for name in (case_id, without_occurrence(case_id))
    )
