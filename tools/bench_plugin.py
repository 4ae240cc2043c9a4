"""What `pytest --ledger` adds to each test, and what the plugin costs when it is off.

The floor is the same synthetic suite with the plugin blocked. Times are processor times, the
least of several interleaved rounds. A one-test suite gives the cost of starting.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

MODES = {"blocked": ["-p", "no:ledger"], "off": [], "on": ["--ledger"]}
TESTS_PER_FILE = 100
MOST_ADDED_MS = 0.25


def make_project(folder: Path, tests: int) -> None:
    folder.mkdir()
    (folder / "pytest.ini").write_text("[pytest]\n")
    for first in range(0, tests, TESTS_PER_FILE):
        numbers = range(first, min(first + TESTS_PER_FILE, tests))
        code = "".join(f"def test_{number}(): pass\n" for number in numbers)
        (folder / f"test_{first}.py").write_text(code)
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "--message=synthetic"]):
        subprocess.run([*git, *words], cwd=folder, check=True, capture_output=True)


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(folder: Path, flags: list[str]) -> float:
    shutil.rmtree(folder / "store", ignore_errors=True)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *flags]
    environment = os.environ | {
        "LEDGER_STORE": str(folder / "store"),
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(folder.with_name("bytecode")),
    }
    before = children_seconds()
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    return children_seconds() - before


def least_seconds(folder: Path, tests: int, rounds: int) -> dict[str, float]:
    make_project(folder, tests)
    seconds(folder, MODES["on"])  # compiles the tests
    times = [{mode: seconds(folder, MODES[mode]) for mode in MODES} for _ in range(rounds)]
    return {mode: min(each[mode] for each in times) for mode in MODES}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tests", type=int, default=3000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        start = least_seconds(Path(scratch, "one"), 1, options.rounds)
        whole = least_seconds(Path(scratch, "many"), options.tests + 1, options.rounds)
    each_ms = {mode: 1000 * (whole[mode] - start[mode]) / options.tests for mode in MODES}
    print(f"{options.tests:,} empty tests; the target is at most {MOST_ADDED_MS} ms added to each")
    print("plugin    start   session  ratio    a test     added")
    for mode in MODES:
        ratio, added = whole[mode] / whole["blocked"], each_ms[mode] - each_ms["blocked"]
        print(
            f"{mode:<8}{start[mode]:5.2f} s{whole[mode]:8.2f} s{ratio:7.2f}"
            f"{each_ms[mode]:7.3f} ms{added:+7.3f} ms"
        )


if __name__ == "__main__":
    main()
