"""Stamps on a trial-outcomes file, and on trials that are made here."""

import json
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from tests.pytest_plugin.projects import Project
from tests.series.samples import FILES, JSON, LISTED, identities, outcome_line

OUTCOMES = Path("outcomes.jsonl")
TESTS = {"app.py": "", "tests/test_a.py": "def test_x(): pass\n"}
REPORT = '<testsuite><testcase classname="tests.test_a" name="test_x"/></testsuite>'
STAMPS = "SELECT series_identity, series_fingerprint FROM trials ORDER BY received_at"


def test_stamp_changes_nothing_but_its_own_fields(cli, checkout):
    checkout.commit(FILES)
    unknown = ', "mine": {"series_identity": 1.50, "big": 12345678901234567890123, "s": "\\u00e9"}'
    line = outcome_line("cart", series_identity="old")[:-1] + unknown + "}"
    OUTCOMES.write_text(f"{line}\n\n{outcome_line('login')}\n")
    OUTCOMES.chmod(0o640)
    assert cli("stamp", OUTCOMES, *LISTED, *JSON).json == {"stamped": 2}
    stamped = OUTCOMES.read_text()
    assert stamped.startswith(line[:-1].replace("old", identities(cli, *LISTED)["cart"]))
    assert OUTCOMES.stat().st_mode & 0o777 == 0o640
    cli("stamp", OUTCOMES, *LISTED)
    assert OUTCOMES.read_text() == stamped


@pytest.mark.parametrize("bad", ['{"case": ', "[]", outcome_line("cart", outcome="fine")])
def test_one_bad_line_leaves_the_file_as_it_was(cli, checkout, bad):
    text = f"{outcome_line('cart')}\n{bad}\n{outcome_line('login')}\n"
    checkout.commit(FILES | {OUTCOMES.name: text})
    assert "outcomes.jsonl: line 2" in cli("stamp", OUTCOMES, *LISTED, code=2).err
    assert checkout.git("status", "--porcelain") == ""


def test_a_failed_write_leaves_the_file_as_it_was(cli, checkout):
    checkout.commit(FILES | {OUTCOMES.name: outcome_line("cart")})
    with mock.patch.object(os, "fsync", side_effect=OSError(28, "No space left on device")):
        assert "No space left" in cli("stamp", OUTCOMES, *LISTED, code=2).err
    assert checkout.git("status", "--porcelain") == ""


def test_stamped_edits_never_join_the_clean_commit(cli, book, checkout):
    head = checkout.commit(FILES)
    clean = identities(cli, *LISTED)
    checkout.write({"evals/cart.txt": "edited"})
    OUTCOMES.write_text("\n".join(outcome_line(case, sha=head) for case in clean))
    assert "uncommitted changes: 'cart'" in cli("stamp", OUTCOMES, *LISTED).err
    cli("import", OUTCOMES)
    assert book.rekey(registry="cases.toml")["keyed"] == 1
    rows = book.rates(scheme="owned")
    assert [row["case_id"] for row in rows if row["series_identity"] in clean.values()] == ["login"]
    cli("stamp", OUTCOMES, *LISTED, "--ref", head)
    assert not any(json.loads(line).get("uncommitted") for line in OUTCOMES.read_text().split("\n"))


@pytest.mark.slow
def test_the_plugin_import_and_exec_agree(cli, book, checkout, store):
    project = Project(checkout.root)
    checkout.commit(TESTS)
    project.run("--ledger", LEDGER_STORE=str(store))
    checkout.write({"report.xml": REPORT})
    cli("import", "--here", "report.xml")
    cli("exec", "--here", "--case", "tests/test_a.py::whole", "--", "true")
    (row,) = book.identity()
    assert book.sql(STAMPS).fetchall() == [(row["series_identity"], row["series_fingerprint"])] * 3


@pytest.mark.parametrize(
    ("scheme", "edited", "resets"),
    [
        ("owned", "tests/test_a.py", True),
        ("owned", "app.py", False),
        ("inputs", "untracked.py", True),
    ],
)
def test_uncommitted_changes_are_marked_and_never_rekeyed(
    cli, book, checkout, scheme, edited, resets
):
    checkout.commit(TESTS)
    book.rekey(scheme=scheme, adopt=True)
    checkout.write({"report.xml": REPORT})
    cli("import", "--here", "report.xml", "--run-id", "clean")
    checkout.write({edited: "# edited"})
    cli("import", "--here", "report.xml", "--run-id", "edited")
    clean, dirty = book.sql(STAMPS).fetchall()
    assert clean[0] == identities(cli, "--scheme", scheme, "--ref", "HEAD")["tests/test_a.py"]
    assert (clean[0] != dirty[0]) is resets
    assert [stamp[1].endswith("-dirty") for stamp in (clean, dirty)] == [False, True]
    assert book.rekey(scheme="commit")["unkeyed"] == 1


def test_a_committed_store_and_litter_are_not_inputs(cli, checkout, monkeypatch):
    monkeypatch.delenv("LEDGER_STORE")
    checkout.commit(TESTS)
    before = cli("identity", *JSON).json
    cli("init")
    cli("append", "--case", "a", "--outcome", "passed")
    checkout.commit({})
    checkout.write(dict.fromkeys(["tests/__pycache__/a.pyc", ".coverage", "run.log"], ""))
    assert cli("identity", "--work-tree", *JSON).json == before


def test_an_adopted_registry_stamps_and_warns(cli, book, checkout):
    checkout.commit(FILES)
    book.rekey(registry="cases.toml", adopt=True)
    checkout.commit({"prompts/system.md": None})
    assert "no file: 'prompts/**'" in cli("exec", "--here", "--case", "cart", "--", "true").err
    assert book.sql(STAMPS).fetchall()[0][0] == identities(cli, *LISTED)["cart"]
    assert "'odd' owns no file" in cli("exec", "--here", "--case", "odd", "--", "true").err


def test_stamping_under_a_shipped_scheme_does_without_cattrs(checkout):
    checkout.commit(TESTS)
    code = (
        "import sys; from ledger.series.project import Project;"
        "from ledger.series.stamping import Stamper; project = Project.at(sys.argv[1], None);"
        "Stamper(project, project.scheme()).fields('tests/test_a.py::test_x'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code, checkout.root], text=True).split()
    assert "git" in loaded
    assert "cattrs" not in loaded
