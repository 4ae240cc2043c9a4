import pytest

from tests.formats.reading import read
from tests.formats.runner_samples import histories
from tests.runners.projects import run, write
from tests.support import installed

pytestmark = pytest.mark.programs

FILES = {
    "test/a.cjs": """
        let calls = 0;
        it('flaky', function () { this.retries(3); if (++calls < 3) throw Error('cold') });
        it('twin', () => { throw Error('no') });
        it('twin', () => {});
        it('twin');
        it('unmet', function () { this.skip() });
        describe('hook', () => { beforeEach(() => { throw Error('no') }); it('never', () => {}) });
        """
}


def test_json(tmp_path):
    mocha = installed("mocha/node_modules/.bin/mocha")
    output = run(write(tmp_path, FILES), mocha, "--reporter=json")
    assert histories(read(output, "mocha-json")) == {
        "test/a.cjs::flaky": "failed failed passed",
        "test/a.cjs::twin": "failed",
        "test/a.cjs::twin #2": "passed",
        "test/a.cjs::twin #3": "skipped",
        "test/a.cjs::unmet": "skipped",
        'test/a.cjs::hook "before each" hook': "failed",
    }
