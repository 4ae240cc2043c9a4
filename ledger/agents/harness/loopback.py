"""A small threaded HTTP server on a socket that is already listening."""

import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from selectors import EVENT_READ, DefaultSelector
from socketserver import BaseServer

import orjson

_MOST_BODY_BYTES = 64 * 2**20


class Request(BaseHTTPRequestHandler):
    """One request, and the means to answer it. Its connection is then closed."""

    protocol_version = "HTTP/1.1"
    answer: Callable[["Request"], None]
    body: bytes

    def do_POST(self) -> None:
        self.close_connection = True
        try:
            self.body = self._read_body()
        except ValueError as error:
            self.reply(400, error_body(f"the request cannot be read: {error}"))
        else:
            type(self).answer(self)

    def do_GET(self) -> None:
        self.do_POST()

    def reply(self, status: int, body: bytes, headers: Mapping[str, str] | None = None) -> None:
        self.begin(status, {"content-type": "application/json", **(headers or {})})
        self.write(body)
        self.end()

    def begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in {**headers, "transfer-encoding": "chunked"}.items():
            self.send_header(name, value)
        self.send_header("connection", "close")
        self.end_headers()

    def write(self, data: bytes) -> None:
        if data:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def end(self) -> None:
        """Without this, the client sees a broken connection."""
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _read_body(self) -> bytes:
        if self.headers.get("transfer-encoding", "").lower() != "chunked":
            return self._read(int(self.headers.get("content-length", 0)), _MOST_BODY_BYTES)
        body = bytearray()
        while size := int(self.rfile.readline(100).partition(b";")[0], 16):
            body += self._read(size, _MOST_BODY_BYTES - len(body))
            self.rfile.readline(2)
        self.rfile.readline(2)
        return bytes(body)

    def _read(self, size: int, most: int) -> bytes:
        if not 0 <= size <= most:
            raise ValueError("its body must be under 64 MiB")
        return self.rfile.read(size)


def error_body(message: str, code: str | None = None) -> bytes:
    return orjson.dumps({"error": {"message": message, "type": "error", "code": code}})


def hang_up(connection: socket.socket) -> None:
    """Unlike closing, this wakes a thread that waits on the socket."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


@contextmanager
def serving(listener: socket.socket, answer: Callable[[Request], None]) -> Iterator[None]:
    """Call `answer` in a thread for each request. On leaving, hang up and wait for those."""
    handler = type("Handler", (Request,), {"answer": staticmethod(answer)})
    threads: dict[socket.socket, threading.Thread] = {}
    stop, stopped = socket.socketpair()

    def handle(connection: socket.socket) -> None:
        with connection, suppress(OSError):
            handler(connection, ("", 0), BaseServer(("", 0), handler))

    def accept() -> None:
        with DefaultSelector() as selector:
            selector.register(listener, EVENT_READ)
            selector.register(stopped, EVENT_READ)
            while all(key.fileobj is listener for key, _ in selector.select()):
                with suppress(OSError):
                    connection = listener.accept()[0]
                    threads[connection] = threading.Thread(
                        target=handle, args=(connection,), daemon=True
                    )
                    threads[connection].start()

    acceptor = threading.Thread(target=accept, daemon=True)
    acceptor.start()
    with stopped:
        try:
            yield
        finally:
            stop.close()
            acceptor.join()
            for connection, thread in threads.items():
                hang_up(connection)
                thread.join()
