"""`ledger ci` with each real runner: a flaky case with a hard name is rerun alone, and passes."""

import os
import shlex
import sys
from pathlib import Path

import pytest

from tests.ci.runners import projects
from tests.ci.runners.projects import ran
from tests.support import program, without_ci

pytestmark = pytest.mark.programs


@pytest.fixture
def job(cli, monkeypatch):
    """Run a job that must pass, having rerun nothing but the flaky case."""
    for name in os.environ.keys() - without_ci().keys() - {"CI"}:
        monkeypatch.delenv(name)

    def run_job(results, command, first_round, *options):
        cli("ci", "--results", results, *options, "--", *shlex.split(command))
        started = ran()
        assert sorted(started[: len(first_round)]) == sorted(first_round)
        assert set(started[len(first_round) :]) == {"flaky"}
        assert not Path("hacked").exists()

    return run_job


def test_pytest(job, tmp_path):
    projects.pytest_project(tmp_path)
    command = f"{shlex.quote(sys.executable)} -m pytest --report-log log.jsonl"
    job("log.jsonl", command, ["steady", "other", "flaky"])


def test_jest(job, tmp_path):
    projects.jest_project(tmp_path)
    command = "npx --no-install jest -i --cacheDirectory=.cache --json --outputFile jest.json"
    job("jest.json", command, ["steady", "flaky", "other"])


def test_vitest(job, tmp_path):
    projects.vitest_project(tmp_path)
    command = "node_modules/.bin/vitest run --maxWorkers 1 --reporter junit --outputFile junit.xml"
    job("junit.xml", command, ["steady", "flaky", "other"])


def test_playwright(job, tmp_path):
    projects.playwright_project(tmp_path)
    job("report.json", "node_modules/.bin/playwright test --project one", ["steady", "flaky"])


def test_go(job, tmp_path, monkeypatch):
    projects.go_project(tmp_path, monkeypatch)
    job("go.jsonl", "sh -c 'go test -json ./... > go.jsonl'", ["steady", "flaky"])


def test_nextest(job, tmp_path, monkeypatch):
    projects.nextest_project(tmp_path, monkeypatch)
    command = "cargo nextest run --offline --no-fail-fast"
    job("target/nextest/default/junit.xml", command, ["other", "flaky", "steady"])


def test_a_template(job, tmp_path):
    projects.node_test_project(tmp_path)
    command = f"{program('node')} --test --test-reporter=tap --test-reporter-destination=a.tap"
    job("a.tap", command, ["steady", "flaky"], "--rerun", command + " --test-name-pattern={regex}")
