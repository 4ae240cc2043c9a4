import pytest

from tests.formats.reading import outcomes, read
from tests.formats.runner_samples import histories
from tests.runners.projects import node_project, run

pytestmark = pytest.mark.programs

FILES = {
    "playwright.config.js": """
        module.exports = {
          testDir: 'e2e', retries: 1, workers: 1, projects: [{name: 'one'}, {name: 'two'}],
          reporter: [['json', {outputFile: 'report.json'}], ['playwright-ctrf-json-reporter']],
        };
        """,
    "e2e/a.spec.js": """
        const {test} = require('@playwright/test');
        test.describe.serial('kettle', () => {
          test('fills', () => {});
          test('flaky', ({}, info) => {
            if (info.project.name == 'one' && !info.retry) throw Error('cold');
          });
        });
        test.fail('known', () => { throw Error('no') });
        """,
}
PLAYWRIGHT = ("node_modules/.bin/playwright", "test")


def test_retries_and_projects_in_json_and_ctrf(tmp_path):
    root = node_project(tmp_path, FILES)
    run(root, *PLAYWRIGHT)
    trials = read(root / "report.json", "playwright-json")
    assert histories(trials) == {
        "a.spec.js::kettle::fills::[one]": "passed passed",
        "a.spec.js::kettle::flaky::[one]": "failed passed",
        "a.spec.js::known::[one]": "passed",
        "a.spec.js::kettle::fills::[two]": "passed",
        "a.spec.js::kettle::flaky::[two]": "passed",
        "a.spec.js::known::[two]": "passed",
    }
    from_ctrf = read(root / "ctrf/ctrf-report.json", "ctrf")
    assert outcomes(from_ctrf) == outcomes(trials)
    assert histories(from_ctrf)["e2e/a.spec.js::one::a.spec.js::kettle::flaky"] == "failed passed"
    assert from_ctrf[0]["started_at"][:4] == trials[0]["started_at"][:4]


def test_repeat_each(tmp_path):
    root = node_project(tmp_path, FILES)
    run(root, *PLAYWRIGHT, "--project=two", "--grep=known", "--repeat-each=2")
    trials = read(root / "report.json", "playwright-json")
    assert histories(trials) == {"a.spec.js::known::[two]": "passed, passed"}


def test_a_file_that_does_not_load(tmp_path):
    root = node_project(tmp_path, FILES | {"e2e/b.spec.js": "require('./absent');"})
    run(root, *PLAYWRIGHT)
    assert histories(read(root / "report.json", "playwright-json")) == {"b.spec.js": "failed"}


def test_junit_has_only_final_attempts(tmp_path):
    output = run(node_project(tmp_path, FILES), *PLAYWRIGHT, "--project=one", "--reporter=junit")
    assert histories(read(output, "junit")) == {
        "a.spec.js::kettle › fills": "passed",
        "a.spec.js::kettle › flaky": "passed",
        "a.spec.js::known": "passed",
    }
