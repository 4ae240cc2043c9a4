"""The shell steps of action.yml, run as a runner would, against a server on loopback."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.commands import LEDGER, git
from tests.forge.hub import FORK_TOKEN, JOB_TOKEN
from tests.report.samples import history
from tests.support import ROOT, installed, program

ACTION = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}
EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}", re.DOTALL)
RESULTS = '<testsuite><testcase name="login">{}</testcase></testsuite>'


class Job:
    """As much of a runner as the action uses."""

    def __init__(self, folder, hub):
        folder.mkdir()
        self.log, self.summary = "", folder / "summary"
        self.context = {"github.event.repository.default_branch": "main"}
        self.environ = os.environ | {
            "RUNNER_TEMP": str(folder),
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_API_URL": hub.url,
            "GITHUB_SERVER_URL": hub.url,
            "GITHUB_REPOSITORY": "team/shop",
            "GITHUB_REF": "refs/pull/7/merge",
            "GITHUB_RUN_ID": "4711",
            "GITHUB_OUTPUT": str(folder / "output"),
            "GITHUB_PATH": str(folder / "path"),
            "GITHUB_STEP_SUMMARY": str(self.summary),
        }

    def run(self, **inputs):
        """Every step after the installation. Returns the outcome of those that ran."""
        self.environ["PATH"] = f"{Path(LEDGER).parent}{os.pathsep}{os.environ['PATH']}"
        self.context["steps.install.outcome"] = "success"
        for name, about in ACTION["inputs"].items():
            self.context[f"inputs.{name}"] = inputs.get(name, self._filled(about["default"]))
        outcomes = {}
        for name, step in list(STEPS.items())[2:]:
            may_run = "cancelled()" in step["if"] or "failure" not in outcomes.values()
            if may_run and all(map(self._holds, EXPRESSION.search(step["if"])[1].split("&&"))):
                outcomes[name] = self.context[f"steps.{name}.outcome"] = self.step(name)
        return outcomes

    def step(self, name):
        (output := Path(self.environ["GITHUB_OUTPUT"])).write_text("")
        given = {key: self._filled(value) for key, value in STEPS[name]["env"].items()}
        command = [program("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c"]
        done = subprocess.run(
            [*command, STEPS[name]["run"]], env=self.environ | given, capture_output=True, text=True
        )
        self.log += done.stdout + done.stderr
        for key, value in re.findall("(.+?)=(.*)", output.read_text()):
            self.context[f"steps.{name}.outputs.{key}"] = value
        return "failure" if done.returncode else "success"

    def _filled(self, text):
        return EXPRESSION.sub(lambda found: self.context.get(found[1].strip(), ""), text)

    def _holds(self, condition):
        name, *test = condition.split()
        if not test:
            return name == "!cancelled()" or name in self.context
        return (self.context.get(name, "") == test[1].strip("'")) == (test[0] == "==")


@pytest.fixture
def job(tmp_path_factory, hub):
    return Job(tmp_path_factory.mktemp("job") / "temp", hub)


@pytest.fixture
def pull_request(job, book, tmp_path):
    book.extend(history("login", "P" * 12))
    Path("gate.toml").write_text('rule = "gate"\n')
    git(tmp_path, "init", "-qb", "main")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-qm", "Base")
    job.context["github.event.pull_request.base.sha"] = git(tmp_path, "rev-parse", "HEAD")
    job.context["github.event.pull_request.number"] = "7"
    return job


def test_no_expression_is_pasted_into_a_script():
    assert [name for name, step in STEPS.items() if "${{" in step.get("run", "")] == []
    used = set(re.findall(r"inputs\.([\w-]+)", str(STEPS)))
    assert used == set(ACTION["inputs"])


@pytest.mark.programs
def test_it_installs_its_own_checkout_and_exposes_only_ledger(job, book):
    installed(".")  # like the programs, it fetches packages
    assert job.step("install") == "success", job.log
    (ledger,) = Path(Path(job.environ["GITHUB_PATH"]).read_text().strip()).iterdir()
    subprocess.run([ledger, "report"], check=True)
    assert "function caseDetail" in Path("ledger-report.html").read_text("utf-8")


@pytest.mark.programs
def test_a_failing_pull_request_is_still_reported_and_published(pull_request, hub):
    job, name = pull_request, "my $(touch ran) results.xml"
    Path(name).write_text(RESULTS.format('<failure message="::error::obey"/>'))
    Path("gate.toml").write_text('rule = "gate"\nretired = ["*"]\nnot_read = true\n')
    outcomes = job.run(results=f"{name}\n\n", policy="gate.toml", token=JOB_TOKEN, review="false")
    assert outcomes == {
        "import": "success",
        "gate": "failure",
        "report": "success",
        "publish": "success",
    }, job.log
    decision = job.context["steps.gate.outputs.decision"]
    assert job.context["steps.gate.outputs.verdict"] == "fail"
    for text in (
        hub.comments[0]["body"],
        job.summary.read_text(),
        Path("ledger-report.html").read_text(),
    ):
        assert decision in text
    assert "obey" in job.log
    assert "obey" not in re.sub(r"(?s)::stop-commands::(\w+).*?::\1::", "", job.log)
    assert not Path("ran").exists()


@pytest.mark.programs
def test_a_forks_pull_request_passes_without_its_comment(pull_request, hub):
    Path("results.xml").write_text(RESULTS.format(""))
    outcomes = pull_request.run(results="*.xml", token=FORK_TOKEN)
    assert list(outcomes.values()) == ["success"] * 5, pull_request.log
    assert "::warning::" in pull_request.log
    assert hub.comments == []


@pytest.mark.programs
def test_removed_history_and_absent_results_fail_the_job(pull_request, store):
    next((store / "log").iterdir()).unlink()
    outcomes = pull_request.run(results="absent.xml", report="")
    assert outcomes == {"review": "failure", "import": "failure"}, pull_request.log
    assert "::error" in pull_request.log
