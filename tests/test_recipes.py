"""The CI recipes' own commands, each job on a fresh checkout, with a folder as the remote."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from ledger import Ledger
from tests.commands import git
from tests.support import program, without_ci
from tests.test_docs import PAGES, blocks

pytestmark = pytest.mark.slow

GITHUB, GITLAB = map(yaml.safe_load, blocks(PAGES["ci.md"], "yaml")[:2])
SUITE = "import os\ndef test_it():\n    assert os.environ['WORKS'] == 'yes'\n"


def on_github(job, run):
    variables = {"GITHUB_ACTIONS": "true", "GITHUB_RUN_ID": run, "GITHUB_REF": "refs/heads/main"}
    steps = [step["run"] for step in GITHUB["jobs"][job]["steps"] if "run" in step]
    return steps, variables | {"GITHUB_EVENT_NAME": "push"}


def on_gitlab(job, run):
    variables = {"GITLAB_CI": "true", "CI_PIPELINE_ID": run, "CI_COMMIT_BRANCH": "main"}
    steps = GITLAB[job]["script"] + GITLAB[job].get("after_script", [])
    return steps, variables


@pytest.mark.parametrize("system", [on_github, on_gitlab])
def test_a_good_run_passes_and_a_bad_one_is_blocked(system, tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "test_it.py").write_text(SUITE)
    (project / ".gitignore").write_text("__pycache__\n")
    for words in (["init", "-b", "main"], ["add", "-A"], ["commit", "-m", "Start"]):
        git(project, *words)

    def failed_steps(job, run, works):
        scratch = tempfile.mkdtemp(dir=tmp_path)
        git(scratch, "clone", project, "checkout")
        steps, variables = system(job, run)
        variables |= {"REMOTE": str(tmp_path / "remote"), "WORKS": works}
        variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        settings = {"cwd": Path(scratch, "checkout"), "env": without_ci() | variables}
        return [
            step.split()[:2]
            for step in steps
            if not step.startswith("pip install")
            and subprocess.run([program("bash"), "-ec", step], **settings).returncode
        ]

    assert failed_steps("test", "1", "yes") == failed_steps("gate", "1", "yes") == []
    assert failed_steps("test", "2", "no") == []
    assert failed_steps("gate", "2", "no") == [["ledger", "gate"]]
    assert len(list(tmp_path.glob("*/checkout/report.html"))) == 2
    with Ledger.open(tmp_path / "remote") as book:
        assert [each["verdict"] for each in book.decisions()] == ["fail", "pass"]
        recorded = "SELECT branch, run_id, series_fingerprint LIKE '%dirty' FROM trials ORDER BY 2"
        assert book.sql(recorded).fetchall() == [("main", "1", False), ("main", "2", False)]
