"""The manual's examples run, its links lead somewhere, and it covers the public surface."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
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
IDS_AND_TIMES = re.compile(r"\b[0-9a-f]{12}\b|\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d")


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run_example(command, folder):
    shutil.copytree(ROOT / "fixtures", folder / "fixtures")
    environment = without_ci() | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "GIT_CONFIG_GLOBAL": str(folder.with_name(f"{folder.name}.gitconfig")),
        "TMPDIR": str(folder),
    }
    Path(environment["GIT_CONFIG_GLOBAL"]).write_text(
        "[user]\nname=test\nemail=t@example.invalid\n"
    )
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def transcript(text):
    """Each command after a `$` prompt, with the output that is shown below it."""
    steps = re.findall(
        r"^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", "".join(blocks(text, "console")), re.MULTILINE
    )
    return [(command.replace("\n> ", "\n").strip(), shown) for command, shown in steps]


def is_shown(printed, shown):
    """Ids and times may differ, and a line of `…` stands for any lines."""
    printed, shown = (IDS_AND_TIMES.sub("?", text) for text in (printed, shown))
    pieces = re.split(r"^…\n", shown, flags=re.MULTILINE)
    return re.fullmatch(r"(?:.*\n)*".join(map(re.escape, pieces)), printed) is not None


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(reference, folder):
    name, _, anchor = reference.partition("#")
    page = folder / name
    return page.exists() and (not anchor or anchor in anchors(page))


@pytest.mark.slow
@pytest.mark.parametrize("text", [README, PAGES["tutorial.md"]], ids=["README", "tutorial"])
def test_transcripts_show_what_their_commands_print(text, tmp_path):
    steps = transcript(text)
    # After each command, print its exit status between NULs, and leave that status in `$?`.
    mark = "\nstatus=$?; printf '\\0%d\\0' $status; (exit $status)\n"
    script = "exec 2>&1\n" + "".join(command + mark for command, _ in steps) + "exit 0"
    *fields, _ = run_example([program("bash"), "-c", script], tmp_path).split("\0")
    following = [command for command, _ in steps[1:]] + [None]
    for (command, shown), printed, status, then in zip(
        steps, fields[::2], fields[1::2], following, strict=True
    ):
        assert is_shown(printed, shown), f"$ {command}\n{printed}"
        assert status == "0" or then == "echo $?", f"{command} exits with {status}"


@pytest.mark.slow
@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if blocks(text, "sh")])
def test_shell_examples_run(page, tmp_path):
    run_example([program("bash"), "-exc", "\n".join(blocks(PAGES[page], "sh"))], tmp_path)


@pytest.mark.slow
def test_the_python_example_runs(tmp_path):
    run_example([sys.executable, "-c", *blocks(PAGES["python.md"], "python")], tmp_path)


@pytest.mark.slow
def test_the_notebook_examples_run(tmp_path):
    pytest.importorskip("gepa")
    program = "\n".join(blocks(PAGES["notebooks.md"], "python"))
    run_example([sys.executable, "-c", program], tmp_path)


def test_the_example_format_plugs_in(tmp_path):
    (tmp_path / "ticks_format.py").write_text(*blocks(PAGES["importing.md"], "python"))
    (metadata := tmp_path / "ticks-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: ticks\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[ledger.formats]\nticks = ticks_format:FORMAT\n")
    installed = os.environ | {"PYTHONPATH": str(tmp_path)}
    ran = run_installed("import", "-", "--format", "json", input="TICKS\n+ a\n- b\n", env=installed)
    assert [(each["format"], each["failed"]) for each in ran.json["files"]] == [("ticks", 1)]


def test_links_lead_to_a_file_and_a_heading():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("fixtures/*/README.md")]
    broken = [
        (page.name, link)
        for page in pages
        for link in re.findall(r"\]\(([^):]+)\)", page.read_text("utf-8"))
        if not resolves(page.name + link if link.startswith("#") else link, page.parent)
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert [name for name in PAGES if f"(docs/{name})" not in README] == []


def test_pages_that_the_code_names_exist():
    sources = [
        *ROOT.glob("ledger/**/*.py"),
        *ROOT.glob("ledger/**/*.sql"),
        *ROOT.glob("tools/*.py"),
    ]
    sources += [
        ROOT / "action.yml",
        ROOT / "pyproject.toml",
        ROOT / "tests/independent_verifier.py",
    ]
    broken = [
        (source, reference)
        for source in sources
        for reference in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", source.read_text("utf-8"))
        if not resolves(reference, ROOT)
    ]
    assert broken == []


def test_files_that_the_manual_names_exist():
    named = re.findall(r"`((?:ledger|tests|tools|fixtures)/[\w./-]+)`", "\n".join(PAGES.values()))
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_glossary_defines_a_term_once():
    cells = re.findall(r"^\| \[?([^]|]+?)(?:\]\S+)? \|", PAGES["glossary.md"], re.MULTILINE)
    terms = Counter(term for cell in cells if cell != "term" for term in cell.split(", "))
    assert "trial" in terms
    assert [term for term, count in terms.items() if count > 1] == []


def test_every_public_name_is_documented():
    manual = "\n".join(PAGES.values())
    commands = [f"ledger {name}" for group in COMMANDS.values() for name in group]
    quoted = [f"`{name}`" for name in (*FIELDS, *(each.name for each in installed_formats()))]
    assert [name for name in (*commands, *quoted, *ledger.__all__) if name not in manual] == []
