"""The manual's examples run, its links lead somewhere, and it covers the public surface."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ledger
from ledger.cli.main import COMMANDS
from ledger.formats.registry import installed_formats
from ledger.records.trial import FIELDS
from tests.commands import run_installed
from tests.support import ROOT, program, without_ci

PAGES = {path.name: path.read_text("utf-8") for path in sorted((ROOT / "docs").glob("*.md"))}
README = (ROOT / "README.md").read_text("utf-8")


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run_example(command, folder):
    shutil.copytree(ROOT / "fixtures", folder / "fixtures")
    environment = without_ci() | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "GIT_CONFIG_GLOBAL": str(folder.with_name(f"{folder.name}.gitconfig")),
    }
    Path(environment["GIT_CONFIG_GLOBAL"]).write_text(
        "[user]\nname=test\nemail=t@example.invalid\n"
    )
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if blocks(text, "sh")])
def test_shell_examples_run(page, tmp_path):
    run_example([program("bash"), "-exc", "\n".join(blocks(PAGES[page], "sh"))], tmp_path)


def test_the_python_example_runs(tmp_path):
    run_example([sys.executable, "-c", *blocks(PAGES["python.md"], "python")], tmp_path)


def test_the_example_format_plugs_in(tmp_path):
    (tmp_path / "ticks_format.py").write_text(*blocks(PAGES["importing.md"], "python"))
    (metadata := tmp_path / "ticks-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: ticks\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[ledger.formats]\nticks = ticks_format:FORMAT\n")
    installed = os.environ | {"PYTHONPATH": str(tmp_path)}
    ran = run_installed("import", "-", "--format", "json", input="TICKS\n+ a\n- b\n", env=installed)
    assert [(each["format"], each["failed"]) for each in ran.json["files"]] == [("ticks", 1)]


def test_links_lead_somewhere():
    texts = [(ROOT, README), *((ROOT / "docs", text) for text in PAGES.values())]
    links = [folder / to for folder, text in texts for to in re.findall(r"\]\(([^)#:]+)[)#]", text)]
    assert [link for link in links if not link.exists()] == []
    assert [name for name in PAGES if f"(docs/{name})" not in README] == []


def test_every_public_name_is_documented():
    manual = "\n".join(PAGES.values())
    commands = [f"ledger {name}" for group in COMMANDS.values() for name in group]
    quoted = [f"`{name}`" for name in (*FIELDS, *installed_formats())]
    assert [name for name in (*commands, *quoted, *ledger.__all__) if name not in manual] == []
