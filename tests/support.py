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


def in_own_mounts(script):
    """Run a shell script that may mount file systems, which nothing else sees."""
    unshare = [program("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        unavailable("this machine does not allow mount namespaces")
    done = subprocess.run([*unshare, "sh", "-ec", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
