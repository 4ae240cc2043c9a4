"""Last words on SIGTERM, after which the process dies of it as it would have."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class OnTermination:
    def __init__(self, last_words: Callable[[], None]) -> None:
        self._last_words = last_words
        self._held = self._received = False

    def install(self) -> None:
        """Does nothing if the signal is already someone else's."""
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, self._handle)
            if hasattr(os, "register_at_fork"):
                # A test's forked child must not write this process's trials again.
                os.register_at_fork(after_in_child=self.remove)

    def remove(self) -> None:
        if signal.getsignal(signal.SIGTERM) == self._handle:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    @contextmanager
    def held(self) -> Iterator[None]:
        """A signal that comes within this block waits for its end."""
        self._held = True
        try:
            yield
        finally:
            self._held = False
            if self._received:
                self._handle()

    def _handle(self, *_: object) -> None:
        self._received = True
        if not self._held:
            self._held = True
            try:
                self._last_words()
            finally:
                signal.signal(signal.SIGTERM, signal.SIG_DFL)
                signal.raise_signal(signal.SIGTERM)
