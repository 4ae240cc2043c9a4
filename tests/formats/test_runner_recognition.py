"""A cut report is refused, and a file that only resembles a report is left alone."""

import json

import pytest

from ledger.errors import InputError
from ledger.formats.registry import format_named
from tests.formats.reading import source_of
from tests.formats.runner_samples import json_lines, read_text

TEST = {"fullName": "x", "name": "x", "status": "passed"}
REPORTS = {
    "tap": "TAP version 13\nok 1 - first\nok 2 - second\nok 3 - third\nok 4 - fourth\n1..4",
    "go-test-json": json_lines(
        {"Action": "start", "Package": "p"},
        {"Action": "run", "Package": "p", "Test": "TestX"},
        {"Action": "pass", "Package": "p", "Test": "TestX"},
        {"Action": "pass", "Package": "p"},
    ),
    "jest-json": json.dumps(
        {"numTotalTestSuites": 1, "testResults": [{"name": "a", "assertionResults": [TEST]}]}
    ),
    "playwright-json": json.dumps(
        {
            "config": {"forbidOnly": False},
            "suites": [{"title": "a", "specs": [{"title": "x", "tests": [{"results": [TEST]}]}]}],
        },
        indent=1,
    ),
    "ctrf": json.dumps({"results": {"tool": {"name": "any"}, "tests": [TEST]}}),
    "pytest-reportlog": json_lines(
        {"pytest_version": "9.0", "$report_type": "SessionStart"},
        {"$report_type": "TestReport", "nodeid": "a::x", "when": "call", "outcome": "passed"},
        {"$report_type": "SessionFinish"},
    ),
}


@pytest.mark.parametrize("format", REPORTS)
def test_every_cut_is_recognised_and_located(tmp_path, format):
    whole = REPORTS[format].rstrip()
    assert read_text(tmp_path, format, whole)
    for length in range(40, len(whole)):
        with pytest.raises(InputError, match=r"^report: line \d+: "):
            read_text(tmp_path, format, whole[:length])


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "shop", "config": {"port": 1}, "jest": {"suites": []}}',
        '{\n// comment\n"compilerOptions": {"rootDir": "."}}',
        '{"/ci/a.js": {"statementMap": {}, "s": {}}}',
        '{"results": {"summary": "fine"}}',
        '{"Action": "s3:GetObject", "Time": "now"}',
        '{"note": {"numTotalTestSuites": 1}}\n{"note": {"Action": "run", "Test": "x"}}\n',
        "ok  \texample.test/shop\t0.1s\nok  \texample.test/cart\t0.1s\n",
        "ok\n",
        "ok 200 GET /\nok 200 GET /cart\n",
        "# Notes\n\n```\nTAP version 14\nok 1\n1..1\n```\n",
        'REPORT = """\nTAP version 14\nok 1\n1..1\n"""\n',
        "range\n1..5\n",
    ],
)
def test_other_files_are_not_claimed(tmp_path, text):
    path = tmp_path / "other"
    path.write_text(text)
    assert [name for name in REPORTS if format_named(name).recognise(source_of(path))] == []
