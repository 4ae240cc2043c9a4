"""A server on loopback that answers as GitHub's REST documentation says."""

import json
import os
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

USER_TOKEN, JOB_TOKEN, FORK_TOKEN = "synthetic-user", "synthetic-job", "synthetic-fork"
USER = {"id": 1, "login": "maintainer", "type": "User"}
BOT = {"id": 2, "login": "github-actions[bot]", "type": "Bot"}
VISITOR = {"id": 3, "login": "visitor", "type": "User"}
_AUTHORS = {USER_TOKEN: USER, JOB_TOKEN: BOT, FORK_TOKEN: BOT}
_NOT_ACCESSIBLE = 403, {"message": "Resource not accessible by integration"}


class Asked(NamedTuple):
    method: str
    path: str
    query: dict
    headers: dict
    body: object


class Hub:
    """It has one thread, `team/shop#7`. Answers in `scripted` come first; None is no answer."""

    def __init__(self, url):
        self.url = url
        self.comments, self.requests, self.scripted = [], [], []

    def add_comment(self, user, body):
        number = len(self.comments) + 1
        url = f"{self.url}/team/shop/pull/7#issuecomment-{number}"
        self.comments.append({"id": number, "user": user, "body": body, "html_url": url})
        return self.comments[-1]

    def answer(self, asked):
        self.requests.append(asked)
        if self.scripted and (scripted := self.scripted.pop(0)):
            return scripted
        token = asked.headers.get("authorization", "").removeprefix("Bearer ")
        if token not in _AUTHORS:
            return 401, {"message": "Bad credentials"}
        if asked.path == "/user":
            return (200, USER) if token == USER_TOKEN else _NOT_ACCESSIBLE
        if asked.method != "GET":
            return _NOT_ACCESSIBLE if token == FORK_TOKEN else self._write(asked, _AUTHORS[token])
        if asked.path == "/repos/team/shop/issues/7/comments":
            return self._page(asked)
        return 404, {"message": "Not Found"}

    def _page(self, asked):
        size, page = min(int(asked.query.get("per_page", 30)), 100), int(asked.query.get("page", 1))
        following = f'<{self.url}{asked.path}?per_page={size}&page={page + 1}>; rel="next"'
        headers = {"link": following} if page * size < len(self.comments) else {}
        return 200, self.comments[(page - 1) * size : page * size], headers

    def _write(self, asked, author):
        if len(asked.body["body"]) > 65_536:
            return 422, {"message": "Validation Failed"}
        if (asked.method, asked.path) == ("POST", "/repos/team/shop/issues/7/comments"):
            return 201, self.add_comment(author, asked.body["body"])
        if found := re.fullmatch(r"/repos/team/shop/issues/comments/(\d+)", asked.path):
            # Whoever may write to the repository may edit anyone's comment.
            self.comments[int(found[1]) - 1]["body"] = asked.body["body"]
            return 200, self.comments[int(found[1]) - 1]
        return 404, {"message": "Not Found"}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url, sent = urlsplit(self.path), self.rfile.read(int(self.headers["content-length"] or 0))
        headers = {name.lower(): value for name, value in self.headers.items()}
        query, body = dict(parse_qsl(url.query)), json.loads(sent or "null")
        status, answer, *more = self.server.hub.answer(
            Asked(self.command, url.path, query, headers, body)
        )
        content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response_only(status)
        for name, value in {"content-length": len(content), **dict(*more)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = respond  # noqa: N815


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.hub = Hub(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.hub
        finally:
            server.shutdown()


def leave_the_job(monkeypatch):
    """Drop the tokens and addresses of whatever runs the tests."""
    for name in list(os.environ):
        if name.startswith(("GITHUB_", "GH_", "FORGEJO_", "GITEA_", "LEDGER_FORGE_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
