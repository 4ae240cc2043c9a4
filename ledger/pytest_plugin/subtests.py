"""pytest's count of a test's failed subtests, for which it has no public interface."""

import pytest


def forget_failed_subtests(config: pytest.Config, test: pytest.Item | pytest.TestReport) -> None:
    """While the count stands, pytest turns each later pass of the test into a failure."""
    key = getattr(config.pluginmanager.get_plugin("subtests"), "failed_subtests_key", None)
    if key and (counts := config.stash.get(key, None)):
        counts.pop(getattr(test, "id", test.nodeid), None)
