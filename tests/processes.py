"""Start processes, wait for them, and look at them."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CI_MARKERS = (
    "GITHUB_ACTIONS",
    "FORGEJO_ACTIONS",
    "GITEA_ACTIONS",
    "GITLAB_CI",
    "BUILDKITE",
    "CIRCLECI",
    "TF_BUILD",
    "JENKINS_URL",
    "JENKINS_HOME",
)

# Modules that the fork server imports once, for all its children. None may start a thread.
_PRELOADED = [
    "pytest",
    "xdist.plugin",
    "pytest_rerunfailures",
    "ledger.api",
    "ledger.pytest_plugin.activation",
]
_PYTEST = "import pytest; raise SystemExit(pytest.console_main())"
# These plugins come with our dependencies. No test uses them, and they are slow to load.
WITHOUT_OTHER_PLUGINS = ("-p", "no:cacheprovider", "-p", "no:hypothesispytest", "-p", "no:anyio")


class Python:
    """Like `python -c`, but forked from a process that has the usual imports behind it."""

    def __init__(self, code, *arguments, cwd=".", env=None):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_PRELOADED)
        self._argv = ["-c", *map(str, arguments)]
        self._folder = tempfile.TemporaryDirectory()
        self._outputs = [Path(self._folder.name, name) for name in ("out", "err")]
        settings = (code, self._argv, cwd, dict(os.environ if env is None else env), self._outputs)
        self._process = context.Process(target=_run_as_main, args=settings)
        self._process.start()

    def wait(self):
        self._process.join(timeout=200)
        if (code := self._process.exitcode) is None:
            self._process.kill()
            raise TimeoutError(f"{self._argv} did not end")
        with self._folder:
            out, err = (path.read_text() for path in self._outputs)
        return subprocess.CompletedProcess(self._argv, code, out, err)


def _run_as_main(code, argv, cwd, env, outputs):
    for descriptor, path in enumerate(outputs, 1):
        with path.open("w") as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = argv
    exec(code, {"__name__": "__main__"})


def run_pytest(*words, cwd=".", **environment):
    """A real pytest, in a process of its own and as on a laptop."""
    words = (*WITHOUT_OTHER_PLUGINS, "-W", "ignore::pytest.PytestAssertRewriteWarning", *words)
    # With the usual temporary folder, it would set about deleting what earlier runs left there.
    with tempfile.TemporaryDirectory() as folder:
        env = outside_ci() | {"PYTEST_DEBUG_TEMPROOT": folder} | environment
        return Python(_PYTEST, *words, cwd=cwd, env=env).wait()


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
