"""A runner that fails with no failed case to explain it."""

import sys
from pathlib import Path

import pytest

from ledger.ci.endings import other_fault
from ledger.process.command import Finished
from tests.ci.jobs import PARTIAL, SOUND, calls, ci, decisions, report, rows, script
from tests.runners.projects import node_project

pytestmark = pytest.mark.usefixtures("team")
slow = pytest.mark.slow
FLAKED = SOUND | {"b": False}
FLOOR = "FAIL Required test coverage of 90% not reached. Total coverage: 71.00%\n"
RETRIED = '<testsuite><testcase name="a"><flakyFailure message="x"/></testcase></testsuite>'


def blames_the_runner(*options, **settings):
    finding = ci("--format", "json", *options, code=1, **settings).json["findings"][0]
    assert finding["subject"] == "(the runner)"
    assert decisions()[0] == "fail"
    assert "pass" not in decisions()
    return finding["reason"]


@slow
@pytest.mark.parametrize(
    ("first", "cause"),
    [
        ((SOUND, 1, ""), "status 1, though no case failed"),
        ((SOUND, 1, FLOOR), "coverage of 90% not reached"),
        ((RETRIED, 1, ""), "though no case failed"),
        ((None, 0, ""), "no report at junit.xml"),
        (("<testsuite/>", 0, ""), "holds no case"),
        (("<testsuite><testcase name='a'/><test", 0, ""), "no report that can be read"),
    ],
)
def test_it_blocks_at_once(first, cause):
    script(first)
    assert cause in blames_the_runner()
    assert calls() == ["1"]


def test_a_report_left_from_before_is_no_pass():
    Path("junit.xml").write_text(report(SOUND))
    script((None, 0, ""))
    assert "what lay there before" in blames_the_runner()
    assert Path("junit.xml").read_text() == report(SOUND)


@slow
def test_every_place_needs_its_report():
    script(SOUND)
    assert "no report at other.xml" in blames_the_runner("--results", "other.xml")


@slow
@pytest.mark.parametrize("policy", ['case = "a*"', 'where.outcome = "passed"'])
def test_no_policy_hides_it(policy, cli):
    Path("gate.toml").write_text(policy)
    script((SOUND, 1, ""))
    blames_the_runner("--policy", "gate.toml")
    cli("verify")


@slow
@pytest.mark.parametrize(
    "second", [(SOUND, 1, FLOOR), (FLAKED | {"b": True, "c": False}, 1, FLOOR)]
)
def test_a_flaky_case_does_not_hide_a_floor(second):
    script((FLAKED, 1, FLOOR), second)
    assert "coverage" in blames_the_runner(*PARTIAL)
    assert calls() == ["1", "2"]


@slow
def test_a_floor_that_only_the_flaky_case_tripped_passes():
    script((FLAKED, 1, FLOOR), SOUND)
    ci(*PARTIAL)
    assert calls() == ["1", "2"]


@slow
def test_a_floor_that_a_partial_rerun_trips_passes():
    script(FLAKED, ({"b": True}, 1, FLOOR))
    ci(*PARTIAL)
    assert calls() == ["1", "2 b"]


@slow
def test_mending_mains_runner_loses_no_case(team):
    for run in (1, 2, 3):
        team.job(run, (SOUND, 1, FLOOR), code=1)
    team.job(4, SOUND, ref="refs/pull/7/merge")


@slow
def test_pytest_that_stops_at_a_flake_runs_the_rest(cli):
    Path("test_shop.py").write_text(
        "import os\n"
        "def test_flaky(): assert os.environ['LEDGER_ROUND'] != '1'\n"
        "def test_broken(): assert False\n"
    )
    Path("gate.toml").write_text("max_rounds = 2")
    command = (sys.executable, "-m", "pytest", "-x", "--junitxml", "junit.xml")
    ran = cli("ci", "--policy", "gate.toml", "--results", "junit.xml", "--", *command, code=3)
    assert "undecided  test_shop::test_broken" in ran.out


FLAKY_JS = "test('flaky', () => { expect(process.env.LEDGER_ROUND).not.toBe('1') });"
VITEST = {
    "vitest.config.mjs": "export default {cacheDir: '.cache', test: {globals: true}}",
    "a.test.mjs": FLAKY_JS + "test('leaks', () => { Promise.reject(Error('lost')) });",
}
JEST = {
    "jest.config.json": """
        {"cacheDirectory": ".cache", "coverageThreshold": {"global": {"functions": 90}}}
        """,
    "shop.js": "exports.untested = () => 1;",
    "a.test.js": "require('./shop');" + FLAKY_JS,
}


@pytest.mark.programs
@pytest.mark.parametrize(
    ("files", "command", "cause"),
    [
        (
            VITEST,
            "vitest run --reporter=default --reporter=junit --outputFile.junit=out",
            "unhandled",
        ),
        (JEST, "jest --coverage --json --outputFile=out", "threshold"),
    ],
    ids=["vitest", "jest"],
)
def test_real_runners_fault_beside_a_flake(files, command, cause, cli, tmp_path):
    node_project(tmp_path, files)
    Path("gate.toml").write_text("max_rounds = 3")
    words = f"node_modules/.bin/{command}".split()
    ran = cli("ci", "--policy", "gate.toml", "--results", "out", "--", *words, code=1)
    assert "round 2 runs the whole suite" in ran.err
    assert cause in ran.err.partition("the runner failed: ")[2]


@pytest.mark.parametrize(
    ("code", "said", "is_fault"),
    [
        (-9, "", True),
        (139, "", True),
        (1, "\x1b[31mERROR: Coverage failure: total of 71 is less than fail-under=90", True),
        (1, 'Jest: Coverage for lines (50%) does not meet "global" threshold (90%)', True),
        (1, 'Jest: "global" coverage threshold for lines (90%) not met: 50%', True),
        (1, "ERROR: Coverage for lines (50%) does not meet global threshold (85%)", True),
        (1, "Vitest caught 1 unhandled error during the test run.", True),
        (1, "  2 errors were not a part of any test, see above for details", True),
        (100, "     Summary [   0.5s] 25/29 tests run: 22 passed, 3 failed", True),
        (2, "!!!!!!! _pytest.outcomes.Exit: no database !!!!!!!", True),
        (100, "     Summary [   0.5s] 29 tests run: 26 passed, 3 failed", False),
        (1, "Required test coverage of 90% reached. Total coverage: 95.00%", False),
        (1, "E   assert 'Coverage failure: x' in output", False),
    ],
)
def test_signs_of_another_fault(code, said, is_fault):
    finished = Finished(
        exit_code=code,
        timed_out=False,
        started_at=None,
        duration_s=0,
        peak_memory_bytes=0,
        tail=f"before\n{said}\nafter".encode(),
    )
    assert bool(other_fault(finished)) == is_fault


@slow
def test_a_failed_run_of_a_few_cases_is_not_held_against_them():
    floor = report({"b": True}).replace("<testsuite>", '<testsuite errors="1">')
    script(FLAKED, (floor, 1, FLOOR))
    ci(*PARTIAL)


@slow
def test_an_error_under_the_suite_blocks_though_the_runner_exits_well():
    script((report(SOUND).replace("</testsuite>", "<error/></testsuite>"), 0, ""))
    assert ci("--format", "json", code=1).json["findings"][0]["subject"] == "(run)"


@slow
def test_a_job_takes_the_options_of_an_import():
    script({"a in 5ms": True})
    ci("--strip", "duration")
    assert rows("SELECT case_id FROM trials") == [("a",)]


@slow
@pytest.mark.parametrize("cases", [SOUND, FLAKED])
def test_a_failure_of_the_run_in_the_report_is_never_inherited(team, cases):
    first = report(cases).replace("</testsuite>", '<error message="lost"/></testsuite>'), 1, ""
    team.job(1, first, code=1)
    assert "the runner failed: lost" in team.job(2, first, ref="refs/pull/7/merge", code=1).err
