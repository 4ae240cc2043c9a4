import io

import pytest

from ledger.forge.addresses import Repository
from ledger.forge.client import Client, ForgeError, RateLimitError
from tests.forge.hub import USER, USER_TOKEN, serving

COMMENTS = "/repos/team/shop/issues/7/comments"
NOON = {"date": "Thu, 01 Jan 2026 12:00:00 GMT"}
NOON_S = 1_767_268_800
SECONDARY = {"message": "You have exceeded a secondary rate limit."}


@pytest.fixture
def hub():
    with serving() as served:
        yield served


@pytest.fixture
def client(hub):
    with Client(Repository(hub.url, "team/shop"), {"LEDGER_FORGE_TOKEN": USER_TOKEN}) as opened:
        yield opened


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr("ledger.forge.client.sleep", slept.append)
    return slept


def test_it_sends_the_headers_that_github_asks_for(hub, client):
    assert client.get("/user") == USER
    headers = hub.requests[0].headers
    assert headers["accept"] == "application/vnd.github+json"
    assert headers["x-github-api-version"] == "2022-11-28"
    assert headers["user-agent"].startswith("evidence-ledger/")


def test_it_follows_pages(hub, client):
    for number in range(250):
        hub.add_comment(USER, str(number))
    assert [each["id"] for each in client.pages(COMMENTS)] == list(range(1, 251))
    assert len(hub.requests) == 3


def test_a_next_page_under_another_name_is_asked_of_the_same_server(hub, client):
    with serving() as other:
        link = {"link": f'<{other.url}/x?page=2>; rel="next"'}
        hub.scripted += [(200, {"items": [1]}, link), (200, {"items": [2]}, link)]
        assert list(client.pages("/list", "items")) == [1, 2]
    assert not other.requests
    assert hub.requests[1][1:3] == ("/list", {"page": "2"})


@pytest.mark.parametrize(
    ("refusals", "expected"),
    [
        ([(429, SECONDARY, {"retry-after": 7})], [7]),
        ([(429, b"", {"retry-after": "Thu, 01 Jan 2026 12:00:09 GMT", **NOON})], [9]),
        ([(403, {}, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": NOON_S + 30, **NOON})], [31]),
        ([(403, SECONDARY)] * 3, [60, 120, 240]),
        ([(502, b"<html>")] * 2, [1, 2]),
    ],
)
def test_it_waits_as_long_as_it_is_told(hub, client, waits, refusals, expected):
    hub.scripted += refusals
    assert client.get("/user") == USER
    assert waits == expected


@pytest.mark.parametrize(
    ("refusals", "expected"),
    [([(403, SECONDARY)] * 9, [60, 120, 240]), ([(429, {}, {"retry-after": 3000})], [])],
)
def test_it_gives_up_on_a_long_limit(hub, client, waits, refusals, expected):
    hub.scripted += refusals
    with pytest.raises(RateLimitError, match="try again in"):
        client.get("/user")
    assert waits == expected


@pytest.mark.parametrize("status", [403, 502])
def test_a_refused_or_doubtful_post_is_not_sent_twice(hub, client, status):
    hub.scripted.append((status, {"message": "No"}))
    with pytest.raises(ForgeError, match=f"answered {status}: No"):
        client.send("POST", COMMENTS, {"body": "x"})
    assert len(hub.requests) == 1


def test_a_moved_repository_still_gets_the_post(hub, client):
    hub.scripted.append((301, {}, {"location": COMMENTS}))
    client.send("POST", "/repos/team/old/issues/7/comments", {"body": "x"})
    assert [each["body"] for each in hub.comments] == ["x"]


def test_another_host_gets_neither_the_token_nor_a_post(hub, client):
    with serving() as other:
        hub.scripted += [(302, b"", {"location": f"{other.url}/zip?signature=private"})] * 3
        other.scripted += [(200, b"bytes"), (403, b"")]
        client.download("/artifact", file := io.BytesIO())
        with pytest.raises(ForgeError) as refused:
            client.download("/artifact", io.BytesIO())
        with pytest.raises(ForgeError, match="sends a POST on"):
            client.send("POST", COMMENTS, {"body": "x"})
    assert file.getvalue() == b"bytes"
    assert [each.headers.get("authorization") for each in other.requests] == [None, None]
    assert "private" not in str(refused.value)


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([(401, {"message": f"unknown: {USER_TOKEN}"})], r"unknown: \[redacted\]; the token is"),
        ([(200, b"<html>")], "not JSON"),
        ([(200, b"{", {"content-length": 99})], "no whole answer"),
        ([(302, b"", {"location": "/user"})] * 9, "redirects without end"),
    ],
)
def test_faults_are_put_into_words(hub, client, answers, message):
    hub.scripted += answers
    with pytest.raises(ForgeError, match=message):
        client.get("/user")
