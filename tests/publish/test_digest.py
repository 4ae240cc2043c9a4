import logging
import re

import pytest

from ledger.forge.comments import MOST_BYTES
from tests.forge.hub import USER_TOKEN, serving
from tests.publish.test_inert import inlines
from tests.triage.histories import runs_of, tried

SECRET = "T0-synthetic-secret"
LOUD = "<!channel> @here `*x*` <https://a.invalid|b> &amp; #12"


@pytest.fixture
def chat(monkeypatch):
    with serving() as served:
        served.scripted = [(200, b"ok")] * 9
        monkeypatch.setenv("LEDGER_WEBHOOK_URL", f"{served.url}/services/{SECRET}")
        yield served


@pytest.mark.slow
def test_the_digest_stays_in_one_comment(book, cli, hub, monkeypatch):
    monkeypatch.setenv("LEDGER_FORGE_TOKEN", USER_TOKEN)
    words = ("publish", "--triage", "--to", "team/shop#7", "--api-url", hub.url)
    book.extend(runs_of("a", "PFFF"))
    assert "Posted the digest" in cli(*words).out
    book.append(tried("a", 4, "boom"))
    assert "Updated" in cli(*words).out
    (comment,) = hub.comments
    assert "5 runs on `main`" in comment["body"]


@pytest.mark.slow
def test_the_webhook_hears_each_thing_once(book, chat, store, caplog):
    caplog.set_level(logging.INFO)

    def new():
        return book.publish(triage=True, webhook=True)["new"]

    book.extend(runs_of("a", "PFFF"))
    assert book.publish(triage=True, webhook=True, dry_run=True)["new"] == 1
    assert [new(), new()] == [1, 0]
    book.extend([tried("a", 4, "boom"), *runs_of("b", "PFPFP")])
    assert new() == 2
    first, second = (each.body["text"] for each in chat.requests)
    assert "Broken: `a` since `00c00000..01c00000`" in first
    assert "Broken" not in second
    assert "Flaky: `b`" in second
    assert "2 cases failed with `boom`" in second
    assert SECRET not in caplog.text
    assert not any(SECRET.encode() in f.read_bytes() for f in store.rglob("*") if f.is_file())
    assert book.verify().ok


@pytest.mark.slow
def test_a_refusal_shows_no_url_and_loses_no_news(book, chat, cli):
    book.extend(runs_of("a", "PFFF"))
    chat.scripted[0] = 404, f"no hook at {SECRET}".encode()
    refused = cli("publish", "--triage", "--webhook", code=2)
    assert "answered 404" in refused.err
    assert SECRET not in refused.out + refused.err
    assert "Sent 1 new item" in cli("publish", "--triage", "--webhook").out


@pytest.mark.parametrize("url", ["", SECRET, f"ftp://127.0.0.1/{SECRET}", f"http://[{SECRET}"])
def test_a_bad_url_is_not_quoted(book, cli, monkeypatch, url):
    monkeypatch.setenv("LEDGER_WEBHOOK_URL", url)
    said = cli("publish", "--triage", "--webhook", code=2).err
    assert "LEDGER_WEBHOOK_URL" in said
    assert SECRET not in said


def test_users_text_is_inert_and_fits(book):
    for number in range(25):
        case = f"{number} {LOUD} {'😀' * 200}"
        book.extend(tried(case, run, LOUD, branch=LOUD, model=case) for run in range(3))
    done = book.publish(triage=True, webhook=True, dry_run=True)
    assert len(done["body"].encode()) <= MOST_BYTES
    spans = [span for line in inlines(done["body"]) for span in line]
    assert {each.type for each in spans} == {"text", "code_inline"}
    assert not any(re.search("channel|here", each.content) for each in spans if each.type == "text")
    assert "channel" in done["message"]
    assert not re.search(r"[<>]|@here|://", done["message"])
    assert "channel" not in re.sub("`[^`]*`", "", done["message"])
