import re

import pytest

from ledger import Ledger
from tests.pytest_plugin.projects import Project
from tests.rules.gate.histories import FLAKY, on_main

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
@pytest.mark.slow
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


@pytest.mark.slow
def test_other_failures_still_fail_and_so_do_all_without_the_option(project):
    project.run("--ledger-quarantine", FAIL="1", code=1)
    project.run("--ledger", code=1)


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["-n", "1"]], ids=["plain", "xdist"])
def test_an_entry_shields_just_what_it_would_in_the_gate(tmp_path, flags):
    source = """
    @pytest.mark.parametrize("n", [1, 2])
    def test_add(n): assert False
    def test_like(): raise TimeoutError("after 31s")
    def test_unlike(): raise KeyError("price")
    """
    project = Project(tmp_path, test_a=source)
    with Ledger.open(tmp_path / "store", create=True) as book:
        cases = dict.fromkeys(["test_a::test_like", "test_a::test_unlike"], FLAKY)
        cases |= dict.fromkeys(["test_a::test_add[1]", "test_a::test_add[2]"], "P" * len(FLAKY))
        on_main(book, {"message": "TimeoutError: after 30s"}, **cases)
        book.gate()
        book.quarantine("test_a.py::test_add", owner="payments", reason="a shared port")
        book.release("test_a.py::test_add[2]", reason="mended")
    ran = project.run("--ledger-quarantine", *flags, code=1)
    excused = re.findall(r"ledger: test_a.py::(\S+) failed in quarantine", ran.out)
    assert excused == ["test_add[1]", "test_like"]
