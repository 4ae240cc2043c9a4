"""Helpers that tests of every layer share."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def shared(relative):
    """A path in the reference data beside the checkout; skips the test where that is absent."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is absent", allow_module_level=True)
    return path


def unavailable(reason):
    """Skip on a laptop, fail in CI."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    return shutil.which(name) or unavailable(f"{name} is not installed")


def installed(relative):
    """A path in the folder that `tools/install-programs` filled."""
    folder = os.environ.get("LEDGER_TEST_PROGRAMS")
    if not folder or not Path(folder, relative).exists():
        unavailable(f"no {relative} under LEDGER_TEST_PROGRAMS; see tools/install-programs")
    return Path(folder, relative).resolve()


def in_own_mounts(script):
    """Run a shell script that may mount file systems, which nothing else sees."""
    unshare = [program("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        unavailable("this machine does not allow mount namespaces")
    done = subprocess.run([*unshare, "sh", "-ec", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def without_ci():
    """This environment, less what would make a child think that it is a CI job."""
    marks = ("CI", "GITHUB_", "GITEA_", "FORGEJO_", "GITLAB_", "BUILDKITE", "JENKINS_", "TF_BUILD")
    return {name: value for name, value in os.environ.items() if not name.startswith(marks)}
