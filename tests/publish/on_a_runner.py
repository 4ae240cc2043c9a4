"""The manual's first recipe, word for word, on act and against Gitea.

act reaches for the network by itself, so `test_action.py` runs this file where there is none.
"""

import base64
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests import recipes
from tests.commands import git
from tests.publish.test_gitea import api  # noqa: F401 (a fixture)
from tests.support import ROOT, installed, without_ci

SETUP_PYTHON = f"""\
name: Stands in for actions/setup-python
description: Gives this Python.
outputs:
  python-path:
    description: Its path.
    value: {Path(sys.executable).resolve()}
runs:
  using: composite
  steps:
    - run: "true"
      shell: bash
"""


class Runner:
    def __init__(self, folder, url, project):
        self.folder, self.url, self.project = folder, url, project
        (folder / "python").mkdir()
        (folder / "python" / "action.yml").write_text(SETUP_PYTHON)
        for name in ("ledger", "action"):
            unwanted = shutil.ignore_patterns("__pycache__")
            shutil.copytree(ROOT / name, folder / "ledger" / name, ignore=unwanted)
        for file in filter(Path.is_file, ROOT.glob("[!.]*")):
            shutil.copy(file, folder / "ledger")

    def run(self, workflow, event, payload, token, **variables):
        (self.folder / "workflow.yml").write_text(workflow)
        payload |= {"repository": {"default_branch": "main"}}
        (self.folder / "event.json").write_text(json.dumps(payload))
        variables |= {
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_API_URL": f"{self.url}/api/v1",
            "GITHUB_REPOSITORY": "maintainer/shop",
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": installed("wheels"),
        }
        command = [
            *(installed("act/bin/act"), event, "--platform", "ubuntu-latest=-self-hosted"),
            *("--no-cache-server", "--container-daemon-socket", "-"),
            *("--workflows", self.folder / "workflow.yml"),
            *("--eventpath", self.folder / "event.json", "--secret", f"GITHUB_TOKEN={token}"),
            f"--local-repository=OWNER/evidence-ledger@COMMIT={self.folder / 'ledger'}",
            f"--local-repository=actions/setup-python@v6={self.folder / 'python'}",
            *(f"--env={name}={value}" for name, value in variables.items()),
        ]
        environ = without_ci() | {
            "ACT_DISABLE_VERSION_CHECK": "1",
            "HOME": str(self.folder),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }
        done = subprocess.run(
            command, cwd=self.project, env=environ, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        return done.returncode, done.stdout.decode()


def test_main_keeps_its_history_and_a_break_is_blocked(gitea, api, tmp_path):  # noqa: F811
    def sign_in(name, *scopes):
        """As actions/checkout leaves a token for later steps."""
        token = api("/users/maintainer/tokens", name=name, scopes=scopes)["sha1"]
        basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        git(project, "config", f"http.{gitea}/.extraheader", f"AUTHORIZATION: basic {basic}")
        return token

    project = recipes.write_project(tmp_path / "project")
    origin = api("/user/repos", name="shop", private=True)["clone_url"]
    git(project, "remote", "add", "origin", origin)
    runner, token = Runner(tmp_path, gitea, project), sign_in("main", "write:repository")
    git(project, "push", "origin", "main", "fix")
    code, log = runner.run(
        recipes.GITHUB, "push", {"ref": "refs/heads/main"}, token, GITHUB_RUN_ID=1
    )
    assert code == 0, log
    refs = git(project, "ls-remote", "origin", "refs/ledger/*")
    assert refs, log

    pull = api("/repos/maintainer/shop/pulls", title="Fix", head="fix", base="main")
    token = sign_in("pull", "read:repository", "write:issue", "read:user")
    git(project, "checkout", "fix")
    payload = {"number": pull["number"], "pull_request": pull}
    code, log = runner.run(recipes.PULL_REQUEST, "pull_request", payload, token, GITHUB_RUN_ID=2)
    assert code == 1, log
    assert "verdict=fail" in log
    assert "no history was fetched" not in log
    (comment,) = api(f"/repos/maintainer/shop/issues/{pull['number']}/comments")
    assert "Ledger gate: fail" in comment["body"]
    assert "test_unit" in comment["body"]
    assert git(project, "ls-remote", "origin", "refs/ledger/*") == refs
