"""Wait for, and look at, the processes that a test starts."""

import os
import sys
import time
from pathlib import Path

CI_MARKERS = (
    "GITHUB_ACTIONS",
    "FORGEJO_ACTIONS",
    "GITEA_ACTIONS",
    "GITLAB_CI",
    "BUILDKITE",
    "JENKINS_URL",
    "JENKINS_HOME",
)


def outside_ci():
    """This environment, as it would be on a laptop."""
    return {
        name: value
        for name, value in os.environ.items()
        if name not in CI_MARKERS and name != "LEDGER_STORE" and not name.startswith("PYTEST_")
    }


def python(code):
    return [sys.executable, "-S", "-c", code]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited a minute in vain"
        time.sleep(0.02)
    return value


def pid_in(name):
    """The process id that a script is about to write to this file."""
    return int(eventually(lambda: Path(name).exists() and Path(name).read_text().strip()))


def is_gone(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False
