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


def test_junit(tmp_path):
    todo = """
        import {test} from 'node:test';
        test('tolerated', {todo: true}, () => { throw Error('no') });
        """
    root = write(tmp_path, FILES | {"test/todo.test.mjs": todo})
    output = run(root, program("node"), "--test", "--test-reporter=junit")
    found = histories(read(output, "junit"))
    by_name = {case.rpartition("::")[2].rpartition("/")[2]: found[case] for case in found}
    expected = {
        "cup # 1": "passed",
        "broken": "failed",
        "later": "skipped",
        "tolerated": "skipped",
        "never": "failed",
        "child": "passed",
        "unloadable.test.mjs": "failed",
    }
    assert {name: by_name[name] for name in expected} == expected
