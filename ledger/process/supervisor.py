"""The parent of one command: a script that `command.py` runs in a bare interpreter.

A process of its own can do three things that the library's caller cannot:

- It is small. A child's peak memory starts at that of the process which forked it.
- On Linux it adopts the command's orphans, so a daemon cannot slip out of the tree.
- It outlives its caller. When its standard input closes, for whatever reason, it ends the tree.

It reads one marshalled request from standard input and writes one report to standard output.
"""

import marshal
import os
import select
import signal
import sys
import time

assert sys.platform != "win32"

_PR_SET_CHILD_SUBREAPER = 36
_LIFELINE = 0
_POLL_S = 0.01
_LONGEST_WAIT_S = 3600
_KILL_PATIENCE_S = 5
_RSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


class _Tree:
    def __init__(self, leader: int) -> None:
        self.leader = leader
        self.exit_code: int | None = None
        self.peak_memory_bytes = 0

    def reap(self) -> bool:
        """Collect the children that have ended, and say whether any is left."""
        try:
            while True:
                pid, status, usage = os.wait4(-1, os.WNOHANG)
                if not pid:
                    return True
                peak = usage.ru_maxrss * _RSS_UNIT_BYTES
                self.peak_memory_bytes = max(self.peak_memory_bytes, peak)
                if pid == self.leader:
                    self.exit_code = os.waitstatus_to_exitcode(status)
        except ChildProcessError:
            return False

    def end(self, grace_s: float) -> None:
        self._send(signal.SIGTERM)
        kill_at = time.monotonic() + grace_s
        while self.reap() and time.monotonic() < kill_at + _KILL_PATIENCE_S:
            if time.monotonic() >= kill_at:
                self._send(signal.SIGKILL)
            time.sleep(_POLL_S)
        # Where orphans are not adopted, the group can outlive every child of ours.
        _kill(-self.leader, signal.SIGKILL)

    def _send(self, number: int) -> None:
        _kill(-self.leader, number)
        if self.reap():
            for pid in _descendants_outside(self.leader):
                _kill(pid, number)


def _kill(target: int, number: int) -> None:
    try:  # noqa: SIM105 (every import here adds to the command's least peak memory)
        os.kill(target, number)
    except (ProcessLookupError, PermissionError):
        pass


def _descendants_outside(group: int) -> list[int]:
    """Our descendants that have left the group, as far as there is a `/proc` to tell."""
    children: dict[int, list[tuple[int, int]]] = {}
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else []):  # noqa: PTH208
        try:
            with open(f"/proc/{name}/stat", "rb") as file:  # noqa: PTH123
                _, parent, its_group, *_ = file.read().rpartition(b")")[2].split()
        except (OSError, ValueError):
            continue
        children.setdefault(int(parent), []).append((int(name), int(its_group)))
    found = children.pop(os.getpid(), [])
    for pid, _group in found:  # the list grows as it is walked
        found += children.pop(pid, [])
    return [pid for pid, its_group in found if its_group != group]


def _adopt_orphans() -> None:
    if sys.platform == "linux":
        try:
            import ctypes
        except ImportError:
            return
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _start(argv: list[str], env: dict[str, str], folder: str, outputs: list[int]) -> int:
    """Fork and execute. `posix_spawn` would share our memory, and so inherit our peak."""
    problem_read, problem_write = os.pipe()
    if pid := os.fork():
        for descriptor in (problem_write, *outputs):
            os.close(descriptor)
        if problem := os.read(problem_read, 4096):
            raise OSError(problem.decode(errors="replace"))
        return pid
    try:
        os.setpgid(0, 0)
        for target, source in enumerate([os.open(os.devnull, os.O_RDONLY), *outputs]):
            os.set_inheritable(source, False)
            os.dup2(source, target)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.chdir(folder)
        os.execvpe(argv[0], argv, env)
    except (OSError, ValueError) as error:
        os.write(problem_write, str(getattr(error, "strerror", error)).encode(errors="replace"))
    finally:
        os._exit(127)


def _signals_as_bytes() -> int:
    """A descriptor that gives a signal's number when a child ends or we are told to."""
    readable, writable = os.pipe()
    os.set_blocking(writable, False)
    signal.set_wakeup_fd(writable, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    return readable


def _wait(tree: _Tree, signals: int, deadline: float) -> str:
    while tree.reap() and tree.exit_code is None:
        if (left := deadline - time.monotonic()) <= 0:
            return "timed_out"
        ready, _, _ = select.select([_LIFELINE, signals], [], [], min(left, _LONGEST_WAIT_S))
        if _LIFELINE in ready or (ready and set(os.read(signals, 4096)) != {signal.SIGCHLD}):
            return "stopped"
    return "exited"


def _supervise() -> dict[str, object]:
    request = marshal.load(sys.stdin.buffer)
    _adopt_orphans()
    signals = _signals_as_bytes()
    started_at, began = time.time(), time.monotonic()
    try:
        tree = _Tree(_start(request["argv"], request["env"], request["folder"], request["outputs"]))
    except OSError as error:
        return {"ending": "not_started", "problem": str(error)}
    ending = _wait(tree, signals, began + request["timeout_s"])
    duration_s = time.monotonic() - began
    tree.end(request["grace_s"])
    return {
        "ending": ending,
        "exit_code": tree.exit_code,
        "started_at": started_at,
        "duration_s": duration_s,
        "peak_memory_bytes": tree.peak_memory_bytes,
    }


if __name__ == "__main__":
    _report = marshal.dumps(_supervise())
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # the caller may be gone
    os.write(1, _report)
