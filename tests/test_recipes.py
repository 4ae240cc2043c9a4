"""The CI recipes' own commands, each job on a fresh checkout, with a folder for the bucket."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from ledger import Ledger
from tests import recipes
from tests.commands import git
from tests.support import ROOT, installed, program, without_ci

pytestmark = pytest.mark.slow

BUCKET = "s3://BUCKET/PREFIX"


class Pipeline:
    def __init__(self, folder):
        self.folder, self.bucket = folder, folder / "bucket"
        self.origin = recipes.write_project(folder / "origin")

    def checkout(self, branch="main"):
        made = tempfile.mkdtemp(dir=self.folder)
        git(made, "clone", "--depth=1", "--branch", branch, self.origin.as_uri(), ".")
        git(made, "checkout", "--detach")
        return Path(made)

    def run(self, steps, folder, variables):
        """The status of the first step that fails."""
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        script = "\n".join(step for step in steps if not step.startswith("pip install"))
        command = [program("bash"), "-ec", script.replace(BUCKET, str(self.bucket))]
        environ = without_ci() | variables | {"PATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return subprocess.run(command, cwd=folder, env=environ).returncode


@pytest.fixture
def pipeline(tmp_path):
    return Pipeline(tmp_path)


def on_github(pipeline, run, suites, pull=None):
    jobs = yaml.safe_load(recipes.GITHUB_MATRIX)["jobs"]
    ref = f"refs/pull/{pull}/merge" if pull else "refs/heads/main"
    variables = {"GITHUB_ACTIONS": "true", "GITHUB_RUN_ID": run, "GITHUB_REF": ref}
    action, upload = (step["with"] for step in jobs["test"]["steps"][1:])
    last = Path(tempfile.mkdtemp(dir=pipeline.folder))
    for suite in suites:
        inputs = action | {"store": "store", "leg": suite}
        given = {
            f"LEDGER_ACTION_{name.upper()}": str(value)
            .replace("${{ matrix.suite }}", suite)
            .replace(BUCKET, str(pipeline.bucket))
            for name, value in inputs.items()
        }
        folder = pipeline.checkout()
        assert pipeline.run([f"bash '{ROOT}/action/ci.sh'"], folder, variables | given) == 0
        hidden = shutil.ignore_patterns(".*")
        shutil.copytree(folder / upload["path"], last / "legs" / suite, ignore=hidden)
    steps = [step["run"] for step in jobs["gate"]["steps"] if step.keys() == {"run"}]
    return pipeline.run(steps, last, variables)


def on_gitlab(pipeline, run, suites, pull=None):
    jobs = yaml.safe_load(recipes.GITLAB)
    variables = {"GITLAB_CI": "true", "CI_PIPELINE_ID": run}
    variables |= {"CI_MERGE_REQUEST_IID": pull} if pull else {"CI_COMMIT_BRANCH": "main"}
    (artifact,), last = jobs["test"]["artifacts"]["paths"], pipeline.checkout()
    for suite in suites:
        own = {"SUITE": suite, "CI_JOB_NAME": f"test: [{suite}]", "CI_JOB_ID": f"{run}{suite}"}
        folder = pipeline.checkout()
        assert pipeline.run(jobs["test"]["script"], folder, variables | own) == 0
        shutil.copytree(folder / artifact, last / artifact, dirs_exist_ok=True)
    return pipeline.run(jobs["gate"]["script"], last, variables)


@pytest.mark.parametrize("system", [on_github, on_gitlab])
def test_the_last_job_finds_an_absent_leg(system, pipeline, capfd):
    assert system(pipeline, "1", recipes.SUITES) == 0
    assert system(pipeline, "2", ["unit"], pull="7") == 3
    assert "(the leg " in capfd.readouterr().out


def test_circleci_blocks_a_break(pipeline):
    steps = yaml.safe_load(recipes.CIRCLECI)["jobs"]["test"]["steps"][1:]
    variables = {"CIRCLECI": "true", "CIRCLE_WORKFLOW_ID": "a1", "CIRCLE_PR_NUMBER": "7"}
    assert pipeline.run([each["run"] for each in steps], pipeline.checkout("fix"), variables) == 1
    with Ledger.open(pipeline.bucket) as book:
        stored = book.sql("SELECT DISTINCT branch, run_id FROM trials")
        assert stored.fetchall() == [("pull/7", "a1")]


def test_azure_keeps_its_history_in_the_repository(pipeline, book):
    steps = [each["script"] for each in yaml.safe_load(recipes.AZURE)["steps"][1:]]
    variables = {"TF_BUILD": "True", "BUILD_BUILDID": "1", "BUILD_SOURCEBRANCH": "refs/heads/main"}
    assert pipeline.run(steps, pipeline.checkout(), variables) == 0
    book.pull(f"git:{pipeline.origin}")
    recorded = "SELECT DISTINCT branch, run_id, series_fingerprint LIKE '%dirty' FROM trials"
    assert book.sql(recorded).fetchall() == [("main", "1", False)]


@pytest.mark.programs
def test_the_workflows_pass_actionlint(tmp_path):
    """As a local action, ours has its inputs checked too."""
    git(tmp_path, "init")
    shutil.copy(ROOT / "action.yml", tmp_path)
    (workflows := tmp_path / ".github" / "workflows").mkdir(parents=True)
    for number, recipe in enumerate([recipes.GITHUB, recipes.PULL_REQUEST, recipes.GITHUB_MATRIX]):
        local = recipe.replace("OWNER/evidence-ledger@COMMIT", "./")
        (workflows / f"{number}.yml").write_text(local)
    shellcheck = installed("act/bin/shellcheck")
    subprocess.run([installed("act/bin/actionlint"), f"-shellcheck={shellcheck}"], check=True)
