"""The weekly backtest, against matching every pattern to every file at every revision.

The history is synthetic. The plain method compiles each pattern once, lists each revision once,
and shares its matches between the three schemes; its answers must equal ours. Both are timed as
whole processes. The last rows show what this process's own processor time grows with: the first
revision reads every file once, and later ones read only the files that changed.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import NamedTuple

from timing import LEDGER, race, timed

NOW = datetime(2026, 8, 24, 12, tzinfo=UTC)
SCHEMES = ("gstack-v1", "gstack-v2", "gstack-v2+harness")
GLOBALS = ["test/helpers/runner.ts", "test/helpers/store.ts"]
MIN_RUNS = 10
LEAST_SPEEDUP = 10


class Size(NamedTuple):
    weeks: int = 30
    cases: int = 200
    files: int = 2000
    edits: int = 40
    """Files that change each week."""


def case_patterns(case: int) -> list[str]:
    skill = f"skill{case % 50}"
    tests = [f"test/case{case}.test.ts", f"test/fixtures/case{case}-*.json"]
    return [*tests, f"{skill}/**", f"lib/part{case % 20}/*.ts", "test/helpers/runner.ts"]


def make_project(folder: Path, size: Size) -> None:
    paths = list(GLOBALS)
    for case in range(size.cases):
        paths += f"test/case{case}.test.ts", f"test/fixtures/case{case}-input.json"
    paths += (f"skill{n}/SKILL.md{suffix}" for n in range(50) for suffix in ("", ".tmpl"))
    places = ("lib/part{part}/{n}.ts", "skill{skill}/bin/{n}.ts", "docs/{part}/{n}.md")
    paths += [
        places[n % 3].format(part=n % 20, skill=n % 50, n=n) for n in range(size.files - len(paths))
    ]
    random, stream = Random(0), []
    for week in range(size.weeks):
        seconds = int((NOW - timedelta(weeks=size.weeks - 1 - week, days=1)).timestamp())
        stream.append(
            f"commit refs/heads/main\ncommitter b <b@example.invalid> {seconds} +0000\ndata 0\n"
        )
        for path in random.sample(paths, size.edits) if week else paths:
            stream.append(f"M 100644 inline {path}\ndata <<END\n{path} {week}\nEND\n")
    subprocess.run(["git", "init", "--quiet", "--bare", "-b", "main", folder], check=True)
    load = ["git", "-C", folder, "fast-import", "--quiet"]
    subprocess.run(load, input="".join(stream).encode(), check=True)
    touchfiles = {f"case{case}": case_patterns(case) for case in range(size.cases)}
    tiers = dict.fromkeys(touchfiles, "gate")
    registry = {"touchfiles": touchfiles, "tiers": tiers, "globals": GLOBALS}
    (folder / "registry.json").write_text(json.dumps(registry))


def plain_backtest(folder: Path) -> list[int]:
    """How many cases qualify under each scheme, as far as the rules bear on this history."""

    def git(*words: str) -> list[str]:
        return subprocess.check_output(["git", "-C", folder, *words], text=True).splitlines()

    def compiled(pattern: str) -> re.Pattern[str]:
        return re.compile(re.escape(pattern).replace(r"\*\*", ".*").replace(r"\*", "[^/]*"))

    touchfiles = json.loads((folder / "registry.json").read_bytes())["touchfiles"]
    tests = {case: [compiled(each).fullmatch for each in touchfiles[case]] for case in touchfiles}
    is_owned = re.compile(r"\.test\.ts$|/fixtures/|/SKILL\.md").search
    seen: dict[str, list[tuple[object, ...]]] = {case: [] for case in touchfiles}
    for commit in git("rev-list", "--first-parent", "--reverse", "HEAD"):
        files = {line.partition("\t")[2]: line for line in git("ls-tree", "-r", commit)}
        harness = [files[path] for path in GLOBALS]
        for case, matchers in tests.items():
            listed = sorted({path for fits in matchers for path in files if fits(path)})
            v1 = [files[path] for path in listed if path not in GLOBALS]
            v2 = [files[path] for path in listed if is_owned(path)]
            seen[case].append((v1, v2, v2 + harness))
    return [
        sum(
            all(run[scheme] == runs[-1][scheme] for run in runs[-MIN_RUNS:])
            for runs in seen.values()
        )
        for scheme in range(len(SCHEMES))
    ]


def compare(folder: Path, rounds: int) -> bool:
    plain = [sys.executable, __file__, "--plain", folder]
    ours = [LEDGER, "backtest", "--repo", folder, "--registry", folder / "registry.json"]
    ours += ["--store", folder / "no-store", "--now", NOW.isoformat(), "--format", "json"]
    ours += [f"--scheme={scheme}" for scheme in SCHEMES]
    qualifying = [row["qualifying"] for row in json.loads(timed(*ours).output)["schemes"]]
    if qualifying != json.loads(timed(*plain).output):
        sys.exit("the two methods disagree")
    print(f"both methods find that {qualifying} cases qualify")
    return race("backtest", lambda: timed(*plain), lambda: timed(*ours), 1 / LEAST_SPEEDUP, rounds)


def seconds_within(folder: Path, weeks: int) -> float:
    from ledger.api.series import StorelessSeriesMethods

    began = time.process_time()
    registry = folder / "registry.json"
    StorelessSeriesMethods().backtest(repo=folder, registry=registry, weeks=weeks, now=NOW)
    return time.process_time() - began


def show_growth(scratch: Path, rounds: int) -> None:
    usual = None
    print("\nweeks   files  edits a week  first revision  later ones  ratio")
    for size in (Size(), Size(files=8000), Size(edits=160), Size(edits=0)):
        folder = Path(tempfile.mkdtemp(dir=scratch))
        make_project(folder, size)
        first, whole = (
            min(seconds_within(folder, weeks) for _ in range(rounds + 1))
            for weeks in (1, size.weeks)
        )
        later = whole - first
        usual = usual or later
        print(
            f"{size.weeks:5}{size.files:8}{size.edits:14}"
            f"{first:14.3f} s{later:10.3f} s{later / usual:7.2f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--plain", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.plain:
        print(json.dumps(plain_backtest(options.plain)))
        return
    with tempfile.TemporaryDirectory() as scratch:
        # As when installed, no timed process compiles its modules.
        os.environ.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=f"{scratch}/bytecode")
        size = Size()
        print(f"{size.weeks} weeks, {size.cases} cases, {size.files:,} files, 3 schemes")
        make_project(Path(scratch, "usual"), size)
        met = compare(Path(scratch, "usual"), options.rounds)
        show_growth(Path(scratch), options.rounds)
    sys.exit(not met)


if __name__ == "__main__":
    main()
