"""Against real Gitea on loopback, whose API Forgejo shares."""

import html
import re
from itertools import count

import httpx
import pytest

from tests.gitea import PASSWORD
from tests.report.samples import AWKWARD, awkward, shop

pytestmark = pytest.mark.programs

_names = count()


@pytest.fixture
def api(gitea):
    with httpx.Client(base_url=f"{gitea}/api/v1", trust_env=False, timeout=60) as http:

        def ask(path, user="maintainer", **body):
            method = "POST" if body else "GET"
            answer = http.request(method, path, json=body or None, auth=(user, PASSWORD))
            answer.raise_for_status()
            return answer.json() if "json" in answer.headers["content-type"] else answer.text

        yield ask


@pytest.fixture
def use_token(api, monkeypatch):
    def use(*scopes):
        made = api("/users/maintainer/tokens", name=f"token-{next(_names)}", scopes=scopes)
        monkeypatch.setenv("FORGEJO_TOKEN", made["sha1"])

    use("write:issue", "read:user")
    return use


@pytest.fixture
def repository(api, use_token):
    return "/repos/" + api("/user/repos", name=f"shop-{next(_names)}", auto_init=True)["full_name"]


@pytest.mark.parametrize("kind", ["issues", "pulls"])
def test_it_keeps_one_comment_among_many(book, cli, api, repository, kind):
    api(f"{repository}/contents/fix.txt", content="", new_branch="fix")
    thread = api(f"{repository}/{kind}", title="Fix", head="fix", base="main")
    comments = f"{repository}/issues/{thread['number']}/comments"
    shop(book)
    copied = book.publish(dry_run=True)["body"]
    for body in (copied, *map(str, range(55))):
        api(comments, user="visitor", body=body)

    def publish():
        return cli("publish", "--to", thread["html_url"], "--format", "json").json["action"]

    assert [publish(), publish()] == ["created", "unchanged"]
    later = book.gate(run="run-3")
    assert publish() == "updated"
    first, *_, own = every = api(comments)
    assert (len(every), first["body"].strip()) == (57, copied.strip())
    assert later.id in own["body"]


def test_gitea_renders_awkward_names_as_text(book, api, gitea, repository):
    issue = api(f"{repository}/issues", title="Names")
    awkward(book)
    body = book.publish(to=issue["html_url"])["body"]
    context = repository.removeprefix("/repos")

    def rendered(text):
        return api("/markup", Text=text, Mode="comment", Context=context)

    assert rendered("@maintainer #1").count("<a ") == 2
    page = rendered(body)
    assert not re.search("<a |<script|<img|<b>", page)
    spans = re.findall("<code[^>]*>(.*?)</code>", page)
    assert {html.unescape(each).replace("\u2060", "") for each in spans} >= set(AWKWARD)


def test_a_token_that_will_not_do(book, cli, api, repository, use_token, monkeypatch):
    url = api(f"{repository}/issues", title="Tokens")["html_url"]
    shop(book)
    use_token("write:issue")
    assert "needs the scope read:user" in cli("publish", "--to", url, code=2).err
    monkeypatch.setenv("FORGEJO_TOKEN", "ab" * 20)
    refusal = cli("publish", "--to", url, code=2).err
    assert "the token is wrong" in refusal
    assert "ab" * 20 not in refusal
