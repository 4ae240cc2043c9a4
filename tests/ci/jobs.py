"""Jobs on fresh machines, around a runner that is a shell script."""

import json
import os
from pathlib import Path
from xml.sax.saxutils import quoteattr

from ledger import Ledger
from tests.commands import run_in_process
from tests.support import without_ci

# Round N reports N.xml, prints N.out and exits with N.code. Without them it does as round 1.
RUNNER = """
n=$LEDGER_ROUND; test -e $n.code || n=1
echo "$LEDGER_ROUND${*:+ $*}" >> calls
test -e $n.xml && cp $n.xml "${REPORT:-junit.xml}"
cat $n.out; exit $(cat $n.code)
"""
SOUND = dict.fromkeys("abc", True)
PARTIAL = ("--rerun", "sh runner.sh {ids}")


def report(cases):
    failure = '<failure message="it broke"/>'
    rows = (
        f"<testcase name={quoteattr(name)}>{'' if passes else failure}</testcase>"
        for name, passes in cases.items()
    )
    return f"<testsuite>{''.join(rows)}</testsuite>"


def script(*rounds):
    """Each round is its cases, or `(cases, exit status, output)`. `None` writes no report."""
    Path("runner.sh").write_text(RUNNER)
    for number, each in enumerate(rounds, 1):
        cases, code, said = each if isinstance(each, tuple) else (each, not all(each.values()), "")
        if cases is not None:
            text = cases if isinstance(cases, str) else report(cases)
            Path(f"{number}.xml").write_text(text)
        Path(f"{number}.code").write_text(str(int(code)))
        Path(f"{number}.out").write_text(said)


def ci(*options, code=0, results="junit.xml"):
    return run_in_process("ci", "--results", results, *options, "--", "sh", "runner.sh", code=code)


def calls():
    return Path("calls").read_text().splitlines()


def rows(query, store="store"):
    with Ledger.open(store) as book:
        return book.sql(query).fetchall()


def decisions(store="store"):
    with Ledger.open(store) as book:
        return [row["verdict"] for row in book.decisions()]


class Team:
    """Its remote is a folder, which the first push makes."""

    def __init__(self, home, monkeypatch):
        self.home, self.remote, self._patch = home, home / "remote", monkeypatch
        self._machines = 0
        for name in os.environ.keys() - without_ci().keys():
            monkeypatch.delenv(name)

    def machine(self, run, ref="refs/heads/main", attempt=1, event=None, **variables):
        """Go to an empty folder, under the variables of a job on GitHub."""
        self._machines += 1
        (folder := self.home / f"machine-{self._machines}").mkdir()
        self._patch.chdir(folder)
        self.summary = self.home / f"summary-{self._machines}"
        (self.home / "event.json").write_text(json.dumps(event or {}))
        github = {
            "ACTIONS": "true",
            "JOB": "test",
            "REF": ref,
            "BASE_REF": "main" if "/pull/" in ref else "",
            "EVENT_NAME": "pull_request" if "/pull/" in ref else "push",
            "EVENT_PATH": self.home / "event.json",
            "RUN_ID": run,
            "RUN_ATTEMPT": attempt,
            "SHA": f"{run:040x}",
            "STEP_SUMMARY": self.summary,
        }
        for name, value in (github | variables).items():
            self._patch.setenv(f"GITHUB_{name}", str(value))

    def job(self, run, *rounds, code=0, options=(), **machine):
        self.machine(run, **machine)
        script(*rounds)
        return ci("--remote", self.remote, *options, code=code)
