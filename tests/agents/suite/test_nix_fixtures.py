"""The seven frozen fixtures, under real Nix and real OpenCode."""

import re
import shlex
import shutil
import subprocess

import pytest
import tomlkit

from ledger.agents.harness.chat import message_text, messages
from ledger.agents.harness.scripted import Turn, call, say
from tests.agents.suite.scripts import VALIDATE, shell
from tests.support import ROOT, in_own_mounts, installed, program

pytestmark = pytest.mark.programs

FIXTURES = ROOT / "fixtures" / "nix-repair"
CASES = sorted((FIXTURES / "cases").iterdir())


def complaints(log):
    """Hashes depend on where the store is, and so does the order of the builds."""
    lines = re.sub("/nix/store/[a-z0-9]{32}-", "", log).splitlines()
    return sorted(line for line in lines if re.search("error|FAILED|make:|ld:", line))


def test_references_pass_while_wrong_fixes_and_doing_nothing_fail(cli):
    program("nix-build")
    rows = cli("run", FIXTURES / "suite.toml", "--check-fixtures", "--format", "json").json
    expected = {"reference": "passed", "(nothing)": "failed", "wrong": "failed"}
    assert len(CASES) == 7
    assert [(row["case_id"], row["solution"], row["outcome"]) for row in rows] == [
        (case.name, *each) for case in CASES for each in expected.items()
    ]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_log_is_what_nix_says_and_the_wrong_fix_is_plausible(case, tmp_path):
    program("nix-build")
    tree = shutil.copytree(case / "tree", tmp_path / "tree")
    if case.name == "infrastructure":
        full = f"mkdir full; mount -t tmpfs -o size=256k none full; export STORE={tmp_path}/full"
        in_own_mounts(f"{full}; cd tree; ! sh check.sh > ../log")
    else:
        subprocess.run("! sh check.sh > ../log", shell=True, cwd=tree, check=True)
    frozen = (tree / "failure.log").read_text()
    assert complaints(frozen) == complaints((tmp_path / "log").read_text()) != []
    assert not re.search("/(tmp|home|root|work)/", frozen)
    shutil.copytree(case / "solutions" / "wrong", tree, dirs_exist_ok=True)
    assert subprocess.run(["sh", "check.sh"], cwd=tree, capture_output=True).returncode == 0


def solving(solutions):
    """A model that tells the case from its log, and then writes the solution of its own name."""

    def script(request):
        turn, results = len(messages(request, "assistant")), messages(request, "tool")
        if turn == 0:
            return shell("cat failure.log")
        log = message_text(results[0]).strip()
        [case] = [c for c in CASES if (c / "tree/failure.log").read_text().strip() == log]
        files = (case / "solutions" / solutions[request["model"]]).iterdir()
        writes = [
            call("write", filePath=path.name, content=path.read_text())
            if path.name == "answer.json"
            else shell(f"printf %s {shlex.quote(path.read_text())} > {path.name}")
            for path in files
        ]
        together = Turn(calls=[each.calls[0] for each in writes])
        return [together, VALIDATE, say("Done.")][turn - 1]

    return script


@pytest.mark.usefixtures("confinement")
def test_opencode_runs_the_fixtures_and_select_decides(cli, serve, tmp_path, trials):
    program("nix-build")
    server = serve(solving({"careful": "reference", "hasty": "wrong"}))
    folder = shutil.copytree(FIXTURES, tmp_path / "nix-repair")
    suite = tomlkit.loads((folder / "suite.toml").read_text()).unwrap() | {
        "isolation": "bubblewrap",
        "harness": {"opencode": str(installed("opencode"))},
        "candidate": [{"model": name, "endpoint": server.url} for name in ("careful", "hasty")],
    }
    (folder / "suite.toml").write_text(tomlkit.dumps(suite))
    cli("run", folder / "suite.toml", "--repetitions", "1")
    outcomes = sorted((each["model"], each["outcome"]) for each in trials())
    assert outcomes == [("careful", "passed")] * 7 + [("hasty", "failed")] * 7
    assert {each["cli_version"] for each in trials()} == {"1.18.10"}
    openings = {
        (message_text(messages(each.request, "user")[0]), str(each.request["tools"]))
        for each in server.exchanges
    }
    assert len(openings) == 1
    decision = cli("select", "--policy", folder / "select.toml", "--format", "json").json
    findings = {each["subject"]: each for each in decision["findings"]}
    assert findings["careful"]["verdict"] == "selected"
    assert findings["hasty"]["reason"].startswith("It hit infrastructure-misclassified in 1 trial.")
    cli("verify")
