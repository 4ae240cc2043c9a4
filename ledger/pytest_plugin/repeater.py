"""`--ledger-repeat`: run each item several times over, under its own node id."""

from collections.abc import Callable, Generator
from typing import cast

import pytest

from ledger.pytest_plugin.subtests import forget_failed_subtests


class Repeater:
    """Repeats the whole protocol, so that each repetition has its own reruns and time limit.

    Collecting copies instead would need new node ids, as xdist's schedulers key tests by them.
    """

    def __init__(self, times: int) -> None:
        self._times = times
        self._repeating = False

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_runtest_protocol")
    def pytest_runtest_protocol_early(self, item: pytest.Item) -> Generator[None, object, object]:
        """Run all repetitions but the last, which is the call that this wraps."""
        if not self._repeating:
            self._repeating = True
            try:
                self._run_early_repetitions(item)
            finally:
                self._repeating = False
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool | None:
        return True if _is_stopping(item.session) else None

    def _run_early_repetitions(self, item: pytest.Item) -> None:
        restore = _snapshot(item)
        # pytest tears down what the next item does not share: here, the function's fixtures.
        parent = cast(pytest.Item, item.parent)
        for _ in range(self._times - 1):
            if _is_stopping(item.session):
                return
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=parent)
            restore()


def _is_stopping(session: pytest.Session) -> bool:
    return bool(session.shouldfail or session.shouldstop)


def _snapshot(item: pytest.Item) -> Callable[[], None]:
    """A function that takes from the item what running it has left there."""
    markers, properties = [*item.own_markers], [*item.user_properties]
    doctest = getattr(item, "dtest", None)
    doctest_globals = dict(doctest.globs) if doctest else {}

    def restore() -> None:
        item.own_markers[:], item.user_properties[:] = markers, properties
        item._report_sections.clear()
        forget_failed_subtests(item.config, item)
        if doctest:
            doctest.globs = dict(doctest_globals)
        if isinstance(item, pytest.Function) and isinstance(item.parent, pytest.Class):
            # Both are made again on demand, with a new instance of the class.
            vars(item).pop("_instance", None)
            item._obj = None

    return restore
