import re

import pytest

from ledger import Trial
from tests.forge.hub import BOT, FORK_TOKEN, JOB_TOKEN, USER, USER_TOKEN, VISITOR
from tests.report.samples import shop, two_models

MARKER = "<!-- evidence-ledger: gate -->"


@pytest.fixture
def publish(cli, hub, monkeypatch):
    def run(*words, token=USER_TOKEN, code=0):
        monkeypatch.setenv("LEDGER_FORGE_TOKEN", token)
        place = ("--to", "team/shop#7", "--api-url", hub.url)
        ran = cli("publish", *place, "--format", "json", *words, code=code)
        assert not token or token not in ran.out + ran.err
        return ran

    return run


def test_the_comment_holds_the_decision_and_its_evidence(book, hub, publish, store):
    decision = shop(book)
    done = publish("--link", "https://ci.example.invalid/1").json
    (comment,) = hub.comments
    assert (done["action"], done["url"]) == ("created", comment["html_url"])
    worst = decision.findings[0]
    facts = [decision.id, decision.policy, decision.evidence["digest"], *decision.heads]
    for expected in (*facts, decision.summary, worst.subject, worst.cites[0], "ci.example.invalid"):
        assert expected in comment["body"]
    files = (each for each in store.rglob("*") if each.is_file())
    assert not any(USER_TOKEN.encode() in each.read_bytes() for each in files)


@pytest.mark.parametrize(("token", "author"), [(USER_TOKEN, USER), (JOB_TOKEN, BOT)])
def test_it_updates_its_own_comment_on_a_later_page(book, hub, publish, token, author):
    shop(book)
    others = [(VISITOR, MARKER), (author, f"> {MARKER}"), *[(VISITOR, "Thanks")] * 220]
    for each in others:
        hub.add_comment(*each)
    actions = [publish(token=token).json["action"] for _ in range(2)]
    later = book.gate(run="run-3")
    actions.append(publish(token=token).json["action"])
    assert actions == ["created", "unchanged", "updated"]
    assert [(each["user"], each["body"]) for each in hub.comments[:-1]] == others
    assert later.id in hub.comments[-1]["body"]


def test_each_rule_and_key_has_a_comment(book, hub, publish):
    gate, comparison = shop(book), two_models(book)
    for words in ([gate.id[:10]], [comparison.id], [gate.id, "--key", "gate-linux"]) * 2:
        publish(*words)
    assert len(hub.comments) == 3


def test_a_comment_deleted_meanwhile_is_made_again(book, hub, publish):
    shop(book)
    hub.add_comment(USER, MARKER)
    hub.scripted += [None, None, (404, {"message": "Not Found"})]
    assert publish().json["action"] == "created"


def test_a_job_needs_no_flags(book, hub, cli, monkeypatch):
    shop(book)
    job = {"API_URL": hub.url, "REPOSITORY": "team/shop", "REF": "refs/pull/7/merge"}
    for name, value in (job | {"TOKEN": JOB_TOKEN}).items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    assert cli("publish").out.endswith(hub.comments[0]["html_url"] + "\n")


def test_a_large_decision_is_cut_to_fit_and_says_so(book, hub, publish):
    book.extend(
        Trial(case_id=f"{'試験' * 90}{number}", outcome="failed", message="誤 " * 200, run_id="1")
        for number in range(300)
    )
    decision = book.gate()
    publish()
    body = hub.comments[0]["body"]
    assert 40_000 < len(body.encode()) <= 65_536
    assert body.count("<details>") == body.count("</details>")
    assert decision.id in body
    unlisted = int(re.search(r"Not listed: (\d+) failed", body)[1])
    assert body.count("\n| failed |") + unlisted == 300


def test_a_dry_run_contacts_nobody(book, hub, cli, publish):
    decision = shop(book)
    book.retract(decision.findings[0].cites[0], reason="the disk was full")
    body = publish("--dry-run").json["body"]
    assert hub.requests == []
    assert cli("publish", "--dry-run").out == body
    assert "**Stale:** it rests on 1 retracted record: the disk was full" in body


@pytest.mark.parametrize(
    ("words", "token", "message"),
    [
        ([], "", "set a token in LEDGER_FORGE_TOKEN"),
        ([], "synthetic-wrong", "401: Bad credentials; the token is wrong"),
        ([], FORK_TOKEN, "in a fork's pull request"),
        (["--to", "team/shop#8"], USER_TOKEN, "404: Not Found"),
        (["--key", "a --> b"], USER_TOKEN, "key: expected"),
        (["--link", "javascript:x"], USER_TOKEN, "link: expected"),
        (["0" * 12], USER_TOKEN, "no record has the id"),
    ],
)
def test_refusals_say_why(book, hub, publish, words, token, message):
    shop(book)
    assert message in publish(*words, token=token, code=2).err
    assert hub.comments == []


def test_only_a_standing_decision_is_published(book, publish):
    assert "has no decision" in publish(code=2).err
    decision = shop(book)
    assert "it is a trial record" in publish(decision.findings[0].cites[0], code=2).err
    book.retract(decision.id, reason="wrong run")
    assert "was retracted: wrong run" in publish(decision.id, code=2).err
