"""Real runners run just the wanted case, whichever of their reports named it."""

import json
import sys
from pathlib import Path

import pytest

from ledger.ci.runners import rerun_command
from tests.ci.runners import projects
from tests.ci.runners.projects import ran
from tests.formats.reading import read
from tests.runners.projects import run
from tests.support import program

pytestmark = pytest.mark.programs

PYTEST = (sys.executable, "-m", "pytest", "-p", "no:ledger", "--junitxml", "junit.xml")


def failed(report, format_name):
    cases = [each for each in read(Path(report), format_name) if each["outcome"] == "failed"]
    assert cases
    return cases


def rerun(command, cases, report=None, format_name="junit"):
    """What ran. The report must then have the cases as passed, under the same ids."""
    root = Path.cwd()
    ran()
    if report:
        Path(report).unlink()
    run(root, *rerun_command(command, cases, None, root))
    if report:
        trials = read(Path(report), format_name)
        passed = {each["case_id"] for each in trials if each["outcome"] == "passed"}
        assert {case["case_id"] for case in cases} <= passed
    assert not Path("hacked").exists()
    return ran()


def test_pytest_under_xdist_with_a_prefix_and_selections_of_the_users(tmp_path):
    command = [*PYTEST, "--junit-prefix=unit", "-n1", "-k", "boils", "--", "tests"]
    run(projects.pytest_project(tmp_path), *command)
    assert rerun(command, failed("junit.xml", "junit"), "junit.xml") == ["flaky"]


def test_pytest_runs_everything_for_an_id_that_it_cannot_find(tmp_path):
    projects.pytest_project(tmp_path)
    Path("ran").touch()
    assert rerun(PYTEST, [{"case_id": "renamed::test_a"}]) == ["steady", "other", "flaky"]


def test_pytest_goes_on_after_a_failure_and_keeps_the_suites_coverage(tmp_path):
    projects.pytest_project(tmp_path)
    Path("tests/test_0.py").write_text("def test_broken(): assert False")
    Path("ran").touch()
    ids = ["tests.test_0::test_broken", "tests.v1.0.test_a::test_steady"]
    command = [*PYTEST, "-x", "--cov=tests", "--cov-fail-under=100", "--cov-report=xml"]
    assert rerun(command, [{"case_id": each} for each in ids]) == ["steady"]
    assert not [*tmp_path.glob("*coverage*")]


def test_jest_through_npm(tmp_path):
    root = projects.jest_project(tmp_path)
    script = "jest -i --cacheDirectory=.cache --coverage --reporters=jest-junit"
    Path("package.json").write_text(json.dumps({"scripts": {"test": script}}))
    command = [program("npm"), "test", "--", "--json", "--outputFile", "jest.json", "-t", "kettle"]
    run(root, *command)
    from_junit = failed("junit.xml", "junit")
    Path("coverage").rename("first-coverage")
    command.append("--bail")
    assert rerun(command, failed("jest.json", "jest-json"), "jest.json", "jest-json") == ["flaky"]
    assert rerun(command, from_junit, "junit.xml") == ["flaky"]
    assert not Path("coverage").exists()


def test_vitest(tmp_path):
    root = projects.vitest_project(tmp_path)
    command = ["node_modules/.bin/vitest", "run", "--reporter=json", "--reporter", "junit"]
    command += ["--outputFile.json=vitest.json", "--outputFile.junit=junit.xml", "--shard=1/1"]
    run(root, *command)
    from_json, from_junit = failed("vitest.json", "jest-json"), failed("junit.xml", "junit")
    # No provider of coverage is installed, so this runs only if coverage is turned off.
    command += ["--coverage", "--bail", "1", "-t", "kettle"]
    assert rerun(command, from_json, "vitest.json", "jest-json") == ["flaky"]
    assert rerun([*command, "src"], from_junit, "junit.xml") == ["flaky"]


def test_playwright(tmp_path):
    command = ["node_modules/.bin/playwright", "test", "--grep", "@slow"]
    run(projects.playwright_project(tmp_path), *command)
    reports = {"report.json": "playwright-json", "junit.xml": "junit"}
    reports["ctrf/ctrf-report.json"] = "ctrf"
    from_json, from_junit, from_ctrf = (failed(*each) for each in reports.items())
    command += ["--shard", "2/2", "-x"]
    assert rerun(command, from_json, "report.json", "playwright-json") == ["flaky"]
    # These ids do not tell the project for sure.
    assert rerun(command, from_junit, "junit.xml") == ["flaky", "flaky"]
    assert rerun(command, from_ctrf, "ctrf/ctrf-report.json", "ctrf") == ["flaky", "flaky"]


def test_gotestsum(tmp_path, monkeypatch):
    command = [program("gotestsum"), "--junitfile", "junit.xml", "--", "-run", "Boils", "./..."]
    run(projects.go_project(tmp_path, monkeypatch), *command)
    assert rerun(command, failed("junit.xml", "junit"), "junit.xml") == ["flaky"]


def test_nextest(tmp_path, monkeypatch):
    command = ["cargo", "nextest", "run", "--offline", "-E", "package(shop)"]
    run(projects.nextest_project(tmp_path, monkeypatch), *command, "--no-fail-fast")
    report = "target/nextest/default/junit.xml"
    cases = [*failed(report, "junit"), {"case_id": "shop::tests::other"}]
    command += ["--partition", "count:2/2", "--fail-fast"]
    assert rerun(command, cases, report) == ["other", "flaky"]
