import pytest

from tests.formats.reading import read
from tests.formats.runner_samples import histories
from tests.runners.projects import node_project, run

pytestmark = pytest.mark.programs

FILES = {
    "vitest.config.mjs": "export default {cacheDir: '.cache'}",
    "src/a.test.mjs": """
        import {describe, expect, test} from 'vitest';
        let calls = 0;
        describe('kettle', () => {
          test('flaky', {retry: 2}, () => { expect(++calls).toBe(3) });
          test('broken', {retry: 1}, () => { throw Error('no') });
          test('soft', () => { expect.soft(1).toBe(2); expect.soft(1).toBe(3) });
          test.skip('later', () => {});
        });
        """,
    "src/unloadable.test.mjs": "import './absent.js';",
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = node_project(tmp_path_factory.mktemp("vitest"), FILES)
    reporters = ["--reporter=json", "--reporter=junit", "--reporter=tap"]
    files = ["--outputFile.json=vitest.json", "--outputFile.junit=junit.xml"]
    run(root, "node_modules/.bin/vitest", "run", *reporters, *files)
    return root


def test_json(root):
    assert histories(read(root / "vitest.json", "jest-json")) == {
        "src/a.test.mjs::kettle flaky": "failed failed passed",
        "src/a.test.mjs::kettle broken": "failed failed",
        "src/a.test.mjs::kettle soft": "failed",
        "src/a.test.mjs::kettle later": "skipped",
        "src/unloadable.test.mjs": "failed",
    }


def test_junit_has_only_final_attempts(root):
    assert histories(read(root / "junit.xml", "junit")) == {
        "src/a.test.mjs::kettle > flaky": "passed",
        "src/a.test.mjs::kettle > broken": "failed",
        "src/a.test.mjs::kettle > soft": "failed",
        "src/a.test.mjs::kettle > later": "skipped",
        "src/unloadable.test.mjs::src/unloadable.test.mjs": "failed",
    }


def test_tap_has_only_final_attempts(root):
    assert histories(read(root / "stdout", "tap")) == {
        "src/a.test.mjs::kettle::flaky": "passed",
        "src/a.test.mjs::kettle::broken": "failed",
        "src/a.test.mjs::kettle::soft": "failed",
        "src/a.test.mjs::kettle::later": "skipped",
        "src/unloadable.test.mjs": "failed",
    }
