"""A folder gives each result once, and its stray files are not taken for results."""

import pytest

from tests.formats.opening import trials_at, write
from tests.formats.test_testng import call, report

JUNIT = '<testsuite name="all"><testcase classname="Cart" name="pay"/></testsuite>'


@pytest.mark.parametrize(
    ("junit", "words", "formats"),
    [
        ("TEST-all.xml", ["reports"], ["junit"]),
        ("junitreports/TEST-Cart.xml", ["reports"], ["junit"]),
        ("TEST-all.xml", ["reports", "--from", "testng"], ["testng"]),
        ("TEST-all.xml", ["reports/testng-*.xml"], ["testng"]),
        ("other/TEST-all.xml", ["reports"], ["junit", "testng"]),
    ],
)
def test_testng_gives_way_to_its_junit(tmp_path, cli, junit, words, formats):
    write(tmp_path / "reports" / junit, JUNIT)
    write(tmp_path / "reports/testng-results.xml", report(call("pay", "PASS")))
    files = cli("import", *words, "--dry-run", "--format", "json").json["files"]
    assert [file["format"] for file in files] == formats


def test_stray_files_are_passed_over(tmp_path):
    strays = {
        "explored.xml": '<test-run id="0"><test-case name="a" runstate="Runnable"/></test-run>',
        "testng.xml": '<suite name="all"><test name="web"/></suite>',
        "schema.json": '{"examples": [{"status": "ok"}], "summary": "a schema"}',
        "mochawesome.json": '{"stats": {"passes": 1}, "results": []}',
        "build.json": '{"id":{"started":{}},"started":{"command":"build"}}\n{"id":{}}\n',
        "notes.md": 'Dart:\n```\n{"protocolVersion":"0.1.1","type":"start"}\n```\n',
        "config.json": '{"trial_name": "sort__1", "task": {}}',
        "terser.json": '{"compress": {"passes": 2,}}',
        "mine.jsonl": '{"trial_name":"a","task_id":"a","is_resolved":true,"failure_mode":0}\n' * 2,
        "cut.xlsx": b"PK\x03\x04" + bytes(40),
        "cut.parquet": b"PAR1\x15" + bytes(40),
    }
    for name, content in strays.items():
        write(tmp_path / "in" / name, content)
    assert trials_at(tmp_path, tmp_path / "in") == []
