import pytest

from ledger.errors import InputError
from ledger.formats.common.pytest_names import junit_case_id
from tests.formats.reading import read
from tests.formats.runner_samples import first_of, histories, json_lines, read_text
from tests.processes import run_pytest

SUITE = r"""
import os, unittest, pytest

calls = []

@pytest.fixture
def bad_teardown():
    yield
    raise OSError("leak")

@pytest.fixture
def bad_setup():
    raise OSError("no kettle")

class TestOuter:
    class TestInner:
        def test_deep(self): pass

ODD = ["a::b", "c/d.py", "[e]", "<&\">", "é\x07\x1b\x7f", "f\ng", "y" * 3000]

@pytest.mark.parametrize("x", ODD)
def test_odd(x): pass

@pytest.mark.flaky(reruns=2)
def test_flaky():
    calls.append(1)
    assert len(calls) > 2, "cold"

@pytest.mark.flaky(reruns=1)
def test_broken(): assert False

def test_setup(bad_setup): pass
def test_teardown(bad_teardown): pass
def test_both(bad_teardown): assert False

@pytest.mark.xfail(reason="known")
def test_xfail(): assert False

def test_subtests(subtests):
    with subtests.test(n=1): assert False
    with subtests.test(n=2): pass

class TestUnit(unittest.TestCase):
    def test_rows(self):
        with self.subTest(n=1): self.fail()

def test_last():
    if "PYTEST_XDIST_WORKER" in os.environ: os._exit(1)
    assert False
"""


@pytest.fixture(scope="module", params=[0, 2], ids=["serial", "xdist"])
def real_run(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("pytest")
    (root / "pytest.ini").write_text(
        "[pytest]\ndisable_test_id_escaping_and_forfeit_all_rights_to_community_support = true\n"
    )
    (root / "v1.0").mkdir()
    (root / "v1.0/test_a.py").write_text(SUITE, encoding="utf-8")
    (root / "v1.0/test_unloadable.py").write_text("import absent_module")
    (root / "v1.0/test_optional.py").write_text("import pytest; pytest.importorskip('absent')")
    flags = ["--continue-on-collection-errors", "--junitxml=junit.xml", "--report-log=log.jsonl"]
    run_pytest(f"-n{request.param}", *flags, cwd=root)
    return read(root / "log.jsonl", "pytest-reportlog"), read(root / "junit.xml", "junit")


@pytest.mark.slow
def test_a_real_run_reads_the_same_from_its_log_and_its_junit_file(real_run):
    from_log, from_junit = real_run
    assert histories(from_log) == histories(from_junit)


def test_the_outcomes_of_a_real_run(real_run):
    found = histories(real_run[0])
    assert [found.pop(case) for case in list(found) if "test_odd" in case] == ["passed"] * 7
    assert found == {
        "v1.0.test_a.TestOuter.TestInner::test_deep": "passed",
        "v1.0.test_a::test_flaky": "failed failed passed",
        "v1.0.test_a::test_broken": "failed failed",
        "v1.0.test_a::test_setup": "failed",
        "v1.0.test_a::test_teardown": "failed",
        "v1.0.test_a::test_both": "failed",
        "v1.0.test_a::test_xfail": "skipped",
        "v1.0.test_a::test_subtests": "failed",
        "v1.0.test_a.TestUnit::test_rows": "failed",
        "v1.0.test_a::test_last": "failed",
        "v1.0.test_unloadable": "failed",
        "v1.0.test_optional": "skipped",
    }


def test_the_fields_of_a_real_run(real_run):
    flaky = first_of(real_run[0], "v1.0.test_a::test_flaky")
    assert flaky["message"].startswith("AssertionError: cold")
    assert flaky["labels"] == {"file": "v1.0/test_a.py"}
    assert {"started_at", "duration_s"} <= flaky.keys()
    unloadable = first_of(real_run[0], "v1.0.test_unloadable")
    assert unloadable["message"] == "ModuleNotFoundError: No module named 'absent_module'"


@pytest.mark.parametrize(
    ("nodeid", "case_id"),
    [
        ("tests/test_a.py::TestB::test_c[x/y.py::z]", "tests.test_a.TestB::test_c[x/y.py::z]"),
        ("test[1].py::test_c[\x07\ud800]", "test[1]::test_c[#x07#xD800]"),
        ("docs/a.txt::a.txt", "docs.a.txt::a.txt"),
        ("tests/test_a.py", "tests.test_a"),
    ],
)
def test_junit_case_id(nodeid, case_id):
    assert junit_case_id(nodeid) == case_id


START, FINISH = {"$report_type": "SessionStart"}, {"$report_type": "SessionFinish"}


def phase(when, outcome="passed", kind="TestReport"):
    return {
        "$report_type": kind,
        "nodeid": "a.py::t",
        "when": when,
        "outcome": outcome,
        "duration": 1,
    }


SETUP, CALL, TEARDOWN = phase("setup"), phase("call"), phase("teardown")


@pytest.mark.parametrize(
    ("reports", "history"),
    [
        ([SETUP, phase("call", "rerun"), SETUP, CALL, TEARDOWN], "failed passed"),
        ([SETUP, phase("call", "retried"), CALL, TEARDOWN], "failed passed"),
        ([SETUP, CALL, phase("teardown", "rerun"), SETUP, CALL, TEARDOWN], "failed passed"),
        ([SETUP, phase("call", "failed"), TEARDOWN, SETUP, CALL, TEARDOWN], "failed, passed"),
        ([SETUP, phase("call", "skipped", "SubTestReport"), CALL, TEARDOWN], "passed"),
        ([SETUP], "ungradable"),
    ],
)
def test_phases_fold(tmp_path, reports, history):
    trials = read_text(tmp_path, "pytest-reportlog", json_lines(START, *reports, FINISH))
    assert histories(trials) == {"a::t": history}


def test_the_duration_covers_every_phase(tmp_path):
    log = json_lines(START, SETUP, phase("call", kind="SubTestReport"), CALL, TEARDOWN, FINISH)
    assert read_text(tmp_path, "pytest-reportlog", log)[0]["duration_s"] == 3


def test_a_session_that_never_finishes_is_a_cut_log(tmp_path):
    with pytest.raises(InputError, match="line 4: the log ends before the session does"):
        read_text(tmp_path, "pytest-reportlog", json_lines(START, SETUP, CALL, TEARDOWN))


def test_an_unknown_report_is_mentioned_once(tmp_path, caplog):
    log = json_lines(START, *[phase("call", kind="Novel")] * 2, FINISH)
    assert read_text(tmp_path, "pytest-reportlog", log) == []
    assert caplog.messages == ["report: line 2: the unknown report 'Novel' is passed over"]
