"""The package works outside the checkout. Its dependencies are borrowed from this environment."""

import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.commands import git
from tests.support import ROOT

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(tmp_path, origin):
    """Build the package and install it in a new environment, whose Python this gives."""
    source = tmp_path / "source"
    shutil.copytree(ROOT / "ledger", source / "ledger")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    for words in (["init"], ["add", "-A"], ["commit", "-m", "Release"]):
        git(source, *words)
    wanted = source if origin == "wheel" else f"git+{source.as_uri()}"
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", "wheels", wanted)
    venv.create("env", symlinks=True)
    python = tmp_path / "env/bin/python"
    run(
        *PIP,
        "--python",
        python,
        "install",
        "--no-compile",
        *OFFLINE,
        *tmp_path.glob("wheels/*.whl"),
    )
    (site,) = tmp_path.glob("env/lib/python*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert str(site) in run(python, "-c", "import ledger; print(ledger.__file__)")
    return python


@pytest.mark.parametrize("origin", ["wheel", "git"])
@pytest.mark.slow
def test_it_installs_and_runs_elsewhere(tmp_path, origin):
    ledger = install(tmp_path, origin).with_name("ledger")
    run(ledger, "import", ROOT / "fixtures/example/reports")
    assert "flaky" in run(ledger, "rates", "--case", "*checkout*")


@pytest.mark.slow
def test_a_users_program_passes_strict_mypy_against_the_wheel(tmp_path):
    python = install(tmp_path, "wheel")
    shutil.copy(ROOT / "tests/typed_program.py", tmp_path)
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", python]
    assert "no issues found in 1 source file" in run(*mypy, "typed_program.py")
    run(python, "typed_program.py")
