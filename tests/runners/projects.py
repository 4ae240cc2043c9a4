"""Write a tiny project, and run a real runner from `tools/install-programs` on it."""

import os
import subprocess
from textwrap import dedent

from tests.support import installed


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(dedent(text), encoding="utf-8")
    return root


def node_project(root, files):
    write(root, {"package.json": "{}", **files})
    (root / "node_modules").symlink_to(installed("node/node_modules"))
    return root


def run(root, *command, **environment):
    """Run a command whose tests may fail, and give the file that holds its standard output."""
    done = subprocess.run(
        command, cwd=root, env=os.environ | environment, capture_output=True, timeout=300
    )
    print(done.stdout.decode(), done.stderr.decode())  # pytest shows this if the test fails
    (root / "stdout").write_bytes(done.stdout)
    return root / "stdout"
