"""The page in real Chromium, offline."""

import pytest
from playwright.sync_api import expect

from ledger import Trial
from tests.report.samples import AWKWARD, awkward, shop, two_models

pytestmark = pytest.mark.programs

NAMES = "#rates tbody a"


@pytest.fixture
def show(visit, book):
    """Opens the store's report."""
    return lambda fragment="", **settings: visit(book.report()["output"], fragment, **settings)


def test_search_filter_and_sort(book, show):
    shop(book)
    tab = show()
    expect(tab.locator(NAMES)).to_have_text(["refund", "search", "login", "steady"])
    expect(tab.locator("#rates .rate").first).to_have_text("75%51–90%")
    for order in (["login", "refund", "search", "steady"], ["steady", "search", "refund", "login"]):
        tab.get_by_role("button", name="Case", exact=True).click()
        expect(tab.locator(NAMES)).to_have_text(order)
    tab.fill("#search", "S e")
    expect(tab.locator(NAMES)).to_have_text(["steady", "search"])
    tab.fill("#search", "nothing")
    expect(tab.get_by_role("status")).to_have_text("No case matches.")
    tab.locator(".tile", has_text="flaky").click()
    expect(tab.locator(NAMES)).to_have_text(["search"])
    tab.select_option("#filter", "reset")
    expect(tab.locator(NAMES)).to_have_text(["login"])


def test_a_timeline_and_its_reset_by_keyboard_alone(book, show):
    shop(book)
    tab = show()
    tab.keyboard.press("/")
    tab.keyboard.type("login")
    for _ in range(7):  # the filter, five headings, the case
        tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    expect(tab.locator("#panel-title")).to_have_text("login")
    expect(tab.locator(".timeline .cut")).to_have_attribute("x1", "75%")
    expect(tab.locator(".series code")).to_have_text(["new", "old"])
    tab.keyboard.press("Tab")
    tab.keyboard.press("ArrowLeft")
    expect(tab.locator(".timeline figcaption")).to_have_text(
        "ungradable 2026-01-15 00:00 · run run-14 · commit 0f0f0f0f0f · main"
    )
    tab.keyboard.press("Escape")
    expect(tab.locator("#panel")).to_be_hidden()
    expect(tab.locator(NAMES)).to_be_focused()
    tab.keyboard.press("Enter")
    expect(tab.locator("#panel")).to_be_visible()


def test_a_linked_decision_opens_down_to_its_trials(book, show):
    decision = shop(book)
    tab = show(f"#decision={decision.id[:12]}")
    tab.locator(".finding > summary").first.click()
    tab.locator(".record > summary").first.click()
    expect(tab.locator(".record[open] dd").first).to_have_text(decision.findings[0].cites[0])
    expect(tab.locator(".record[open]")).to_contain_text("refund went wrong")
    tab.get_by_text("This case's timeline").click()
    expect(tab.locator("#panel-title")).to_have_text("refund")
    tab.go_back()
    expect(tab.locator("#panel-title")).to_have_text("gate fail")


def test_awkward_names_stay_text(book, show):
    awkward(book)
    tab = show()
    assert sorted(tab.locator(NAMES).all_text_contents()) == sorted(AWKWARD)
    for name in AWKWARD:
        tab.locator("#rates").get_by_role("link", name=name, exact=True).click()
        expect(tab.locator("#panel-title")).to_have_text(name)
        expect(tab.locator("#panel pre")).to_have_text(f"{name} went wrong")
        tab.click("#close")
    tab.click("#decisions a")
    expect(tab.locator(".finding .what")).to_have_text(sorted(AWKWARD))
    assert (tab.title(), tab.locator("img").count()) == ("Evidence report", 0)
    assert tab.locator("script").count() == 3


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_follows_the_system_and_the_switch(book, show, scheme):
    backgrounds = {"light": "rgb(246, 247, 249)", "dark": "rgb(14, 17, 22)"}
    tab = show(color_scheme=scheme)
    expect(tab.locator("body")).to_have_css("background-color", backgrounds.pop(scheme))
    tab.click("#theme")
    expect(tab.locator("body")).to_have_css("background-color", *backgrounds.values())


@pytest.mark.parametrize("width", [360, 900])
def test_nothing_overflows_a_narrow_screen(book, show, width):
    shop(book)
    two_models(book)
    book.append(Trial(case_id="x" * 300, outcome="failed", model="y" * 100))
    tab = show(viewport={"width": width, "height": 700})
    overflowing = """() => [...document.querySelectorAll("html, dialog, .card:not(.scroll)")]
        .filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.outerHTML)"""
    assert tab.evaluate(overflowing) == []
    tab.click("#comparisons h3 a")
    expect(tab.locator("#panel .interval")).to_be_visible()
    assert tab.evaluate(overflowing) == []


def test_ten_thousand_cases_are_all_searched_and_few_are_drawn(book, show):
    book.extend({"case_id": f"case-{number}", "outcome": "passed"} for number in range(10_000))
    tab = show()
    tab.click("#next")
    expect(tab.get_by_role("status")).to_have_text("26–50 of 10,000")
    assert tab.locator("*").count() < 1000
    tab.fill("#search", "case-9999")
    expect(tab.locator(NAMES)).to_have_text(["case-9999"])
