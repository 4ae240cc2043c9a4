"""Spread jobs over worker processes.

`multiprocessing` will not do: forking a process that runs DuckDB's threads is unsafe, and
spawning imports the user's main script again. `loky` avoids both, but its workers outlive a
killed parent. A worker here exits when its parent's pipe closes, so none is left behind.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import IO, Any, TypeVar

from ledger.errors import LedgerError

Job = TypeVar("Job")
Result = TypeVar("Result")

_MOST_WORKERS = 8
# Below this, starting workers costs more than it saves.
_LEAST_BYTES = 16 * 2**20
_PIPE_BYTES = 2**20
_START = "import sys; sys.path[:] = sys.argv[1:]; from ledger.process.workers import serve; serve()"


def is_worth_spreading(total_bytes: int) -> bool:
    return total_bytes >= _LEAST_BYTES and _usable_cores() > 1 and bool(sys.executable)


def map_in_order(
    function: Callable[[Job], Result], jobs: Iterable[Job], total_bytes: int
) -> Iterator[Result]:
    """`map`, on several cores if the input is large enough. Everything must be picklable."""
    if not is_worth_spreading(total_bytes):
        yield from map(function, jobs)
        return
    count = min(_usable_cores(), _MOST_WORKERS)
    idle: SimpleQueue[_Worker] = SimpleQueue()

    def run(job: Job) -> Result:
        worker = idle.get()
        try:
            result: Result = worker.call(function, job)
            return result
        finally:
            idle.put(worker)

    with ThreadPoolExecutor(count) as threads, ExitStack() as stack:
        for _ in range(count):
            worker = _Worker()
            stack.callback(worker.stop)
            idle.put(worker)
        pending: deque[Future[Result]] = deque()
        for job in jobs:
            pending.append(threads.submit(run, job))
            if len(pending) > 2 * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def serve() -> None:
    """A worker's life: answer pickled calls until standard input closes."""
    gc.set_threshold(100_000)  # rows form no cycles, and looking costs 8% of an import
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt, pickle.UnpicklingError):
        while True:
            function, job = pickle.load(sys.stdin.buffer)
            answer: tuple[object, Exception | None]
            try:
                answer = function(job), None
            except Exception as error:  # raised again in the parent
                answer = None, error
            pickle.dump(answer, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
            sys.stdout.buffer.flush()
    os._exit(0)  # a normal exit would try to flush into the closed pipe


class _Worker:
    def __init__(self) -> None:
        command = [sys.executable, "-c", _START, *sys.path]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        for pipe in filter(None, [self._process.stdin, self._process.stdout]):
            _widen(pipe)

    def call(self, function: Callable[[Any], Any], job: object) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        try:
            pickle.dump((function, job), self._process.stdin)
            self._process.stdin.flush()
            result, error = pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise LedgerError("a worker process was killed; is memory short?") from None
        if error:
            raise error
        return result

    def stop(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:
            pass


def _widen(pipe: IO[bytes]) -> None:
    """Each time a pipe fills, its worker waits until our thread gets Python's lock again."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # over the user's limit
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
