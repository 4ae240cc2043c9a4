"""The page in real Firefox, offline. Playwright drives only its own build, so this is WebDriver."""

import re
import subprocess

import httpx
import pytest

from tests.report.samples import TRACE
from tests.support import installed, program

pytestmark = pytest.mark.programs

OFFLINE = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


class Firefox:
    def __init__(self, client):
        self._client, self._session = client, "/session"
        options = {"binary": program("firefox-esr"), "args": ["-headless"], "prefs": OFFLINE}
        wanted = {"moz:firefoxOptions": options, "timeouts": {"implicit": 20_000}}
        self._session += "/" + self.do("", capabilities={"alwaysMatch": wanted})["sessionId"]

    def do(self, path, method="POST", **body):
        sent = body if method == "POST" else None
        answer = self._client.request(method, self._session + path, json=sent)
        assert answer.is_success, answer.text
        return answer.json()["value"]

    def on(self, selector, action, method="POST", **body):
        (element,) = self.do("/element", using="css selector", value=selector).values()
        return self.do(f"/element/{element}/{action}", method, **body)

    def text(self, selector):
        return self.on(selector, "text", "GET")


@pytest.fixture
def firefox(tmp_path):
    command = [installed("geckodriver/bin/geckodriver"), "--port=0", "--websocket-port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as driver:
        try:
            address = re.search(r"127\.0\.0\.1:\d+", driver.stdout.readline())[0]
            with httpx.Client(base_url=f"http://{address}", timeout=120, trust_env=False) as client:
                opened = Firefox(client)
                yield opened
                opened.do("", "DELETE")
        finally:
            driver.terminate()


def test_from_a_search_to_a_traceback_and_a_decision(firefox, monday_page):
    firefox.do("/url", url=monday_page.as_uri())
    firefox.on("#search", "value", text="s")
    for _ in range(2):
        firefox.on("[data-sort=name]", "click")
    firefox.do("/refresh")
    assert firefox.text("#showing") == "1–5 of 5"
    assert firefox.text("th[aria-sort=descending]") == "Case"

    firefox.on("#rates a[href='#case=steady']", "click")
    firefox.on(".timeline svg", "value", text="\ue012")  # the left arrow
    assert "run run-128 " in firefox.text(".timeline figcaption")
    firefox.on(".elsewhere > summary", "click")
    firefox.on(".trace > summary", "click")
    assert TRACE in firefox.text(".trace pre")

    firefox.on("#close", "click")
    firefox.on("#decisions a", "click")
    firefox.on(".finding[data-subject=agent] > summary", "click")
    assert firefox.text(".record .badge") == "retracted"
