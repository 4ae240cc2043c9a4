import pytest

from ledger.formats.common.project_paths import project_path, project_paths

CHECKOUTS = [
    "/home/runner/work/app/app",
    "/__w/shop/shop",
    "D:\\a\\shop\\shop",
    "/builds/apps/shop",
    "/var/lib/jenkins/workspace/test",
    "/var/lib/buildkite-agent/builds/agent-1/acme/shop",
    "/Users/me/src/shop",
    "/home/me/test",
    "c:\\Users\\me\\source\\repos\\shop",
    "/usr/src/app",
    "/app",
    "/tmp/x1y2",
    "file:///opt/ci/7",
]


@pytest.mark.parametrize(
    ("inside", "expected"),
    [
        ("cart.test.js", "cart.test.js"),
        ("src/cart/__tests__/index.js", "src/cart/__tests__/index.js"),
        ("packages/ui/src/a.test.ts", "packages/ui/src/a.test.ts"),
        ("app/javascript/a.test.js", "app/javascript/a.test.js"),
        ("tests/unit/a.js", "tests/unit/a.js"),
        ("__tests__/a.js", "__tests__/a.js"),
        ("web/src/a.test.js", "src/a.test.js"),
        ("cart/index.test.js", "cart/index.test.js"),
    ],
)
def test_every_checkout_gives_the_same_path(inside, expected):
    paths = {root: project_path(f"{root}/{inside}") for root in CHECKOUTS}
    assert paths == dict.fromkeys(CHECKOUTS, expected)


def test_a_relative_path_is_kept_whole():
    assert project_path(".\\web\\src\\a.js") == "web/src/a.js"


def test_only_tests_that_would_collide_get_a_longer_path():
    web, api = "/ci/web/src/a.js", "/ci/api/src/a.js"
    assert project_paths([(web, "starts"), (api, "starts"), (api, "stops")]) == {
        (web, "starts"): "web/src/a.js",
        (api, "starts"): "api/src/a.js",
        (api, "stops"): "src/a.js",
    }
