from contextlib import ExitStack
from pathlib import Path

import pytest

from ledger import Ledger
from tests.report.samples import monday
from tests.support import program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="package")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a page. Any error on it, or request from it, fails the test."""
    faults = []

    def opened(page, fragment="", **settings):
        address = Path(page).resolve().as_uri()
        tab = contexts.enter_context(browser.new_context(offline=True, **settings)).new_page()
        tab.on("pageerror", faults.append)
        tab.on("console", faults.append)
        tab.on("request", lambda asked: asked.url.startswith(address) or faults.append(asked))
        tab.goto(address + fragment)
        return tab

    with ExitStack() as contexts:
        yield opened
    assert faults == []


@pytest.fixture(scope="package")
def monday_page(tmp_path_factory):
    """With room for one decision, which is a pull request's."""
    folder = tmp_path_factory.mktemp("monday")
    (folder / "CODEOWNERS").write_text("* @shop/core\nsearch @shop/search\n")
    with pytest.MonkeyPatch.context() as patch, Ledger.open(folder / "store", create=True) as book:
        patch.chdir(folder)
        monday(book)
        book.report("page.html", limit=1)
    return folder / "page.html"
