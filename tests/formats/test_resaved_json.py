"""Reports that went through another tool, such as `jq -S` or PowerShell, and ones that broke."""

import json
import re

import pytest

from ledger.errors import InputError
from tests.formats.opening import trials_in, values

MOCHA_TEST = {"title": "a", "currentRetry": 0, "duration": 750}
# The lines of a report in which one test passed, and the place of its duration.
REPORTS = {
    "jest": (
        [
            {
                "numTotalTestSuites": 1,
                "testResults": [
                    {"assertionResults": [{"title": "a", "status": "passed", "duration": 750}]}
                ],
            }
        ],
        "testResults[0].assertionResults[0]",
    ),
    "ctrf": (
        [{"results": {"tool": {}, "tests": [{"status": "passed", "retries": 0, "duration": 750}]}}],
        "tests[0]",
    ),
    "playwright": (
        [
            {
                "config": {},
                "stats": {"unexpected": 0},
                "suites": [
                    {
                        "title": "a.js",
                        "specs": [
                            {"tests": [{"results": [{"status": "passed", "duration": 750}]}]}
                        ],
                    }
                ],
            }
        ],
        "a.js",
    ),
    "mocha": (
        [{"stats": {"failures": 0}, "tests": [MOCHA_TEST], "passes": [MOCHA_TEST], "failures": []}],
        "tests[0]",
    ),
    "rspec": (
        [
            {
                "examples": [{"status": "passed", "run_time": 0.750}],
                "summary": {
                    "example_count": 1,
                    "failure_count": 0,
                    "errors_outside_of_examples_count": 0,
                },
            }
        ],
        "examples[0]",
    ),
    "pytest": (
        [{"$report_type": "TestReport", "when": "call", "outcome": "passed", "duration": 0.750}],
        "line 1",
    ),
    "go": (
        [
            {"Action": "pass", "Package": "p", "Test": "TestA", "Elapsed": 0.750},
            {"Action": "pass", "Package": "p"},
        ],
        "line 1",
    ),
    "dart": (
        [
            {"protocolVersion": "0.1.1", "type": "start"},
            {"type": "testStart", "test": {"id": 1, "name": "a", "line": 3}, "time": 0},
            {"type": "testDone", "testID": 1, "result": "success", "time": 750},
            {"type": "done", "success": True},
        ],
        "line 3",
    ),
    "bazel": (
        [
            {"id": {"started": {}}, "children": [], "started": {"command": "test"}},
            {
                "id": {"testResult": {"label": "//a", "run": 1, "shard": 1, "attempt": 1}},
                "testResult": {"status": "PASSED", "testAttemptDurationMillis": 750},
            },
            {"id": {"buildFinished": {}}, "finished": {"overallSuccess": True}},
        ],
        "line 2",
    ),
}


def text_of(lines, **options):
    return "".join(json.dumps(line, **options) + "\n" for line in lines)


@pytest.mark.parametrize("runner", REPORTS)
def test_sorted_keys_and_numbers_in_quotes_change_nothing(tmp_path, runner):
    lines, _ = REPORTS[runner]
    quoted = json.loads(json.dumps(lines), parse_int=str, parse_float=str)
    for text in (text_of(lines), text_of(lines, sort_keys=True), text_of(quoted)):
        assert values(trials_in(tmp_path, text), "outcome", "duration_s") == [("passed", 0.75)]


@pytest.mark.parametrize("runner", REPORTS)
def test_a_senseless_number_is_located(tmp_path, runner):
    lines, place = REPORTS[runner]
    with pytest.raises(InputError, match=f"results: {re.escape(place)}: .*'n/a'"):
        trials_in(tmp_path, re.sub(r"750|0\.75", '"n/a"', text_of(lines)))
