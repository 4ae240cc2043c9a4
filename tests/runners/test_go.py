import pytest

from tests.formats.reading import read
from tests.formats.runner_samples import first_of, histories
from tests.runners.projects import installed, run, write

pytestmark = pytest.mark.programs

FILES = {
    "go.mod": "module shop\ngo 1.24\n",
    "cart/a_test.go": """
        package cart
        import "testing"
        var calls int
        func TestFlaky(t *testing.T) { if calls++; calls == 1 { t.Error("cold") } }
        func TestRows(t *testing.T) {
            t.Run("row", func(t *testing.T) { t.Parallel() })
            t.Run("row", func(t *testing.T) { t.Parallel(); t.Skip() })
        }
        func BenchmarkSum(b *testing.B) {}
        """,
    "panics/a_test.go": """
        package panics
        import ("testing"; "time")
        func TestWaits(t *testing.T) { t.Parallel() }
        func TestPanics(t *testing.T) { go func() { panic("full") }(); time.Sleep(time.Minute) }
        """,
    "unbuilt/a_test.go": "package unbuilt\nvar _ = absent\n",
    "untested/a.go": "package untested\n",
}


def go_test(root, *arguments):
    go = installed("go/bin/go")
    cache = str(installed("go") / "build-cache")
    command = [go, "test", "-json", *arguments]
    return read(
        run(root, *command, GOPROXY="off", GOTOOLCHAIN="local", GOCACHE=cache), "go-test-json"
    )


def test_count_subtests_and_parallel_tests(tmp_path):
    trials = go_test(write(tmp_path, FILES), "-count=2", "./cart")
    assert histories(trials) == {
        "shop/cart::TestFlaky": "failed, passed",
        "shop/cart::TestRows": "passed, passed",
        "shop/cart::TestRows/row": "passed, passed",
        "shop/cart::TestRows/row#01": "skipped, skipped",
    }
    assert first_of(trials, "shop/cart::TestFlaky")["message"] == "a_test.go:5: cold"


def test_a_panic_and_a_build_failure(tmp_path):
    trials = go_test(write(tmp_path, FILES), "./panics", "./unbuilt", "./untested")
    assert histories(trials) == {
        "shop/panics::TestWaits": "ungradable",
        "shop/panics::TestPanics": "failed",
        "shop/unbuilt": "failed",
    }
    assert first_of(trials, "shop/panics::TestPanics")["message"].startswith("panic: full")
    assert "undefined: absent" in first_of(trials, "shop/unbuilt")["message"]


def test_a_benchmark_is_no_trial(tmp_path):
    assert go_test(write(tmp_path, FILES), "-run=None", "-bench=.", "-benchtime=1x", "./cart") == []


def test_only_a_replay_is_marked_cached(tmp_path):
    root = write(tmp_path, FILES)
    fresh = go_test(root, "-run=TestRows", "-count=1", "./cart")
    go_test(root, "-run=TestRows", "./cart")
    replayed = go_test(root, "-run=TestRows", "./cart")
    assert [trial.get("cached") for trial in fresh + replayed] == [None] * 3 + [True] * 3
