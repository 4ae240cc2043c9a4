"""Run `ledger` and git as a user would."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from ledger.cli.main import main
from tests.support import program

LEDGER = str(Path(sys.executable).with_name("ledger"))


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def _checked(ran, code):
    assert "Traceback" not in ran.err, ran.err
    assert code is None or ran.code == code, ran
    return ran


def run_in_process(*words, code=0, stdin=b""):
    """The real entry point, without the cost of a process. `code=None` accepts any exit."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        mock.patch.object(sys, "argv", ["ledger", *map(str, words)]),
        mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin), "utf-8")),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            status = stop.code or 0
    return _checked(Ran(status, *(each.buffer.getvalue().decode() for each in (out, err))), code)


def run_installed(*words, code=0, **settings):
    """The installed command, in a process of its own."""
    done = subprocess.run([LEDGER, *map(str, words)], capture_output=True, text=True, **settings)
    return _checked(Ran(done.returncode, done.stdout, done.stderr), code)


def git(repository, *words, check=True, **environment):
    """Run git with no user's or system's configuration, and return its output."""
    identity = {
        f"GIT_{role}_{what}": value
        for role in ("AUTHOR", "COMMITTER")
        for what, value in (("NAME", "test"), ("EMAIL", "test@example.invalid"))
    }
    isolated = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(
        [program("git"), "-C", repository, *map(str, words)],
        capture_output=True,
        text=True,
        env=os.environ | identity | isolated | environment,
    )
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done.stdout.strip()
