import os
import signal

import pytest

from ledger import Ledger
from tests.commands import git
from tests.processes import pid_in
from tests.pytest_plugin.projects import Project

EVERY_ENDING = """
    import pathlib, unittest

    @pytest.fixture
    def bad_setup(): raise OSError("no disk")
    @pytest.fixture
    def bad_teardown():
        yield
        raise KeyError("left over")

    def test_pass(): pass
    def test_fail(): assert 1 == 2
    def test_setup(bad_setup): pass
    def test_teardown(bad_teardown): pass
    def test_both(bad_teardown): raise ValueError("first")
    @pytest.mark.skip(reason="not today")
    def test_skip(): pass
    @pytest.mark.xfail(reason="known")
    def test_xfail(): assert False
    @pytest.mark.xfail
    def test_xpass(): pass
    @pytest.mark.xfail(strict=True)
    def test_strict(): pass
    @pytest.mark.flaky(reruns=3)
    def test_flaky():
        with open("tries", "a") as file:
            file.write("x")
        assert pathlib.Path("tries").read_text() == "xxx"
    def test_subtests(subtests):
        for number in range(3):
            with subtests.test(number=number):
                assert number != 1
    class TestOuter:
        class TestInner:
            @pytest.mark.parametrize("text", ["a::b", "é/x.py", "[\\x07]", "long" * 2000])
            def test_names(self, text): pass
    class Old(unittest.TestCase):
        def test_subtest_old(self):
            with self.subTest(1):
                self.fail("inner")
"""
EXPECTED = {
    "test_pass": [("passed", None, None)],
    "test_fail": [("failed", "AssertionError", "assert 1 == 2")],
    "test_setup": [("failed", "OSError", "OSError: no disk")],
    "test_teardown": [("failed", "KeyError", "KeyError: 'left over'")],
    "test_both": [("failed", "ValueError", "ValueError: first")],
    "test_skip": [("skipped", None, "not today")],
    "test_xfail": [("skipped", None, "expected to fail: known")],
    "test_xpass": [("passed", None, None)],
    "test_strict": [("failed", "failure", "[XPASS(strict)]")],
    "test_subtests": [("failed", "AssertionError", "assert 1 != 1")],
    "test_subtest_old": [("failed", "AssertionError", "AssertionError: inner")],
    "sub.test_broken": [("failed", "error", "ModuleNotFoundError: No module named 'absent'")],
    "sub.test_optional": [("skipped", None, "elsewhere")],
}
HANGS_THIRD = """
    import os, time

    def test_1(): pass
    def test_2(): time.sleep(float(os.environ.get("PAUSE", 0))); assert False
    def test_3():
        with open("pid", "w") as file:
            file.write(str(os.getpid()))
        time.sleep(600)
    def test_4(): pass
"""


@pytest.mark.parametrize(
    "flags", [[], ["-n", "2", "--junit-prefix", "unit"]], ids=["plain", "xdist"]
)
@pytest.mark.slow
def test_every_ending_is_recorded_as_its_junit_file_is_imported(tmp_path, flags):
    project = Project(tmp_path, test_all=EVERY_ENDING)
    project.write("sub/test_broken.py", "import absent")
    project.write(
        "sub/test_optional.py", "import pytest; pytest.skip('elsewhere', allow_module_level=True)"
    )
    ran = project.run(
        "--ledger", "--junitxml=junit.xml", "--continue-on-collection-errors", *flags, code=1
    )
    [summary] = [line for line in ran.out.splitlines() if line.startswith("ledger:")]
    assert summary == (
        "ledger: stored 20 trials (7 passed, 10 failed, 3 skipped) in store; "
        "importing this run's report too would count them twice"
    )
    cases = project.cases("outcome, failure_class, message")
    assert {name: cases[name] for name in EXPECTED} == EXPECTED
    assert project.cases("retry, outcome, labels['file']")["test_flaky"] == [
        (retry, outcome, "test_all.py")
        for retry, outcome in enumerate(["failed", "failed", "passed"])
    ]
    with Ledger.open(tmp_path / "imported", create=True) as book:
        book.import_files("junit.xml")
    for store in ("store", "imported"):
        with Ledger.open(tmp_path / store) as book:
            assert "def test_fail(): assert" in book.history("test_fail")["failures"][0]["text"]
    columns = "case_id, repetition, retry, outcome"
    assert project.rows(columns) == project.rows(columns, "imported")


@pytest.mark.slow
def test_a_crashed_worker_fails_its_test_and_a_rerun_is_a_retry(tmp_path):
    code = """
        import os
        def test_crash(): os._exit(1)
        @pytest.mark.flaky(reruns=1)
        def test_once():
            if not os.path.exists("crashed"):
                os.mkdir("crashed")
                os._exit(1)
        def test_after(): pass
    """
    project = Project(tmp_path, test_a=code)
    project.run("--ledger", "-n", "1", code=1)
    assert project.cases("retry, outcome, failure_class") == {
        "test_after": [(0, "passed", None)],
        "test_crash": [(0, "failed", "crash")],
        "test_once": [(0, "failed", "crash"), (1, "passed", None)],
    }


@pytest.mark.slow
def test_each_worker_is_a_part_when_all_run_every_test(tmp_path):
    project = Project(tmp_path, test_a="def test_a(worker_id): assert worker_id == 'gw0'")
    project.run("--ledger", "-n", "2", "--dist", "each", code=1)
    assert project.rows("right(part, 4), repetition, outcome") == [
        (":gw0", 1, "passed"),
        (":gw1", 1, "failed"),
    ]


@pytest.mark.slow
def test_sessions_of_one_ci_run_stay_apart_and_are_stamped(tmp_path):
    project = Project(tmp_path, test_a="import os\ndef test_a(): assert os.environ['OK']")
    project.write(".gitignore", "__pycache__\n")
    git(tmp_path, "init")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "--message=first")
    ci = {"GITHUB_ACTIONS": "true", "GITHUB_RUN_ID": "9", "GITHUB_REF": "refs/pull/4/merge"}
    project.run("--ledger", OK="1", **ci)
    project.run("--ledger", OK="", code=1, **ci)
    head = git(tmp_path, "rev-parse", "HEAD")
    assert project.rows("run_id, branch, commit_sha, labels['ci']") == 2 * [
        ("9", "pull/4", head, "github")
    ]
    assert len(set(project.rows("series_identity, series_fingerprint"))) == 1
    project.write("test_a.py", "def test_a(): pass")
    project.run("--ledger")
    assert len(set(project.rows("series_identity"))) == 2


def test_tests_that_never_ran_are_not_recorded(tmp_path):
    project = Project(tmp_path, test_a=HANGS_THIRD)
    project.run("--ledger", "-x", code=1)
    assert project.cases("outcome") == {"test_1": ["passed"], "test_2": ["failed"]}


@pytest.mark.parametrize(
    ("number", "code"),
    [(signal.SIGINT, 2), (signal.SIGTERM, -signal.SIGTERM)],
    ids=["ctrl-c", "sigterm"],
)
@pytest.mark.slow
def test_an_interrupted_run_keeps_what_finished(tmp_path, number, code):
    project = Project(tmp_path, test_a=HANGS_THIRD)
    process = project.start("--ledger")
    os.kill(pid_in("pid"), number)
    process.communicate()
    assert process.returncode == code
    assert project.rows("outcome, failure_class") == [
        ("passed", None),
        ("failed", "AssertionError"),
        ("ungradable", "interrupted"),
    ]


@pytest.mark.slow
def test_an_interrupted_worker_is_no_failure_of_its_test(tmp_path):
    project = Project(tmp_path, test_a="def test_1(): pass\ndef test_2(): raise KeyboardInterrupt")
    project.run("--ledger", "-n", "1", code=2)
    assert project.cases("outcome") == {"test_1": ["passed"], "test_2": ["ungradable"]}


@pytest.mark.slow
def test_a_killed_run_has_written_as_it_went(tmp_path):
    project = Project(tmp_path, test_a=HANGS_THIRD)
    process = project.start("--ledger", PAUSE="1.1")
    os.kill(pid_in("pid"), signal.SIGKILL)
    process.communicate()
    assert project.cases("outcome") == {"test_1": ["passed"], "test_2": ["failed"]}


def test_a_tests_forked_child_has_the_default_sigterm(tmp_path):
    code = """
        import os, signal
        def test_fork():
            if not (child := os.fork()):
                os._exit(signal.getsignal(signal.SIGTERM) != signal.SIG_DFL)
            assert os.waitpid(child, 0)[1] == 0
    """
    Project(tmp_path, test_a=code).run("--ledger")


@pytest.mark.parametrize("mended", [False, True])
def test_a_store_that_breaks_during_the_run(tmp_path, mended):
    code = f"""
        import os
        def test_1(): os.rmdir("store/log"); open("store/log", "w").close()
        def test_2(): {mended} and (os.remove("store/log"), os.mkdir("store/log"))
    """
    project = Project(tmp_path, test_a=code)
    ran = project.run("--ledger", code=0 if mended else 3)
    if mended:
        assert project.rows("outcome") == [("passed",), ("passed",)]
    else:
        assert "ledger: 2 of 2 trials could not be stored: " in ran.out
