"""Run one command to its end, or to its time limit, and leave none of its processes behind."""

import marshal
import math
import os
import selectors
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import attrs

from ledger.errors import InputError, LedgerError, shown

Sink = Callable[[bytes], object]

GRACE_S = 2.0
TAIL_BYTES = 16 * 1024
_READ_BYTES = 2**16
_MOST_BUFFERED_BYTES = 2**20
_SUPERVISOR = Path(__file__).with_name("supervisor.py")


class CommandNotStartedError(InputError):
    """The command never ran, so there is nothing to say about it."""


class SupervisorLostError(LedgerError):
    """Something else ended the command's supervisor, so its result is unknown."""


@attrs.frozen(kw_only=True)
class Finished:
    exit_code: int | None
    """Negative for the signal that ended it. `None` if it outlived even SIGKILL."""
    timed_out: bool
    started_at: datetime
    duration_s: float
    peak_memory_bytes: int
    """The greatest resident size of any one process in the tree."""
    tail: bytes
    """The end of both outputs, in the order in which they were read."""


def require_posix() -> None:
    if sys.platform == "win32":
        raise CommandNotStartedError(
            "running commands needs Linux, macOS or another POSIX system, such as WSL"
        )


def run_process(
    argv: Sequence[str],
    *,
    folder: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout_s: float | None = None,
    grace_s: float = GRACE_S,
    on_stdout: Sink | None = None,
    on_stderr: Sink | None = None,
) -> Finished:
    """Run `argv` with no shell, no terminal and an empty standard input.

    Whatever still runs when the command exits or its time is up gets SIGTERM, and after
    `grace_s` SIGKILL. So does everything, if a sink raises or the caller is interrupted or killed.
    """
    require_posix()
    output = _Output()
    with ExitStack() as stack:
        with ExitStack() as childs_ends:
            outputs = [output.pipe(sink, stack, childs_ends) for sink in (on_stdout, on_stderr)]
            supervisor = subprocess.Popen(
                [sys.executable, "-I", "-S", _SUPERVISOR],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=outputs,
                start_new_session=True,
            )
        assert supervisor.stdin
        assert supervisor.stdout
        stack.enter_context(supervisor.stdout)
        stack.callback(supervisor.wait)
        with supervisor.stdin as lifeline:
            request: dict[str, Any] = {
                "argv": [*argv],
                "env": dict(os.environ if env is None else env),
                "folder": os.fspath(folder or os.curdir),
                "outputs": outputs,
                "timeout_s": math.inf if timeout_s is None else float(timeout_s),
                "grace_s": float(grace_s),
            }
            lifeline.write(marshal.dumps(request))
            lifeline.flush()
            output.relay_until_readable(supervisor.stdout.fileno())
        report = supervisor.stdout.read()
    return _finished(argv[0], marshal.loads(report) if report else {}, output.tail)


class _Output:
    def __init__(self) -> None:
        self.tail = b""
        self._sinks: dict[int, Sink | None] = {}

    def pipe(self, sink: Sink | None, ours: ExitStack, theirs: ExitStack) -> int:
        """A descriptor to write to. The two stacks close the two ends."""
        readable, writable = os.pipe()
        ours.callback(os.close, readable)
        theirs.callback(os.close, writable)
        if sys.platform != "win32":
            os.set_blocking(readable, False)
        self._sinks[readable] = sink
        return writable

    def relay_until_readable(self, report: int) -> None:
        # The pipes need never close: a process outside the tree may have been handed them.
        with selectors.DefaultSelector() as selector:
            for descriptor in (*self._sinks, report):
                selector.register(descriptor, selectors.EVENT_READ)
            while True:
                ready = {key.fd for key, _ in selector.select()}
                if report in ready:
                    break
                for descriptor in self._sinks:
                    if descriptor in ready and not self._relay(descriptor, _READ_BYTES):
                        selector.unregister(descriptor)
        for descriptor in self._sinks:
            with suppress(BlockingIOError):
                self._relay(descriptor, _MOST_BUFFERED_BYTES)

    def _relay(self, descriptor: int, most: int) -> bool:
        data = os.read(descriptor, most)
        self.tail = (self.tail + data)[-TAIL_BYTES:]
        if data and (sink := self._sinks[descriptor]):
            sink(data)
        return bool(data)


def _finished(program: str, report: dict[str, Any], tail: bytes) -> Finished:
    ending = report.get("ending")
    if ending == "not_started":
        raise CommandNotStartedError(f"cannot start {shown(program, 200)}: {report['problem']}")
    if ending not in ("exited", "timed_out"):
        raise SupervisorLostError(
            f"the process that watched {shown(program, 200)} was ended from outside"
        )
    return Finished(
        exit_code=report["exit_code"],
        timed_out=ending == "timed_out",
        started_at=datetime.fromtimestamp(report["started_at"], UTC),
        duration_s=round(report["duration_s"], 6),
        peak_memory_bytes=report["peak_memory_bytes"],
        tail=tail,
    )
