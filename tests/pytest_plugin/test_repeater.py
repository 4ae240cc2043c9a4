import pytest

from tests.pytest_plugin.projects import Project

FRESHNESS = '''
    import itertools, unittest

    set_ups, tries, rounds = [], itertools.count(), itertools.count()

    @pytest.fixture(scope="module")
    def shared(): set_ups.append("module")
    @pytest.fixture
    def basket(): return []

    def test_fixtures(shared, basket, tmp_path):
        basket.append(1)
        (tmp_path / "new").mkdir()
        assert (basket, set_ups.count("module")) == ([1], 1)
    @pytest.mark.flaky(reruns=1)
    def test_rerun(): assert next(tries) != 1
    def test_subtest(subtests):
        with subtests.test():
            assert next(rounds) != 0
    class TestPlain:
        def test_instance(self):
            assert not hasattr(self, "used")
            self.used = True
    class Old(unittest.TestCase):
        @classmethod
        def setUpClass(cls): set_ups.append("class")
        def setUp(self): self.calls = getattr(self, "calls", 0) + 1
        def test_unittest(self): assert (self.calls, set_ups.count("class")) == (1, 1)
    def double(number):
        """
        >>> double(2)
        4
        """
        return 2 * number
'''


@pytest.mark.parametrize("flags", [[], ["-n", "2", "--dist", "loadfile"]], ids=["plain", "xdist"])
@pytest.mark.slow
def test_each_repetition_starts_afresh_under_one_case_id(tmp_path, flags):
    project = Project(tmp_path, test_a=FRESHNESS)
    project.run("--ledger-repeat", 3, "--doctest-modules", *flags, code=1)
    passes = [(repetition, 0, "passed") for repetition in (1, 2, 3)]
    assert project.cases("repetition, retry, outcome") == {
        "test_a.double": passes,
        "test_fixtures": passes,
        "test_instance": passes,
        "test_unittest": passes,
        "test_rerun": [passes[0], (2, 0, "failed"), (2, 1, "passed"), passes[2]],
        "test_subtest": [(1, 0, "failed"), *passes[1:]],
    }


def test_the_first_failure_ends_the_repetitions_under_x(tmp_path):
    code = """
        runs = []
        @pytest.fixture(scope="session")
        def server():
            yield
            open("stopped", "w").close()
        def test_a(server):
            runs.append(1)
            assert len(runs) < 2
    """
    project = Project(tmp_path, test_a=code)
    project.run("--ledger-repeat", 5, "-x", code=1)
    assert project.rows("repetition, outcome") == [(1, "passed"), (2, "failed")]
    assert (tmp_path / "stopped").exists()
