"""Microsoft's emulator of Azure, and a stand-in for Google Cloud Storage, on loopback."""

import base64
import hmac
import os
import subprocess
import threading
from contextlib import contextmanager, suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

import httpx

from tests.processes import eventually
from tests.sharing.remotes import BUCKET, KEY, SECRET, free_ports
from tests.support import installed, program

ACCOUNT, ACCOUNT_KEY = "team", base64.b64encode(SECRET.encode()).decode()


@contextmanager
def azurite(folder):
    """Gives the address of an account with one container."""
    (port,) = free_ports(1)
    command = [program("node"), installed("azurite/node_modules/.bin/azurite-blob")]
    command += ["--blobHost", "127.0.0.1", "--blobPort", str(port), "--silent"]
    command += ["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck"]
    env = {"PATH": os.defpath, "AZURITE_ACCOUNTS": f"{ACCOUNT}:{ACCOUNT_KEY}"}
    endpoint = f"http://127.0.0.1:{port}/{ACCOUNT}"
    with subprocess.Popen(command, env=env, cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: _make_container(endpoint))
            yield endpoint
        finally:
            server.kill()


def _make_container(endpoint):
    headers = {"x-ms-date": formatdate(usegmt=True), "x-ms-version": "2023-11-03"}
    signed = ["PUT", *[""] * 11, *(f"{name}:{value}" for name, value in headers.items())]
    signed += [f"/{ACCOUNT}/{ACCOUNT}/{BUCKET}", "restype:container"]
    signature = hmac.digest(SECRET.encode(), "\n".join(signed).encode(), "sha256")
    headers["Authorization"] = f"SharedKey {ACCOUNT}:{base64.b64encode(signature).decode()}"
    with suppress(httpx.TransportError):
        url = f"{endpoint}/{BUCKET}?restype=container"
        return httpx.put(url, headers=headers, trust_env=False).raise_for_status()


class _Google(BaseHTTPRequestHandler):
    """The XML API, which serves `gs://` and S3 clients alike. No emulator has all of it.

    It has no bulk delete, and deleting what is not there is an error.
    """

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    PAGE = 3

    def _serve(self):
        url = urlsplit(self.path)
        bucket, _, key = unquote(url.path)[1:].partition("/")
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        objects, credentials = self.server.objects, self.headers.get("Authorization", "")
        if credentials != f"Bearer {SECRET}" and f"Credential={KEY}/" not in credentials:
            self._refuse(401, "AuthenticationRequired")
        elif bucket != BUCKET:
            self._refuse(404, "NoSuchBucket")
        elif self.command == "POST":
            self._refuse(400, "NotImplemented")
        elif not key:
            self._list(query)
        elif self.command == "PUT":
            objects[key] = body
            self._answer(200)
        elif self.command == "DELETE" and objects.pop(key, None) is not None:
            self._answer(204)
        elif self.command != "DELETE" and (found := objects.get(key)) is not None:
            self._answer(200, found)
        else:
            self._refuse(404, "NoSuchKey")

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _serve  # noqa: N815

    def _list(self, query):
        after = query.get("continuation-token") or query.get("start-after", "")
        objects = self.server.objects.copy()
        keys = sorted(k for k in objects if k.startswith(query.get("prefix", "")) and k > after)
        page = keys[: self.PAGE]
        listed = "".join(
            f"<Contents><Key>{escape(key)}</Key><Size>{len(objects[key])}</Size>"
            "<LastModified>2026-01-01T00:00:00.000Z</LastModified></Contents>"
            for key in page
        )
        if keys != page:
            listed += f"<NextContinuationToken>{escape(page[-1])}</NextContinuationToken>"
        self._answer(200, f"<ListBucketResult>{listed}</ListBucketResult>".encode())

    def _refuse(self, status, code):
        self._answer(status, f"<Error><Code>{code}</Code></Error>".encode())

    def _answer(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", '"0"')
        self.send_header("Last-Modified", formatdate(usegmt=True))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def google():
    with _Server(("127.0.0.1", 0), _Google) as server:
        server.objects = {}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
