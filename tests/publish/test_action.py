"""The shell steps of action.yml, run as a runner would, against a server on loopback."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.commands import LEDGER, git
from tests.forge.hub import FORK_TOKEN, JOB_TOKEN
from tests.report.samples import history
from tests.support import ROOT, installed, program, unavailable, without_ci

ACTION = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}
EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}", re.DOTALL)
NAME = re.compile(r"\b(?:github|inputs|steps|matrix)\b[\w.-]*")
RESULTS = '<testsuite><testcase name="login">{}</testcase></testsuite>'


class Job:
    """As much of a runner as the action uses."""

    def __init__(self, folder, hub):
        folder.mkdir()
        self.log, self.summary = "", folder / "summary"
        self.context = {"github.event.repository.default_branch": "main"}
        self.environ = without_ci() | {
            "RUNNER_TEMP": str(folder),
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_API_URL": hub.url,
            "GITHUB_SERVER_URL": hub.url,
            "GITHUB_REPOSITORY": "team/shop",
            "GITHUB_REF": "refs/pull/7/merge",
            "GITHUB_RUN_ID": "4711",
            "GITHUB_JOB": "test",
            "GITHUB_BASE_REF": "main",
            "GITHUB_WORKSPACE": str(Path.cwd()),
            "GITHUB_OUTPUT": str(folder / "output"),
            "GITHUB_PATH": str(folder / "path"),
            "GITHUB_STEP_SUMMARY": str(self.summary),
        }

    def run(self, **inputs):
        """Every step after the installation. Returns the outcome of those that ran."""
        self.environ["PATH"] = f"{Path(LEDGER).parent}{os.pathsep}{os.environ['PATH']}"
        self.context["steps.install.outcome"] = "success"
        self.context["steps.install.outputs.python"] = sys.executable
        for name, about in ACTION["inputs"].items():
            self.context[f"inputs.{name}"] = inputs.get(name, self.filled(about["default"]))
        assert self.step("leg") == self.step("base") == "success", self.log
        outcomes = {}
        for name, step in list(STEPS.items())[4:]:
            may_run = "cancelled()" in step["if"] or "failure" not in outcomes.values()
            if may_run and self._value(EXPRESSION.search(step["if"])[1]):
                outcomes[name] = self.context[f"steps.{name}.outcome"] = self.step(name)
        return outcomes

    def step(self, name):
        (output := Path(self.environ["GITHUB_OUTPUT"])).write_text("")
        given = {key: self.filled(value) for key, value in STEPS[name]["env"].items()}
        command = [program("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c"]
        done = subprocess.run(
            [*command, STEPS[name]["run"]], env=self.environ | given, capture_output=True, text=True
        )
        self.log += done.stdout + done.stderr
        for key, value in re.findall("(.+?)=(.*)", output.read_text()):
            self.context[f"steps.{name}.outputs.{key}"] = value
        return "failure" if done.returncode else "success"

    def filled(self, text):
        return EXPRESSION.sub(lambda found: self._value(found[1]), text)

    def _value(self, expression):
        """Of one of the action's own expressions, which read as Python with a few words changed."""
        python = expression.replace("&&", "and").replace("||", "or").replace("!cancelled()", "True")
        python = NAME.sub(lambda found: repr(self.context.get(found[0], "")), python)
        return eval(f"({python})", {"format": str.format, "toJSON": json.dumps})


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
    git(tmp_path, "update-ref", "refs/remotes/origin/main", "HEAD")
    job.context["github.event.pull_request.base.ref"] = "main"
    job.context["github.event.pull_request.number"] = "7"
    return job


def test_no_expression_is_pasted_into_a_script():
    assert [name for name, step in STEPS.items() if "${{" in step.get("run", "")] == []
    used = set(re.findall(r"inputs\.([\w-]+)", str(STEPS)))
    assert used == set(ACTION["inputs"])


@pytest.mark.programs
def test_its_scripts_pass_shellcheck(tmp_path):
    for name, step in STEPS.items():
        (tmp_path / f"{name}.sh").write_text(step.get("run", ""))
    scripts = [*tmp_path.glob("*.sh"), *ROOT.glob("action/*.sh")]
    subprocess.run([installed("act/bin/shellcheck"), "--shell=bash", *scripts], check=True)


def moved_python(prefix):
    """This Python as a container gets it: built to find its library in a folder that is gone."""
    built = Path(sys.base_prefix)
    binary, library = Path(sys.executable).read_bytes(), os.fsencode(built / "lib")
    if b"libpython3" not in binary:
        unavailable("this Python has no shared library")
    for place in (library, b"$ORIGIN/../lib"):
        binary = binary.replace(place + b"\0", b"/" * len(place) + b"\0")
    (prefix / "bin").mkdir(parents=True)
    (prefix / "lib").symlink_to(built / "lib")
    (python := prefix / "bin" / "python").write_bytes(binary)
    python.chmod(0o755)
    return python


@pytest.mark.programs
def test_it_installs_in_a_container_and_leaves_the_tests_environment_alone(job, book, tmp_path):
    git(tmp_path, "init", "-qb", "main")
    git(tmp_path, "commit", "--allow-empty", "-qm", "Base")
    job.context["steps.python.outputs.python-path"] = str(moved_python(tmp_path / "tool"))
    job.environ.pop("LD_LIBRARY_PATH", None)
    job.environ |= {
        "GIT_TEST_ASSUME_DIFFERENT_OWNER": "1",
        "GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig"),
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(installed("wheels")),
    }
    assert job.step("install") == "success", job.log
    (ledger,) = Path(Path(job.environ["GITHUB_PATH"]).read_text().strip()).iterdir()
    probe = ["exec", "--here", "--case", "probe", "--", "sh", "-c", '[ -z "$LD_LIBRARY_PATH" ]']
    for words in (probe, ["report"]):
        subprocess.run([ledger, *words], env=job.environ, check=True)
    assert book.sql("SELECT commit_sha FROM trials").fetchall() == [
        (git(tmp_path, "rev-parse", "HEAD"),)
    ]
    assert "function caseDetail" in Path("ledger-report.html").read_text("utf-8")
    python = job.context["steps.install.outputs.python"]
    subprocess.run([python, "-c", "import obstore"], env=job.environ, check=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("matrix", "given", "name"),
    [
        (None, "", ""),
        ({"shard": 2, "on": {"os": "linux", "arm": True}}, "", "test (true, linux, 2)"),
        ({"shard": 2}, "mine\nverdict=pass", "mine verdict=pass"),
    ],
)
def test_the_leg_comes_from_the_matrix(job, matrix, given, name):
    job.context |= {"matrix": matrix, "inputs.leg": given}
    job.context["steps.install.outputs.python"] = sys.executable
    assert job.step("leg") == "success", job.log
    assert job.context["steps.leg.outputs.name"] == name


def test_the_base_is_its_branchs_tip_or_what_the_merge_was_made_onto(job, tmp_path):
    def commit(message, *parents):
        flags = [word for parent in parents for word in ("-p", parent)]
        return git(tmp_path, "commit-tree", git(tmp_path, "write-tree"), "-m", message, *flags)

    def base():
        assert job.step("base") == "success", job.log
        return job.context["steps.base.outputs.ref"]

    git(tmp_path, "init", "-qb", "merge")
    fork = job.context["github.event.pull_request.base.sha"] = commit("Fork")
    head = job.context["github.event.pull_request.head.sha"] = commit("Head", fork)
    merged_onto = commit("Main moves on", fork)
    git(tmp_path, "update-ref", "HEAD", commit("Merge", merged_onto, head))
    job.context["github.event.pull_request.base.ref"] = "main"
    job.context["inputs.base"] = job.filled(ACTION["inputs"]["base"]["default"])
    assert base() == merged_onto
    tip = commit("Main moves again", merged_onto)
    git(tmp_path, "update-ref", "refs/remotes/origin/main", tip)
    assert base() == tip


@pytest.mark.programs
def test_a_merge_queue_is_held_against_its_base_and_gets_no_comment(job, book, hub, tmp_path):
    book.extend(history("login", "P" * 12))
    git(tmp_path, "init", "-qb", "main")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-qm", "Base")
    base = job.context["github.event.merge_group.base_sha"] = git(tmp_path, "rev-parse", "HEAD")
    job.environ["GITHUB_REF"] = f"refs/heads/gh-readonly-queue/main/pr-7-{base}"
    Path("results.xml").write_text(RESULTS.format(""))
    outcomes = job.run(results="results.xml", report="", token=JOB_TOKEN)
    assert outcomes == dict.fromkeys(["review", "import", "gate"], "success"), job.log
    assert job.summary.read_text().count(f"against base `{base[:12]}`") == 1
    assert hub.comments == []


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


@pytest.mark.programs
def test_a_command_keeps_its_words_and_its_failure_fails_the_job(pull_request, book):
    job = pull_request
    job.context["matrix"] = {"shard": 2}
    Path("my results.xml.in").write_text(RESULTS.format(""))
    command = """sh -c 'cp "$0.in" "$0"; exit 7' "my results.xml"\n"""
    outcomes = job.run(command=command, results="my results.xml\n", report="", publish="false")
    assert outcomes == {"ci": "failure"}, job.log
    assert job.context["steps.ci.outputs.verdict"] == "fail"
    assert "exited with status 7" in job.summary.read_text()
    legs = book.sql("SELECT DISTINCT labels['leg'] FROM trials WHERE run_id = '4711'")
    assert legs.fetchall() == [("test (2)",)]


@pytest.mark.slow
@pytest.mark.parametrize("command", ["touch ran && true", "touch ran | cat", "touch ran\ntrue"])
def test_several_commands_are_refused(job, command):
    job.context |= {"inputs.command": command, "inputs.results": "results.xml"}
    assert job.step("ci") == "failure"
    assert "takes one command" in job.log
    assert not Path("ran").exists()


@pytest.mark.programs
def test_on_a_real_runner():
    for each in ("act/bin/act", "gitea/bin/gitea", "wheels"):
        installed(each)
    # Gitea will not run as root.
    offline = [program("bwrap"), "--dev-bind", "/", "/", "--unshare-net", "--unshare-user"]
    offline += ["--uid", "1000", "--die-with-parent"]
    if subprocess.run([*offline, "true"]).returncode:
        unavailable("this machine does not allow network namespaces")
    inner = ["-m", "pytest", Path(__file__).with_name("on_a_runner.py"), "--basetemp", "inner"]
    subprocess.run([*offline, sys.executable, *inner], check=True)
