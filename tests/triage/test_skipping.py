"""Real runners skip just what is in quarantine, whichever of their reports named it."""

import pytest

from ledger import Ledger
from tests.ci.runners import projects
from tests.ci.runners.projects import ran
from tests.runners.projects import run
from tests.triage.histories import runs_of


def argument(root, report, runner):
    """With the report's innermost failure in quarantine, the last by name."""
    with Ledger.open(root / f"store-{report.name}", create=True) as book:
        book.import_files(report)
        failed = book.sql("SELECT max(case_id) FROM trials WHERE outcome = 'failed'").fetchall()
        book.quarantine(failed[0][0], owner="shop", reason="cold")
        return book.triage(export=runner)["argument"]


@pytest.mark.programs
def test_jest(book, tmp_path):
    root = projects.jest_project(tmp_path)
    command = ["node_modules/.bin/jest", "-i", "--cacheDirectory=.cache", "--reporters=jest-junit"]
    run(root, *command, "--json", "--outputFile=jest.json", book.triage(export="jest")["argument"])
    assert sorted(ran()) == ["flaky", "other", "steady"]
    for each in [argument(root, root / name, "jest") for name in ("jest.json", "junit.xml")]:
        run(root, *command, each)
        assert sorted(ran()) == ["other", "steady"]


@pytest.mark.programs
def test_playwright(book, tmp_path):
    root, command = projects.playwright_project(tmp_path), ["node_modules/.bin/playwright", "test"]
    run(root, *command, book.triage(export="playwright")["argument"])
    assert len(ran()) == 4
    reports = [root / "report.json", root / "junit.xml"]
    of_one_project, of_both = [argument(root, each, "playwright") for each in reports]
    run(root, *command, of_one_project)
    assert ran() == ["steady", "steady", "flaky"]
    run(root, *command, of_both)
    assert ran() == ["steady", "steady"]


@pytest.mark.programs
def test_go(book, tmp_path, monkeypatch):
    root, command = projects.go_project(tmp_path, monkeypatch), ["go", "test", "-count=1", "-json"]
    report = run(root, *command, book.triage(export="go")["argument"], "./...")
    assert ran() == ["steady", "flaky"]
    run(root, *command, argument(root, report, "go"), "./...")
    assert ran() == ["steady"]


def test_it_says_what_a_pattern_misses_or_overreaches(book, cli):
    for case in ("shop/a::TestOne", "shop/b::TestOne", "shop/a::TestTwo/x.y", "tests.test_a::b"):
        book.extend(runs_of(case, "P"))
        if case != "shop/b::TestOne":
            book.quarantine(case, owner="shop", reason="cold")
    printed = cli("triage", "--export", "go")
    assert printed.out == "-skip=^TestOne$|^TestTwo$/^x\\.y$\n"
    assert "cannot name 1 case, such as 'tests.test_a::b'" in printed.err
    assert "also skip 1 case, such as 'shop/b::TestOne'" in printed.err
