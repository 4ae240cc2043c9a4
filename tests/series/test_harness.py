import json
from pathlib import Path

import pytest

from tests.series.samples import FILES, JSON, LISTED, identities

MANIFEST = Path("harness-version.json")


def bump(cli, *flags):
    return cli("harness", "bump", "--reason", "a good reason", *LISTED, *flags, *JSON).json


@pytest.fixture
def pinned(cli, checkout):
    checkout.write(FILES | {"harness/old é.py": "1", "harness/still.py": "1"})
    bump(cli)
    checkout.commit({})
    return checkout


def test_check_names_each_file_that_differs(cli, pinned):
    assert "as pinned: 3 files" in cli("harness", "check", *LISTED).out
    pinned.write({"harness/run.py": "2", "harness/old é.py": None, "harness/a b.py": "1"})
    assert cli("harness", "check", *LISTED, *JSON, code=1).json["files"] == [
        {"file": "harness/a b.py", "change": "added"},
        {"file": "harness/old é.py", "change": "removed"},
        {"file": "harness/run.py", "change": "changed"},
    ]


def test_a_bump_starts_new_series_and_is_recorded(cli, book, pinned):
    before = identities(cli, *LISTED)
    pinned.write({"harness/run.py": "2"})
    record = book.get(bump(cli)["id"])
    assert (record["kind"], record["version"], record["reason"]) == ("harness", 2, "a good reason")
    assert record["pins"]["harness/run.py"] == pinned.git("hash-object", "harness/run.py")
    cli("harness", "check", *LISTED)
    pinned.commit({})
    assert set(identities(cli, *LISTED).values()).isdisjoint(before.values())
    assert identities(cli, *LISTED, "--ref", "HEAD~") == before
    why = cli("identity", *LISTED, "--explain", "cart", "HEAD~", "HEAD").out
    assert "from version 1 to 2" in why
    assert "harness/run.py" in why
    assert book.verify().ok


def test_a_non_behavioral_pin_keeps_series_and_is_recorded(cli, book, pinned):
    before = identities(cli, *LISTED)
    pinned.write({"harness/run.py": "2"})
    record = book.get(bump(cli, "--non-behavioral")["id"])
    assert record["version"] == book.get(record["continues"])["version"] == 1
    pins = json.loads(MANIFEST.read_bytes())["files"]
    assert [path for path, pin in pins.items() if "nonBehavioral" in pin] == ["harness/run.py"]
    cli("harness", "check", *LISTED)
    assert identities(cli, *LISTED, "--work-tree") == before


@pytest.mark.parametrize("flags", [(), ("--reason", "fix"), ("--non-behavioral", "--reason", " ")])
def test_without_a_reason_nothing_is_written(cli, book, pinned, flags):
    pinned.commit({"harness/run.py": "2"})
    assert "reason" in cli("harness", "bump", *LISTED, *flags, code=2).err
    assert pinned.git("status", "--porcelain") == ""
    assert len(book.log(kind="harness")) == 1


def test_patterns_pin_a_harness_without_a_registry(cli, checkout):
    checkout.commit({"conftest.py": "1", "test_a.py": "1"})
    assert "--pattern" in cli("harness", "check", code=2).err
    cli("harness", "bump", "--pattern", "conftest.py", "--reason", "pin the fixtures")
    before = identities(cli, "--work-tree")
    checkout.write({"conftest.py": "2"})
    assert "conftest.py" in cli("harness", "check", code=1).out
    assert identities(cli, "--work-tree") == before


def test_pins_of_different_files_merge(cli, pinned):
    pinned.git("branch", "side")
    for branch, path in (("side", "harness/run.py"), ("main", "harness/still.py")):
        pinned.git("switch", branch)
        pinned.write({path: "2"})
        bump(cli, "--non-behavioral")
        pinned.commit({})
    pinned.git("merge", "--message=merge", "side")
    assert cli("harness", "check", *LISTED, *JSON).json["ok"]


def test_a_damaged_manifest_is_named(cli, pinned):
    MANIFEST.write_text('{"files": {"a": {}}}')
    complaint = cli("harness", "check", *LISTED, code=2).err
    assert "harness-version.json: version: is missing" in complaint
    assert "files.a.blob: is missing" in complaint
