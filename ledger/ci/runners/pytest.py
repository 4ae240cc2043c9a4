"""pytest, which selects through a plugin that is put on its path for the one run.

That needs nothing installed where pytest runs, and leaves the user's arguments as they are.
"""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from ledger.ci.runners.launchers import Launch
from ledger.records.canonical import Record

_PLUGIN = "ledger_rerun"


def rerun(launch: Launch, cases: Sequence[Record], scratch: Path) -> list[str] | None:
    case_ids = [case["case_id"] for case in cases]
    folder = scratch.absolute() / "pytest"
    # An id with no `::` is a module that could not be collected.
    if not all("::" in case_id for case_id in case_ids) or os.pathsep in str(folder):
        return None
    programs = {Path(word).name for word in launch.start}
    if (
        "pipenv" in programs
        and Path(".env").is_file()
        and b"PYTHONPATH" in Path(".env").read_bytes()
    ):
        return None  # pipenv would put that path in the place of ours
    folder.mkdir(exist_ok=True)
    shutil.copyfile(Path(__file__).with_name("pytest_selector.py"), folder / f"{_PLUGIN}.py")
    (folder / f"{_PLUGIN}.json").write_text(json.dumps(case_ids))

    def with_folder(path: str) -> str:
        return f"PYTHONPATH={path}{os.pathsep}{folder}" if path else f"PYTHONPATH={folder}"

    settings = [with_folder(os.environ.get("PYTHONPATH", ""))]
    if "coverage" in programs:  # keep the whole suite's figures
        settings.append(f"COVERAGE_FILE={folder / 'coverage'}")
    start = [
        with_folder(word.partition("=")[2]) if word.startswith("PYTHONPATH=") else word
        for word in launch.start
    ]
    return ["env", *settings, *start, "-p", _PLUGIN, *launch.arguments]
