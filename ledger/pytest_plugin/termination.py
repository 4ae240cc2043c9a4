"""Keep a signal from costing the trials that are finished."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class OnTermination:
    """Call a function on SIGTERM, after which the process dies of it as it would have."""

    def __init__(self, on_sigterm: Callable[[], None]) -> None:
        self._on_sigterm = on_sigterm

    def install(self) -> None:
        """Does nothing if the signal is already someone else's."""
        if _gets_signals() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, self._handle)
            if hasattr(os, "register_at_fork"):
                # A test's forked child must not write this process's trials again.
                os.register_at_fork(after_in_child=self.remove)

    def remove(self) -> None:
        if signal.getsignal(signal.SIGTERM) == self._handle:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def _handle(self, *_: object) -> None:
        try:
            self._on_sigterm()
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C and SIGTERM wait for the end of this block."""
    received: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _frame: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
        if _gets_signals() and callable(signal.getsignal(number))
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for each in received:
            signal.raise_signal(each)


def _gets_signals() -> bool:
    return threading.current_thread() is threading.main_thread()
