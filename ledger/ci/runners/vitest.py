"""Vitest, which selects by a regex of full names and by parts of paths."""

import re
from collections.abc import Sequence
from pathlib import Path

from ledger.ci.runners.arguments import operands, without
from ledger.ci.runners.launchers import Launch
from ledger.formats.common.selectors import file_filter, file_of, titles_pattern
from ledger.records.canonical import Record

_VALUE_OPTIONS = (
    *("-c", "--config", "-r", "--root", "--dir", "--project", "--reporter", "--outputFile"),
    *("--maxWorkers", "--pool", "--environment", "--retry", "--shard"),
)
_SCRIPT_FILE = re.compile(r"\S+\.[cm]?[jt]sx?")


def rerun(launch: Launch, cases: Sequence[Record], scratch: Path) -> list[str] | None:
    names = titles_pattern(case["case_id"] for case in cases)
    if not names or any(map(_is_file, cases)) or "--" in launch.arguments:
        return None
    arguments = without(launch.arguments, "-t", "--testNamePattern", "--bail")
    added = ["--coverage.enabled=false", "--bail=0", f"--testNamePattern={names}"]
    files = [file_filter(_file(case)) for case in cases]
    # Paths add up, so ours would widen the user's. Names alone leave a shard as it was.
    words = [arguments[index] for index in operands(arguments, _VALUE_OPTIONS)]
    if all(files) and words in ([], ["run"]):
        arguments = without(arguments, "--shard")
        added += dict.fromkeys(files)
    return [*launch.start, *arguments, *added]


def _is_file(case: Record) -> bool:
    """Whether the case is a file that did not load: `file` in JSON, `file::file` in JUnit."""
    file, separator, name = case["case_id"].partition("::")
    return not separator or name == file


def _file(case: Record) -> str:
    """JUnit has the file only as the id's first part, and a template can change that."""
    first = case["case_id"].partition("::")[0]
    return file_of(case) or (first if _SCRIPT_FILE.fullmatch(first) else "")
