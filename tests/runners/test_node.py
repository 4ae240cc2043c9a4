import pytest

from tests.formats.reading import read
from tests.formats.runner_samples import first_of, histories
from tests.runners.projects import run, write
from tests.support import program

pytestmark = pytest.mark.programs

FILES = {
    "test/a.test.mjs": """
        import {before, describe, it, test} from 'node:test';
        describe('kettle', () => {
          it('cup # 1', () => { console.log('ok 7 - only output') });
          it('broken', () => { throw Error('too\\ncold') });
          it.todo('later');
        });
        describe('empty', () => {});
        describe('hook', () => { before(() => { throw Error('no') }); it('never', () => {}) });
        test('parent', async (t) => { await t.test('child', () => {}); throw Error('own') });
        """,
    "test/unloadable.test.mjs": "import './absent.js';",
}


def test_tap(tmp_path):
    output = run(write(tmp_path, FILES), program("node"), "--test", "--test-reporter=tap")
    trials = read(output, "tap")
    assert histories(trials) == {
        "kettle::cup # 1": "passed",
        "kettle::broken": "failed",
        "kettle::later": "skipped",
        "hook::never": "ungradable",
        "hook": "failed",
        "parent::child": "passed",
        "parent": "failed",
        "test/unloadable.test.mjs": "failed",
    }
    assert first_of(trials, "kettle::broken")["message"] == "too\ncold"
