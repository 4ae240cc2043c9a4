"""The witness between a harness and its model. It alone holds the model's address and key."""

import socket
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import attrs
import httpx

from ledger.agents.harness.chat import Json, Reply, json_object, read_reply
from ledger.agents.harness.loopback import Request, error_body, hang_up, serving
from ledger.errors import InputError, shown

# Nothing else: the same server may delete models, and the same key buy other things.
_ROUTES = {("POST", "/v1/chat/completions"), ("GET", "/v1/models")}
_ANSWER_HEADERS = ("content-type", "retry-after", "retry-after-ms")
_CONNECT_S = 10


def is_local(address: str) -> bool:
    """Whether a server's address names this machine itself."""
    return httpx.URL(address).host in ("127.0.0.1", "::1", "localhost", "0.0.0.0")


def _clean_key(given: str | None) -> str | None:
    key = (given or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError("the API key holds characters that no HTTP header can")
    return key or None


@attrs.frozen(kw_only=True)
class Model:
    name: str
    endpoint: str = attrs.field()
    """The base of an OpenAI-compatible API, such as `http://127.0.0.1:11434/v1`."""
    api_key: str | None = attrs.field(default=None, repr=False, converter=_clean_key)
    context_tokens: int = 32768
    output_tokens: int = 4096

    @endpoint.validator
    def _check(self, _: object, endpoint: str) -> None:
        with suppress(httpx.InvalidURL):
            if (url := httpx.URL(endpoint)).scheme in ("http", "https") and url.host:
                return
        raise InputError(f"endpoint: expected an http or https address, got {shown(endpoint)}")


@attrs.define(kw_only=True)
class Exchange:
    """One request, and what came of it."""

    path: str
    request_body: bytes
    status: int | None = None
    """The endpoint's own. `None` if it gave none."""
    response_body: bytes = b""
    duration_s: float = 0
    transport_error: str | None = None
    """The endpoint could not be reached, or broke off."""
    refused: str | None = None
    """Why the proxy did not pass it on: `route`, or `limit` once past `max_requests`."""
    abandoned: bool = False
    """The harness hung up, or was ended, before the answer was whole."""

    @cached_property
    def request(self) -> Json:
        return json_object(self.request_body)

    @cached_property
    def reply(self) -> Reply:
        return read_reply(self.response_body)

    @property
    def cut(self) -> bool:
        """The endpoint began a completion, and never finished it."""
        began = self.status == 200 and self.path.endswith("/completions")
        return began and not self.abandoned and self.reply.finish_reason is None

    def stored(self) -> Json:
        """The exchange as JSON, for a blob."""
        fields = attrs.asdict(self, filter=lambda _, value: value not in (None, False))
        bodies = {name: body for name, body in fields.items() if isinstance(body, bytes)}
        return fields | {name: body.decode(errors="replace") for name, body in bodies.items()}


@contextmanager
def recording(
    listener: socket.socket, model: Model, max_requests: int | None = None
) -> Iterator[list[Exchange]]:
    """Serve until the block ends. The list is whole only then, in order of arrival.

    Requests past `max_requests` get a 400, on which a harness gives up.
    """
    url = httpx.URL(model.endpoint)
    with httpx.Client(
        base_url=url,
        headers={"authorization": f"Bearer {model.api_key}"} if model.api_key else {},
        timeout=httpx.Timeout(None, connect=_CONNECT_S),
        limits=httpx.Limits(max_keepalive_connections=0),
        trust_env=not is_local(model.endpoint),
        verify=url.scheme == "https",  # loading certificates is slow
    ) as client:
        proxy = _Proxy(client, model.api_key, max_requests)
        with serving(listener, proxy.answer):
            try:
                yield proxy.exchanges
            finally:
                proxy.abandon()


class _Proxy:
    def __init__(self, client: httpx.Client, key: str | None, max_requests: int | None) -> None:
        self.exchanges: list[Exchange] = []
        self._client, self._key, self._max_requests = client, key, max_requests
        self._lock, self._closing = threading.Lock(), False
        self._upstream: list[socket.socket] = []

    def answer(self, request: Request) -> None:
        exchange = Exchange(path=request.path, request_body=request.body)
        with self._lock:
            is_over = self._max_requests is not None and len(self.exchanges) >= self._max_requests
            self.exchanges.append(exchange)
        began = time.monotonic()
        try:
            if is_over:
                exchange.refused = "limit"
                request.reply(400, error_body("this run has used all of its model calls"))
            elif (request.command, request.path) not in _ROUTES:
                exchange.refused = "route"
                request.reply(404, error_body("only chat completions are passed on"))
            else:
                self._forward(request, exchange)
        except OSError:
            # A harness may well hang up on an answer's last word, before the stream closes.
            is_whole = exchange.status not in (None, 200) or exchange.reply.finish_reason
            exchange.abandoned = not (is_whole or exchange.transport_error or exchange.refused)
        finally:
            exchange.duration_s = round(time.monotonic() - began, 6)

    def abandon(self) -> None:
        """Hang up on the endpoint, so that it stops generating for nobody."""
        with self._lock:
            self._closing = True
            for connection in self._upstream:
                hang_up(connection)

    def _forward(self, request: Request, exchange: Exchange) -> None:
        received = bytearray()
        try:
            with self._client.stream(
                request.command,
                request.path.removeprefix("/v1/"),
                content=request.body,
                headers={"content-type": "application/json"},
                extensions={"trace": self._note_connection},
            ) as response:
                exchange.status = response.status_code
                headers = {n: response.headers[n] for n in _ANSWER_HEADERS if n in response.headers}
                content = self._content(response)
                request.begin(response.status_code, headers)
                for data in content:
                    received += data
                    request.write(data)
                request.end()
        except httpx.HTTPError as error:
            if self._closing:
                raise ConnectionAbortedError from error
            exchange.transport_error = self._keyless(f"{type(error).__name__}: {error}")
            if exchange.status is None:
                request.reply(502, error_body("the model's endpoint cannot be reached"))
        finally:
            exchange.response_body = bytes(received)

    def _content(self, response: httpx.Response) -> Iterable[bytes]:
        if response.is_success:
            return response.iter_bytes()
        # A complaint about a key may quote it.
        return [self._keyless(response.read().decode("latin-1")).encode("latin-1")]

    def _keyless(self, text: str) -> str:
        return text.replace(self._key, "[redacted]") if self._key else text

    def _note_connection(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            with self._lock:
                self._upstream.append(details["return_value"].get_extra_info("socket"))
                if self._closing:
                    hang_up(self._upstream[-1])
