import pytest

from ledger import Ledger
from tests.pytest_plugin.projects import Project

SHAKY = """
    @pytest.fixture
    def broken(): raise OSError("no disk")

    @pytest.mark.flaky(reruns=1)
    def test_call(): assert 1 == 2
    def test_setup(broken): pass
    def test_subtest(subtests):
        with subtests.test():
            assert 3 == 4
    def test_other():
        import os
        assert "FAIL" not in os.environ
"""


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path, test_a=SHAKY)
    with Ledger.open(tmp_path / "store", create=True) as book:
        cases = [f"test_a::test_{name}" for name in ("call", "setup", "subtest")]
        book.extend({"case_id": case, "outcome": "skipped", "part": "-"} for case in cases)
        for case in cases:
            book.quarantine(case, owner="payments", reason="a shared port")
    return made


@pytest.mark.parametrize("flags", [[], ["-n", "1"]], ids=["plain", "xdist"])
def test_a_quarantined_failure_is_recorded_and_stops_nothing(project, flags):
    ran = project.run("--ledger-quarantine", "-x", *flags)
    assert "ledger: test_a.py::test_call failed in quarantine: a shared port" in ran.out
    assert "FAILED" not in ran.out
    earlier = ("skipped", None)
    assert project.cases("outcome, message") == {
        "test_call": [earlier, ("failed", "assert 1 == 2"), ("failed", "assert 1 == 2")],
        "test_setup": [earlier, ("failed", "OSError: no disk")],
        "test_subtest": [earlier, ("failed", "assert 3 == 4")],
        "test_other": [("passed", None)],
    }


def test_other_failures_still_fail_and_so_do_all_without_the_option(project):
    project.run("--ledger-quarantine", FAIL="1", code=1)
    project.run("--ledger", code=1)
