"""Which commands are understood, and what is made of them. Real runners: `test_selection.py`."""

import json
import shlex
from pathlib import Path

import pytest

from ledger.ci.runners import rerun_command
from ledger.formats.base import case_name

JEST = {"case_id": "src/a.test.js::cart adds", "labels": {"file": "src/a.test.js"}}
BY_NAME = r"--testNamePattern=((?<!\w)cart\W+adds(?!\w))"
JEST_ADDS = ["--coverage=false", "--bail=0", BY_NAME]
GO_ADDS = "-failfast=false -run=^(TestAdds)$"


def rerun(command, *cases):
    cases = [{"case_id": case} if isinstance(case, str) else case for case in cases]
    return rerun_command(shlex.split(command), cases, None, Path.cwd())


def scripts(**lines):
    Path("package.json").write_text(json.dumps({"scripts": lines}))


@pytest.mark.parametrize(
    "start",
    [
        ".venv/bin/pytest",
        "python3.12 -W error -m pytest",
        "uv run --frozen --with pytest -p 3.12 pytest",
        "poetry run python -m pytest",
        "pipenv run pytest",
        "timeout -k 5 10m env TZ=UTC xvfb-run -a pytest",
    ],
)
def test_pytest_behind_a_launcher(start, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", "src")
    words = [*start.split(), "-p", "ledger_rerun", "-k", "cart"]
    assert rerun(f"{start} -k cart", "a::b") == ["env", f"PYTHONPATH=src:{tmp_path}/pytest", *words]


def test_a_path_that_the_command_sets_still_leads_to_the_plugin(tmp_path):
    command = rerun("env PYTHONPATH=lib coverage run -m pytest", "a::b")
    assert f"PYTHONPATH=lib:{tmp_path}/pytest" in command
    assert f"COVERAGE_FILE={tmp_path}/pytest/coverage" in command
    Path(".env").write_text("PYTHONPATH=lib")
    assert rerun("pipenv run pytest", "a::b") is None


@pytest.mark.parametrize(
    "start",
    [
        "npx --yes jest@30",
        "pnpm exec jest",
        "pnpm jest",
        "yarn run jest",
        "npm exec -- jest",
        "node --experimental-vm-modules node_modules/jest/bin/jest.js",
        "npm test --",
        "npm run unit -s --",
        "yarn unit",
    ],
)
def test_jest_behind_a_launcher(start):
    scripts(test="jest", unit="NODE_ENV=test jest --config unit.js")
    assert rerun(f"{start} --ci", JEST) == [*start.split(), "--ci", *JEST_ADDS, "a.test.js"]


def test_pnpm_passes_options_on_only_with_run():
    scripts(test="jest")
    assert rerun("pnpm test", JEST)[:6] == ["pnpm", "run", "test", *JEST_ADDS]


@pytest.mark.parametrize(
    "command",
    [
        "make test",
        "uv run tox -e pytest",
        "uv run --env-file=.env pytest",
        "python -I -m pytest",
        "python run.py pytest",
        "docker run image pytest",
        "pnpm -r exec jest",
        "pnpm test -- --ci",
        "npm test --workspace web",
        "npm run both",
        "npm run sharded",
        "npm run loop",
        "yarn jest",
        "npm",
        "npx",
        "playwright show-report",
        "cargo test",
        "sh test.sh",
        "sh -c 'cd web && jest'",
        "sh -c 'jest $FLAGS > out'",
        "sh -c 'jest \"a > b\"'",
    ],
)
def test_a_command_that_is_not_certain_runs_whole(command):
    scripts(
        test="jest",
        both="jest && eslint",
        sharded="jest --shard=1/2",
        loop="npm run loop",
        jest="./ours.sh",
    )
    assert rerun(command, JEST) is None


@pytest.mark.parametrize("manifest", ["", "[]", "{}", '{"scripts": {"test": 1}}'])
def test_a_manifest_with_no_script(manifest):
    Path("package.json").write_text(manifest)
    assert rerun("npm test", JEST) is None


@pytest.mark.parametrize(
    ("command", "case"),
    [
        ("pytest", "tests.test_a"),
        ("pytest", case_name("tests.test_a", "x" * 100_000)),
        ("jest", {**JEST, "case_id": "src/a.test.js"}),
        ("jest", {**JEST, "case_id": "src/a.test.js::<="}),
        ("jest", "Test suite failed to run::src/a.test.js"),
        ("jest", "cart::a template that we do not know"),
        ("vitest run", "a.test.js"),
        ("vitest run", "a.test.js::a.test.js"),
        ("playwright test", "a.spec.js"),
        ("go test", "shop/cart"),
        ("go test", "shop/cart::TestMain"),
        ("go test", "shop/cart::BenchmarkAdds"),
        ("go test -run TestAdds/one", "shop/cart::TestAdds/one"),
        ("gotestsum --rerun-fails", "shop/cart::TestAdds"),
        ("gotestsum --raw-command -- ./test.sh", "shop/cart::TestAdds"),
        ("cargo nextest run", "@setup-script:seed::seed"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_case_that_cannot_be_selected_runs_whole(command, case):
    assert rerun(command, case) is None


def test_no_case_and_too_many_run_whole():
    assert rerun("pytest") is None
    assert rerun("go test", *(f"shop::TestNumber{each}" for each in range(10_000))) is None


@pytest.mark.parametrize("paths", ["src", "--testPathPatterns=src"])
def test_jest_keeps_the_users_paths_and_so_the_shard(paths):
    command = rerun(f"jest -t old --shard 1/2 {paths}", JEST)
    assert command == ["jest", "--shard", "1/2", paths, *JEST_ADDS]


def test_a_file_takes_the_place_of_a_shard_and_is_no_option():
    assert "--shard" not in rerun("jest --shard 1/2", JEST)
    command = rerun("pnpm exec vitest run --shard=1/2", "src/[$x]-a.test.ts::cart > adds #2")
    assert command[4:] == ["--coverage.enabled=false", "--bail=0", BY_NAME, "a.test.ts"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (
            "go test -race ./... ./more -coverpkg ./... -coverprofile c.out -args -v",
            f"go test -race shop/cart -coverpkg ./... -count=1 {GO_ADDS} -args -v",
        ),
        ("go test -count 3 -run=Test", f"go test -count 3 {GO_ADDS}"),
        (
            "go tool gotestsum --junitfile j.xml --max-fails 1",
            f"go tool gotestsum --junitfile j.xml -- shop/cart -count=1 {GO_ADDS}",
        ),
        ("gotestsum -f dots ./...", f"gotestsum -f dots -- shop/cart -count=1 {GO_ADDS}"),
        ("gotestsum --packages ./...", f"gotestsum --packages ./... -- -count=1 {GO_ADDS}"),
    ],
)
def test_go(command, expected):
    Path("go.mod").write_text("// ours\nmodule shop\n")
    assert rerun(command, "shop/cart::TestAdds", "shop/cart::TestAdds/a::b") == expected.split()


def test_go_keeps_the_users_packages_if_the_report_shortened_them():
    Path("go.mod").write_text("module shop\n")
    assert rerun("go test ./...", "cart::TestAdds") == f"go test ./... -count=1 {GO_ADDS}".split()


def test_a_shell_gets_names_as_arguments():
    command = rerun("bash -o pipefail -c 'CGO_ENABLED=0 go test -v 2>&1 | tee log'", "a::TestAdds")
    assert command[:6] == ["bash", "-o", "pipefail", "-c", '"$@" 2>&1 | tee log', "bash"]
    assert command[6:] == f"env CGO_ENABLED=0 go test -v -count=1 {GO_ADDS}".split()
