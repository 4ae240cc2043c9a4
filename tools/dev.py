#!/usr/bin/env python3
"""Make `.venv` from the lock file if need be, and do one job in it. Needs only Python 3.11+.

demo   import the example results into a scratch store, and print their rates
test   run the quick tests, or with --all every one; further arguments go to pytest
lint   run ruff, mypy and import-linter
lock   write requirements.lock again from pyproject.toml
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
LOCK = "requirements.lock"
MEMORY = Path("/dev/shm")


def run(program: str, *arguments: str) -> None:
    # Many containers forbid bytecode, and then each process that a test starts compiles anew.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    done = subprocess.run([PROGRAMS / program, *arguments], cwd=ROOT, env=environment)
    if done.returncode:
        sys.exit(done.returncode)


def install(extras: str = "") -> None:
    wanted = hashlib.sha256((ROOT / LOCK).read_bytes() + (ROOT / "pyproject.toml").read_bytes())
    done = ENVIRONMENT / f"installed-{wanted.hexdigest()[:16]}{extras}"
    if not done.exists():
        print(f"Installing into {ENVIRONMENT} ...", file=sys.stderr)
        if not PROGRAMS.exists():
            venv.create(ENVIRONMENT, with_pip=True)
        run("python", "-m", "pip", "install", "--quiet", "-c", LOCK, "-e", f".{extras}")
        done.touch()


def demo() -> None:
    install()
    with tempfile.TemporaryDirectory() as store:
        run("ledger", "import", "fixtures/example/reports", "--store", store)
        print(flush=True)
        run("ledger", "rates", "--store", store)


def can_hold_tests(folder: Path) -> bool:
    """The tests flush thousands of small files. A container's memory disk is often too small."""
    if not os.access(folder, os.W_OK):
        return False
    disk = os.statvfs(folder)
    return disk.f_bavail * disk.f_frsize > 2**30 and not disk.f_flag & os.ST_NOEXEC


def test(*arguments: str) -> None:
    install("[dev]")
    if "--all" not in arguments and can_hold_tests(MEMORY):
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(MEMORY))
    chosen = [] if "--all" in arguments else ["-m", "not slow and not programs"]
    others = [each for each in arguments if each != "--all"]
    run("pytest", "-q", "-n", "logical", "--dist", "worksteal", *chosen, *others)


def lint() -> None:
    install("[dev]")
    run("ruff", "check")
    run("ruff", "format", "--check")
    run("mypy")
    run("mypy", "--platform", "win32", "--cache-dir", ".mypy_cache/win32")
    run("lint-imports")


def lock() -> None:
    install()
    run("python", "-m", "pip", "install", "--quiet", "uv")
    options = "--quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate"
    run("uv", "pip", "compile", "pyproject.toml", "--output-file", LOCK, *options.split())


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (demo, test, lint, lock)}
    if sys.version_info < (3, 11) or len(sys.argv) < 2 or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    jobs[sys.argv[1]](*sys.argv[2:])
