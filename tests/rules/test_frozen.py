"""A released rule version never changes, or `verify` would call users' decisions false.

`frozen/NAME-vN/` is a synthetic store, written by the commit that released that version, and
`NAME-vN-PART/` is one of several. Never write one again: give a rule that must change its next
version.
"""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ledger import Ledger
from ledger.rules.registry import RULES, find_rule, verdicts_of
from tests.support import ROOT

FROZEN = Path(__file__).with_name("frozen")
REACH = ROOT / "tools/frozen/reach.py"
QUICK = ("gate-v1", "gate-v2-rates", "select-v2", "certify-v2", "conform-v1")
VERSIONS = [(name, each) for name, newest in RULES.items() for each in range(1, newest + 1)]


def open_copy(source, target):
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(".cache"))
    return Ledger.open(target)


@pytest.mark.filterwarnings("ignore:.*absent")
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(each.name, marks=[] if each.name in QUICK else [pytest.mark.slow])
        for each in sorted(FROZEN.iterdir())
    ],
)
def test_released_decisions_replay(name, store):
    with open_copy(FROZEN / name, store) as book:
        verified = book.verify()
    assert verified.problems == []
    assert verified.decisions > 0


@pytest.mark.parametrize(("name", "version"), VERSIONS)
def test_each_version_has_stores_with_just_the_verdicts_that_it_declares(name, version, store):
    rule, declared = find_rule(name, version), verdicts_of(name, version)
    assert (rule.name, rule.version) == (name, version)
    records = []
    for source in [*FROZEN.glob(f"{name}-v{version}"), *FROZEN.glob(f"{name}-v{version}-*")]:
        with open_copy(source, store / source.name) as book:
            records += [row["record"] for row in book.log(kind="decision", limit=0)]
    own = [each for each in records if (each["rule"], each["rule_version"]) == (name, version)]
    assert {each["verdict"] for each in own} == set(declared.of_decisions)
    findings = [finding for each in own for finding in each.get("findings", ())]
    assert {each["verdict"] for each in findings} == set(declared.of_findings)


@pytest.mark.slow
def test_replay_alone_reaches_every_branch_and_sentence():
    done = subprocess.run([sys.executable, REACH], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_gaps_in_what_replay_reaches_are_named_unless_they_are_refusals(tmp_path):
    rule = tmp_path / "rule.py"
    rule.write_text(
        "def judge(cases):\n"
        "    if cases < 0:\n"
        "        raise ValueError('a count below zero')\n"
        "    if cases:\n"
        "        return f'Nothing in {cases} holds it up.'\n"
        "    return 'none'\n"
    )
    measured = {"missing_lines": [3, 6], "missing_branches": [[2, 3], [4, 6]]}
    gaps = runpy.run_path(str(REACH))["gaps"](rule, measured, "Nothing in 3 blocks the run.")
    assert sorted(gaps) == [
        (4, "no replay goes from here to line 6"),
        (5, "no stored decision says ' holds it up.'"),
        (6, "no replay runs this line"),
    ]


def test_every_version_folder_is_in_the_registry():
    folders = {(each.parent.name, each.name) for each in ROOT.glob("ledger/rules/*/v[0-9]*/")}
    assert folders == {(name, f"v{version}") for name, version in VERSIONS}


def test_the_verdicts_of_a_later_release_are_read_with_caution():
    later = verdicts_of("gate", RULES["gate"] + 1)
    assert (later.exit_code("fail"), later.tone("fail")) == (1, "bad")
    assert (later.exit_code("novel"), later.tone("novel")) == (3, "plain")
    unknown = verdicts_of("novel", 1)
    assert not unknown.is_yes("pass")
    assert unknown.finding_tone("failed") == "plain"


def test_the_projects_own_store_verifies_and_replays(store):
    with open_copy(ROOT / "store", store) as book:
        assert book.verify().problems == []
        assert "conform" in {row["rule"] for row in book.decisions(limit=0)}
