import pytest

from tests.pytest_plugin.projects import Project

PASSES = "def test_a(): open('ran', 'w').close()"


def test_when_off_it_loads_nothing_hooks_nothing_and_the_fixture_is_idle(tmp_path):
    code = """
        import sys
        def test_off(ledger_trial, pytestconfig):
            ledger_trial.record(scores={"quality": "not even a number"})
            ledger_trial.ungradable("nobody listens")
            ours = {name for name in sys.modules if name.split(".")[0] == "ledger"}
            assert ours == {"ledger", "ledger.pytest_plugin", "ledger.pytest_plugin.notes"}
            assert not sys.modules.keys() & {"duckdb", "orjson", "blake3", "click"}
            manager = pytestconfig.pluginmanager
            assert {
                hook.name
                for name, plugin in manager.list_name_plugin() if name.startswith("ledger")
                for hook in manager.get_hookcallers(plugin)
            } == {"pytest_addoption", "pytest_configure"}
    """
    process = Project(tmp_path, test_a=code).start()
    out, err = process.communicate()
    assert process.returncode == 0, out + err
    assert "INTERNALERROR" not in out + err
    assert "ledger:" not in out
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize("flag", ["--collect-only", "--setup-only"])
def test_a_session_that_runs_no_test_makes_no_store(tmp_path, flag):
    Project(tmp_path, test_a=PASSES).run("--ledger", flag)
    assert not (tmp_path / "store").exists()


@pytest.mark.slow
def test_settings_and_options_name_the_store_the_run_and_the_subject(tmp_path):
    project = Project(tmp_path, test_a=PASSES)
    project.write("pytest.ini", "[pytest]\nledger = true\nledger_store = kept/evidence\n")
    project.run()
    assert project.rows("outcome, run_id = part", "kept/evidence") == [("passed", True)]
    project.run(
        *("--ledger-store", "other", "--ledger-run-id", "41", "--ledger-model", "small"),
        *("--ledger-param", "os=linux", "--ledger-label", "team=a=b"),
        *("--ledger-branch", "fix", "--ledger-leg", "shard 2"),
    )
    assert project.rows("run_id, branch, model, params, labels", "other") == [
        (
            "41",
            "fix",
            "small",
            {"os": "linux"},
            {"file": "test_a.py", "team": "a=b", "leg": "shard 2"},
        )
    ]


@pytest.mark.parametrize(
    ("flag", "complaint"),
    [
        ("--ledger-repeat=0", "--ledger-repeat: expected a whole number from 1"),
        ("--ledger-param=os", "--ledger-param: expected NAME=TEXT"),
        ("--ledger-store=.", "it holds other files"),
        ("--ledger-store=test_a.py/store", "test_a.py/store"),
    ],
)
def test_bad_options_stop_the_session_before_any_test(tmp_path, flag, complaint):
    ran = Project(tmp_path, test_a=PASSES).run(flag, code=4)
    assert complaint in ran.err
    assert "Traceback" not in ran.err
    assert not (tmp_path / "ran").exists()


def test_a_store_path_that_moves_the_rootdir_cannot_rename_the_cases(tmp_path, book):
    project = Project(tmp_path / "project", test_a=PASSES)
    assert "as one word" in project.run("--ledger-store", book.path, code=4).err
    project.run("--ledger-store", book.path, "--rootdir=.", "-c", "pytest.ini")
    assert project.rows("case_id", book.path) == [("test_a::test_a",)]
