"""A stand-in for GitHub's artifacts API, as its documentation describes it, and its file host."""

import hashlib
import io
import json
import re
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN, COMMIT = "synthetic-token", "c0ffee" + "0" * 34
_OURS = {"id": 1, "full_name": "acme/shop"}
_ROOT, _PAGE = "/repos/acme/shop/actions", 2


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


class GitHub:
    def __init__(self):
        self.artifacts, self.runs, self.zips = [], {}, {}
        self.api_url = self.files_url = None
        self.downloads = []
        """The path and the headers of each request to the file host."""
        self.interpose = lambda path: None
        """May answer a request to the API in the place of the usual answer."""

    def upload(self, name, files, *, fork=None, expired=False, **run):
        """Artifact n belongs to run 100 + n, and dates from day n."""
        number = len(self.artifacts) + 1
        moment = f"2024-03-{number:02}T12:00:00Z"
        head = {"id": 2, "full_name": fork} if fork else _OURS
        self.zips[number] = zipped(files)
        self.runs[100 + number] = {
            "event": "push",
            "head_branch": "main",
            "head_sha": COMMIT,
            "run_attempt": 1,
            "created_at": moment,
            "run_started_at": moment,
            "pull_requests": [],
            "repository": _OURS,
            "head_repository": head,
            **run,
        }
        artifact = {
            "id": number,
            "name": name,
            "expired": expired,
            "created_at": moment,
            "digest": f"sha256:{hashlib.sha256(self.zips[number]).hexdigest()}",
            "workflow_run": {"id": 100 + number, "head_repository_id": head["id"]},
        }
        self.artifacts.insert(0, artifact)
        return artifact

    def api(self, path, headers):
        if headers["authorization"] != f"Bearer {TOKEN}":
            return 401, {}, {"message": "Bad credentials"}
        if answer := self.interpose(path):
            return answer
        if path.startswith(f"{_ROOT}/artifacts?"):
            page = int(parse_qs(urlsplit(path).query).get("page", [1])[0])
            link = f'<{self.api_url}{_ROOT}/artifacts?page={page + 1}>; rel="next"'
            some = self.artifacts[(page - 1) * _PAGE : page * _PAGE]
            more = {"link": link} if page * _PAGE < len(self.artifacts) else {}
            return 200, more, {"total_count": len(self.artifacts), "artifacts": some}
        if found := re.fullmatch(rf"{_ROOT}/artifacts/(\d+)/zip", path):
            if int(found[1]) not in self.zips:
                return 410, {}, {"message": "Artifact has expired"}
            return 302, {"location": f"{self.files_url}/{found[1]}?sig=signed"}, b""
        if found := re.fullmatch(rf"{_ROOT}/runs/(\d+)", path):
            return 200, {}, self.runs[int(found[1])]
        return 404, {}, {"message": "Not Found"}

    def files(self, path, headers):
        self.downloads.append((path, headers))
        return 200, {}, self.zips[int(urlsplit(path).path[1:])]


@contextmanager
def serving(answer):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = answer(self.path, self.headers)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {**headers, "content-length": len(body)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
