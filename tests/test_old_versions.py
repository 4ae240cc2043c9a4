"""What we assume of others holds at the lowest versions that we declare."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.commands import git, run_installed
from tests.support import ROOT, installed, without_ci

pytestmark = pytest.mark.programs


def with_first(folder):
    return without_ci() | {"PYTHONPATH": str(installed(folder))}


@pytest.mark.parametrize(
    ("version", "code", "said"),
    [("6.2.5", 4, "needs pytest 8"), ("7.2.2", 4, "needs pytest 8"), ("8.0.0", 0, "1 trial")],
)
def test_idle_the_plugin_harms_no_pytest_and_active_it_works_or_says_why(version, code, said):
    Path("test_a.py").write_text("def test_a(ledger_trial): ledger_trial.record(cost_usd=1)")
    env = with_first(f"pytest-{version}") | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    def run(*flags):
        words = [sys.executable, "-m", "pytest", "-p", "ledger.pytest_plugin", *flags]
        return subprocess.run(words, env=env, capture_output=True, text=True)

    idle, active = run(), run("--ledger")
    assert (idle.returncode, f"pytest-{version}" in idle.stdout) == (0, True), idle
    assert (active.returncode, said in active.stdout + active.stderr) == (code, True), active


def test_the_commands_work_with_the_lowest_dependencies(tmp_path):
    def ledger(*words, code=0):
        return run_installed(*words, code=code, env=with_first("lowest"))

    git(tmp_path, "init", "--initial-branch=main")
    git(tmp_path, "commit", "--allow-empty", "--message", "Begin")
    Path("sheet.csv").write_bytes("case_id;outcome\ncafé crème;passed\n".encode("cp1252"))
    Path("gate.toml").write_text('method = "rerun"\npartial = true\n')
    ledger("import", ROOT / "fixtures/example/reports", "--here")
    ledger("import", "sheet.csv", "--here")
    assert "café crème" in ledger("rates").out
    assert "now" in ledger("sql", "SELECT now()").out
    ledger("gate", "--policy", "gate.toml")
    ledger("triage")
    ledger("report")
    ledger("push", "team")
    ledger("verify")


def test_the_hooks_pass_a_first_commit_and_stop_a_lost_segment(tmp_path):
    """The hooks are as published, but for running the ledger that is under test."""
    hooks, project = tmp_path / "hooks", tmp_path / "project"
    for folder in (hooks, project):
        git(tmp_path, "init", folder)
    published = (ROOT / ".pre-commit-hooks.yaml").read_text()
    (hooks / ".pre-commit-hooks.yaml").write_text(published.replace(": python", ": system"))
    git(hooks, "add", ".")
    git(hooks, "commit", "--message", "Publish")
    (project / ".pre-commit-config.yaml").write_text(
        f"repos: [{{repo: '{hooks}', rev: '{git(hooks, 'rev-parse', 'HEAD')}',"
        " hooks: [{id: ledger-pins}, {id: ledger-verify}]}]"
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {"PATH": path, "PRE_COMMIT_HOME": str(tmp_path / "home")}
    install = [installed("tools/bin") / "pre-commit", "install"]
    subprocess.run(install, cwd=project, env=os.environ | env, check=True, capture_output=True)
    run_installed("init", cwd=project)
    run_installed("append", "--case", "a", "--outcome", "passed", cwd=project)

    def commits():
        git(project, "add", "--all")
        git(project, "commit", "--message", "Record", check=False, **env)
        return git(project, "rev-list", "--all", "--count")

    assert commits() == "1"
    shutil.rmtree(project / "store/log")
    assert commits() == "1"
