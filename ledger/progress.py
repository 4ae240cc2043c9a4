"""Long work says how far it has come; whoever cares listens."""

from collections.abc import Callable
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]

listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(stage: str, done: int, total: int) -> None:
    if notify := listener.get():
        notify(stage, done, total)
