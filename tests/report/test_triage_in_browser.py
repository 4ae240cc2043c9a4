"""What the owner of a suite looks for on the page, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.report.samples import JOB, TRACE

pytestmark = pytest.mark.programs


@pytest.fixture
def show(visit, monday_page):
    return lambda fragment="", **settings: visit(monday_page, fragment, **settings)


def row(tab, *words):
    found = tab.locator("#rates tbody tr")
    for word in words:
        found = found.filter(has_text=word)
    return found


def test_main_stands_apart_from_pull_requests(show):
    tab = show("#case=steady")
    expect(row(tab, "steady").locator(".rate b")).to_have_text("100%")
    expect(tab.locator("#detail > h3")).to_contain_text("On main")
    expect(tab.locator("#detail > .card .series")).to_contain_text("130 of 130")
    expect(tab.locator("#detail > .card .timeline .F")).to_have_count(0)
    tab.get_by_text("On other branches: 2 of 3 failed").click()
    tab.get_by_text("Traceback and output").click()
    expect(tab.locator(".trace pre")).to_contain_text(TRACE)
    assert tab.locator("img").count() == 0
    assert [each.get_attribute("href") for each in tab.locator("#panel a").all()] == [JOB]


def test_a_long_breakage_has_its_first_failure(show):
    tab = show("#case=refund")
    onset = "Failed its last 120 runs, first on 2026-01-11 at commit 0b0b0b0b0b"
    expect(tab.locator("#attention")).to_contain_text(onset)
    expect(tab.locator("#panel .notice")).to_contain_text(onset)
    expect(tab.locator(".series td").first).to_have_text("2026-01-01")
    expect(tab.locator(".failure").last).to_contain_text("first failure 2026-01-11 00:00")
    expect(tab.locator("#panel")).to_contain_text("30 came before")


def test_quarantine_is_one_list_and_marks_only_its_leg(show):
    tab = show()
    entries = tab.locator("#quarantine tbody tr")
    expect(entries).to_contain_text(["params.os=linux", "the bucket is moving"])
    expect(entries.last.locator("[data-label=owner]")).to_have_text("storage")
    expect(entries.last.locator("[data-label=until]")).to_contain_text("20")
    tab.select_option("#filter", "quarantined")
    expect(row(tab)).to_contain_text(["search os=linux", "upload[big]"])
    expect(row(tab)).to_have_count(2)
    row(tab, "search").get_by_role("link").click()
    expect(tab.get_by_text("Quarantined until")).to_have_count(1)


def test_each_gate_names_its_run_and_mains_still_needs_attention(show):
    tab = show()
    on_main = "main · run run-129 · commit 8282828282"
    expect(tab.locator("#decisions .place")).to_have_text(
        [on_main, "pull/2 · run pr-2 · commit ababababab · leg unit · after 1 rerun"]
    )
    expect(tab.locator("#decisions li").last.locator(".badge")).to_have_text("pass")
    expect(tab.locator("#attention li", has_text="gate decision")).to_contain_text(on_main)


def test_a_pass_with_a_violation_is_blocking(show):
    tab = show("#case=agent")
    expect(row(tab, "agent").locator(".badge")).to_have_text("blocking")
    expect(tab.locator("#attention")).to_contain_text("hit a violation: read_the_answers")
    expect(tab.locator("#panel :is(.P, .passing, .passed)")).to_have_count(0)


@pytest.mark.parametrize("kind", ["case", "decision"])
def test_a_link_to_what_the_page_lacks_says_so(show, kind):
    expect(show(f"#{kind}=<b>0").get_by_role("alert")).to_contain_text(f"no such {kind}")


def test_a_retracted_citation_is_marked(show):
    tab = show()
    tab.locator("#decisions a").first.click()
    finding = tab.locator(".finding[data-subject=agent]")
    finding.locator("summary").click()
    expect(finding.locator(".record .badge").first).to_have_text("retracted")


def test_a_module_that_loads_again_needs_no_attention(show):
    tab = show()
    expect(tab.locator("#attention")).not_to_contain_text("test_cart")
    expect(tab.get_by_role("table", name="Broken").get_by_role("link")).to_have_text(["refund"])
    expect(row(tab).last.locator(".badge")).to_have_text("gone")


def test_a_view_outlasts_a_reload_a_link_and_a_detour(show):
    tab = show()
    tab.fill("#search", "a")
    tab.select_option("#filter", "flaky")
    for _ in range(2):
        tab.get_by_role("button", name="Case", exact=True).click()
    names = ["steady", "search"]
    tab.locator("nav").get_by_text("Triage").click()
    row(tab, "search").get_by_role("link").click()
    tab.click("#close")
    tab.reload()
    for each in (tab, show("#" + tab.url.partition("#")[2])):
        expect(row(each).get_by_role("link")).to_have_text(names)
        expect(each.locator("#search")).to_have_value("a")
    tab.locator(".tile", has_text="broken").click()
    expect(row(tab).get_by_role("link")).to_have_text(["refund"])
    tab.go_back()
    expect(row(tab).get_by_role("link")).to_have_text(names)


def test_a_finger_hits_one_trial(show):
    tab = show("#case=refund", viewport={"width": 360, "height": 700}, has_touch=True)
    assert tab.locator(".cursor").bounding_box()["width"] >= 24
    expect(tab.locator(".cursor")).to_be_in_viewport()
    for place, run in ((97, "run-127"), (3, "run-33")):
        tab.locator(".timeline .F").nth(place).tap()
        expect(tab.locator(".timeline figcaption")).to_contain_text(f"run {run} ")
    widths = "() => [...document.querySelectorAll('html, dialog, .card:not(.scroll)')]"
    assert not tab.evaluate(f"{widths}.some((each) => each.scrollWidth > each.clientWidth)")


def test_triage_leads_from_a_cause_to_its_case(show):
    tab = show()
    flaky = tab.get_by_role("table", name="Flaky")
    expect(flaky.locator("[data-label=owners]")).to_have_text(["@shop/search"])
    expect(flaky.locator("[data-label=intermittent]")).to_have_text(["19%"])
    expect(tab.get_by_role("table", name="By week").locator("tbody tr:visible")).to_have_count(8)
    tab.locator("#triage .unfold summary").click()
    expect(tab.get_by_role("table", name="By week").locator("tbody tr:visible")).to_have_count(12)
    cause = tab.locator(".cause", has_text="refund went wrong")
    cause.locator("summary").click()
    cause.get_by_role("link").click()
    expect(tab.locator("#panel-title")).to_have_text("refund")
