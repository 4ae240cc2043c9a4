"""The recipes of docs/ci.md, and a project to run them on."""

from tests.commands import git
from tests.test_docs import PAGES, blocks

_RECIPES = PAGES["ci.md"].partition("\n## GitHub Actions\n")[2]
GITHUB, PULL_REQUEST_HEAD, GITHUB_MATRIX, GITLAB, CIRCLECI, AZURE = blocks(_RECIPES, "yaml")
PULL_REQUEST = PULL_REQUEST_HEAD + GITHUB[GITHUB.index("jobs:") :]
SUITES = ["unit", "browser"]


def write_project(folder):
    """On main every test passes, and the branch `fix` breaks the one in `unit`."""
    for suite in SUITES:
        (folder / suite).mkdir(parents=True)
        (folder / suite / f"test_{suite}.py").write_text("def test_it():\n    assert True\n")
    (folder / ".gitignore").write_text("__pycache__\n")
    for words in (["init", "-b", "main"], ["add", "-A"], ["commit", "-m", "Start"]):
        git(folder, *words)
    git(folder, "checkout", "-b", "fix")
    (folder / "unit" / "test_unit.py").write_text("def test_it():\n    assert False\n")
    git(folder, "commit", "-am", "Break")
    git(folder, "checkout", "main")
    return folder
