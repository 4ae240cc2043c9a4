"""Warnings and progress on standard error, and text that is safe to print."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from ledger import progress
from ledger.records.spelling import printable

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_FOR_S = 0.4
_COLOURS = {"error": "red", "warning": "yellow"}


def note(message: str, label: str = "") -> None:
    """Say something that is not a result."""
    _bar.stop()
    prefix = click.style(f"{label}: ", fg=_COLOURS[label], bold=True) if label else ""
    click.echo(
        prefix + "\n".join(map(printable, message.expandtabs(4).rstrip().split("\n"))), err=True
    )


@contextmanager
def showing_warnings_and_progress() -> Iterator[None]:
    """Show the library's warnings, and its progress if someone is watching."""
    handler, logger = _Warnings(), logging.getLogger("ledger")
    logger.addHandler(handler)
    token = progress.listener.set(_bar.update if sys.stderr.isatty() else None)
    try:
        yield
    finally:
        _bar.stop()
        progress.listener.reset(token)
        logger.removeHandler(handler)


def end_progress() -> None:
    _bar.stop()


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage(), label="warning")


class _Bar:
    """Appears only once the work has proved long, and leaves no trace."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._shown: Progress | None = None

    def update(self, stage: str, done: int, total: int) -> None:
        if self._shown is None and time.monotonic() - self._began > _QUIET_FOR_S:
            from rich.console import Console
            from rich.progress import Progress

            self._shown = Progress(
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._shown.add_task(stage)
            self._shown.start()
        if self._shown:
            task = self._shown.task_ids[0]
            self._shown.update(task, description=stage, completed=done, total=total or None)

    def stop(self) -> None:
        if self._shown:
            self._shown.stop()
            self._shown = None


_bar = _Bar()
