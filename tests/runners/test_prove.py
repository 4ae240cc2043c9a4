import pytest

from tests.formats.reading import read
from tests.formats.runner_samples import histories
from tests.runners.projects import run, write
from tests.support import program

pytestmark = pytest.mark.programs

FILES = {
    "t/broken.t": "use Absent::Module;",
    "t/dies.t": "use Test::More tests => 3; pass('starts'); die 'early';",
    "t/fails.t": "use Test::More tests => 1; subtest kettle => sub { fail('boils') };",
    "t/fine.t": "use Test::More tests => 1; pass('starts');",
    "t/skips.t": "use Test::More skip_all => 'no network';",
}


def test_verbose_output(tmp_path):
    output = run(write(tmp_path, FILES), program("prove"), "-v")
    assert histories(read(output, "tap")) == {
        "t/broken.t": "failed",
        "t/dies.t::starts": "passed",
        "t/dies.t": "failed",
        "t/fails.t::kettle::boils": "failed",
        "t/fine.t::starts": "passed",
    }
