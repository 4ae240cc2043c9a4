"""Small projects, run by a real pytest in a process of its own."""

import signal
import subprocess
import sys
from textwrap import dedent

from ledger import Ledger
from tests.commands import Ran
from tests.processes import WITHOUT_OTHER_PLUGINS, outside_ci, run_pytest

ORDER = "case_id, part, repetition, retry"


class Project:
    def __init__(self, folder, **modules):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self.write("pytest.ini", "[pytest]\n")
        for name, code in modules.items():
            self.write(f"{name}.py", "import pytest\n" + dedent(code))

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def start(self, *words, **environment):
        """In a new interpreter, which has imported nothing."""
        return subprocess.Popen(
            [sys.executable, "-m", "pytest", *WITHOUT_OTHER_PLUGINS, *map(str, words)],
            cwd=self.folder,
            env=outside_ci() | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def run(self, *words, code=0, **environment):
        done = run_pytest(*words, cwd=self.folder, **environment)
        out, err = done.stdout, done.stderr
        assert done.returncode == code, out + err
        assert "INTERNALERROR" not in out + err, out + err
        return Ran(code, out, err)

    def rows(self, columns, store="store"):
        with Ledger.open(self.folder / store) as book:
            return book.sql(f"SELECT {columns} FROM trials ORDER BY {ORDER}").fetchall()

    def cases(self, columns):
        """The rows of each test, by its bare name."""
        cases = {}
        for case_id, *row in self.rows(f"case_id, {columns}"):
            name = case_id.rpartition("::")[2]
            cases.setdefault(name, []).append(tuple(row) if row[1:] else row[0])
        return cases
