import pytest

from tests.formats.reading import read
from tests.formats.runner_samples import histories
from tests.runners.projects import run, write
from tests.support import program

pytestmark = pytest.mark.programs

FILES = {
    "CTestTestfile.cmake": """
        add_test(fine true)
        add_test(broken false)
        add_test(crash sh -c "kill -SEGV $$")
        add_test(slow sleep 30)
        add_test(known false)
        add_test(skip sh -c "exit 77")
        add_test(off true)
        add_test(unbuilt ./absent)
        set_tests_properties(slow PROPERTIES TIMEOUT 0.1)
        set_tests_properties(known PROPERTIES WILL_FAIL TRUE)
        set_tests_properties(skip PROPERTIES SKIP_RETURN_CODE 77)
        set_tests_properties(off PROPERTIES DISABLED TRUE)
        """
}


def test_junit(tmp_path):
    run(write(tmp_path, FILES), program("ctest"), "--output-junit", "junit.xml")
    assert histories(read(tmp_path / "junit.xml", "junit")) == {
        **{f"{name}::{name}": "passed" for name in ("fine", "known")},
        **{f"{name}::{name}": "failed" for name in ("broken", "crash", "slow", "unbuilt")},
        **{f"{name}::{name}": "skipped" for name in ("skip", "off")},
    }
