import pytest

from tests.formats.reading import outcomes, read
from tests.formats.runner_samples import first_of, histories
from tests.runners.projects import node_project, run

pytestmark = pytest.mark.programs

FILES = {
    "src/a.test.js": """
        jest.retryTimes(2, {logErrorsBeforeRetry: true});
        let calls = 0;
        describe('kettle', () => {
          test('flaky', () => { if (++calls < 2) throw Error('cold') });
          test('broken', () => { throw Error('no') });
          test.each([1, 2])('row', () => {});
          test.todo('later');
        });
        """,
    "src/hook.test.js": "afterAll(() => { throw Error('leak') }); test('fine', () => {});",
    "src/unloadable.test.js": "require('./absent');",
}
JEST = ("node_modules/.bin/jest", "--runInBand", "--cacheDirectory=.cache")


def test_json_and_junit(tmp_path):
    root = node_project(tmp_path, FILES)
    run(root, *JEST, "--json", "--outputFile=jest.json", "--reporters=jest-junit")
    trials = read(root / "jest.json", "jest-json")
    assert histories(trials) == {
        "src/a.test.js::kettle flaky": "failed passed",
        "src/a.test.js::kettle broken": "failed failed failed",
        "src/a.test.js::kettle row": "passed",
        "src/a.test.js::kettle row #2": "passed",
        "src/a.test.js::kettle later": "skipped",
        "src/hook.test.js::fine": "passed",
        "src/hook.test.js": "failed",
        "src/unloadable.test.js": "failed",
    }
    assert first_of(trials, "src/a.test.js::kettle flaky")["message"].startswith("Error: cold")
    assert first_of(trials, "src/unloadable.test.js")["message"].startswith("Cannot find module")

    # jest-junit writes only final attempts, a todo as a pass, and no file that does not load.
    from_junit = read(root / "junit.xml", "junit")
    assert histories(from_junit)["kettle flaky::kettle flaky"] == "passed"
    assert outcomes(from_junit) == {"passed": 5, "failed": 2}


def test_one_file_in_another_checkout_keeps_its_ids(tmp_path):
    root = node_project(tmp_path / "elsewhere", FILES)
    trials = read(run(root, *JEST, "--json", "src/hook.test.js"), "jest-json")
    assert histories(trials) == {"src/hook.test.js::fine": "passed", "src/hook.test.js": "failed"}
