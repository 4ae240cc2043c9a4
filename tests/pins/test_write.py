"""`pins --write` writes what `pins` and coreutils read."""

import subprocess

import pytest

from tests.git.repos import ODD_NAMES
from tests.pins.samples import RESULT, sha
from tests.support import program

NAMES = [
    "plain.json",
    "Makefile",
    "a|b.txt",
    "<script>.txt",
    "=cmd()",
    "old`s base.txt",
    *ODD_NAMES,
]
FORMS = {
    "SUMS": ("--as", "checksums"),
    "CHECKSUMS": ("--as", "bsd"),
    "table.md": ("--as", "markdown"),
    "list.md": ("--as", "sri"),
    "pins.yaml": ("--as", "yaml"),
    "pins.json": ("--format", "json"),
}


def round_trip(repo, cli, document, names, *flags):
    repo.commit({name: f"{name} at first" for name in names})
    written = cli("pins", "--write", *FORMS[document], *flags, "--", *names).out
    repo.write({f"docs/{document}": written})
    for status, code in (("ok", 0), ("mismatch", 1)):
        listed = cli("pins", "docs", "--format", "json", code=code).json
        assert [(row["status"], row["target"]) for row in listed] == [(status, n) for n in names]
        repo.write({name: f"{name} later" for name in names})


@pytest.mark.parametrize("document", FORMS)
def test_each_form_is_read_back_whatever_the_names(repo, cli, document):
    # Markdown has no way to write a line feed in a name.
    names = [name for name in NAMES if "\n" not in name or not document.endswith(".md")]
    # In prose, a name with a backtick is found by its content alone.
    round_trip(repo, cli, document, [n for n in names if "`" not in n or document != "list.md"])


@pytest.mark.parametrize("document", ["SUMS", "table.md", "pins.json"])
@pytest.mark.parametrize("algorithm", ["sha384", "sha512", "blake3", "git"])
def test_each_algorithm_is_read_back(repo, cli, document, algorithm):
    round_trip(repo, cli, document, ["out/a.json"], "--algorithm", algorithm)


@pytest.mark.parametrize(("form", "flags"), [("checksums", []), ("bsd", ["--tag"])])
def test_checksum_lines_are_those_of_coreutils(repo, cli, form, flags):
    repo.write({name: name for name in NAMES})
    theirs = subprocess.check_output([program("sha256sum"), *flags, "--", *NAMES])
    assert cli("pins", "--write", "--as", form, "--", *NAMES).out == theirs.decode()


def test_paths_are_from_the_root_and_a_ref_gives_the_bytes(repo, cli, monkeypatch):
    repo.write({"runs/a/result.json": "edited"})
    monkeypatch.chdir("runs")
    assert cli("pins", "--write", "a").out == f"{sha('edited')}  runs/a/result.json\n"
    assert cli("pins", "--write", "a", "--ref", "HEAD").out.startswith(sha(RESULT))
