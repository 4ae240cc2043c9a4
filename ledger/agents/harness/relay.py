"""The one way out of a sandbox: `relay.py PORT SOCKET COMMAND...`, run inside by a bare Python.

It joins connections to the sandbox's own loopback port to a Unix socket outside, and meanwhile
becomes the command.
"""

import os
import signal
import socket
import sys
import threading
from contextlib import suppress

assert sys.platform != "win32"


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(2**16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def _join(inner: socket.socket, path: str) -> None:
    with inner, socket.socket(socket.AF_UNIX) as outer, suppress(OSError):
        outer.connect(path)
        back = threading.Thread(target=_copy, args=(outer, inner))
        back.start()
        _copy(inner, outer)
        back.join()


def _main(port: str, path: str, *argv: str) -> None:
    listener = socket.create_server(("127.0.0.1", int(port)))
    if not os.fork():
        # Forked twice, so that the command has no child that it did not start.
        if os.fork():
            os._exit(0)
        while True:
            threading.Thread(target=_join, args=(listener.accept()[0], path)).start()
    os.wait()
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        print(f"cannot start {argv[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127)


if __name__ == "__main__":
    _main(*sys.argv[1:])
