"""What would turn a red run green, or a green one red, in each test runner's format."""

import json

import pytest

from tests.formats.opening import trials_in, values

PASS = '<testcase classname="c" name="a"/>'
TRX_PASS = '<UnitTestResult testName="a" outcome="Passed"/>'
TRX_FAIL = '<UnitTestResult testName="a" outcome="Failed"/>'
RUN_FAILED = ("(run)", "failed", "error")


def read(tmp_path, content):
    text = content if isinstance(content, str) else json.dumps(content)
    return values(trials_in(tmp_path, text), "case_id", "outcome", "failure_class")


def trx(results, verdict, error=""):
    info = f'<RunInfos><RunInfo outcome="Error"><Text>{error}</Text></RunInfo></RunInfos>'
    summary = f'<ResultSummary outcome="{verdict}">{info if error else ""}</ResultSummary>'
    return f'<TestRun id="r"><Results>{results}</Results>{summary}</TestRun>'


def jest(test, **report):
    file = {"name": "a.js", "status": "passed", "assertionResults": [test]}
    return {"numTotalTestSuites": 1, "testResults": [file], **report}


def playwright(spec, **report):
    spec = {"tests": [{"results": [{"status": "passed"}]}], **spec}
    return {"config": {}, "suites": [{"title": "a.js", "specs": [spec]}], **report}


def ctrf(test, **results):
    return {"results": {"tool": {}, "tests": [test], **results}}


def pytest_log(status, outcome="passed"):
    test = {"$report_type": "TestReport", "nodeid": "a.py::a", "when": "call", "outcome": outcome}
    return f'{json.dumps(test)}\n{{"$report_type": "SessionFinish", "exitstatus": {status}}}\n'


@pytest.mark.parametrize(
    ("content", "failure"),
    [
        (f'<testsuite name="s">{PASS}<error type="X">no db</error></testsuite>', "s::(suite)"),
        (
            f'<testsuite><testsuite name="s" errors="1">{PASS}</testsuite></testsuite>',
            "s::(suite)",
        ),
        (f'<testsuites errors="1"><testsuite name="s">{PASS}</testsuite></testsuites>', "(run)"),
        (f"<testsuites><failure/><testsuite>{PASS}</testsuite></testsuites>", "(run)"),
        (trx(TRX_PASS, "Failed"), "(run)"),
        (trx(TRX_PASS, "Aborted", "out of memory"), "(run)"),
        ("TAP version 13\nok 1 a\n1..1\n# fail 1\n", "(run)"),
        (jest({"title": "a", "status": "passed"}, success=False), "(run)"),
        (playwright({"title": "a"}, errors=[{"message": "global teardown threw"}]), "(run)"),
        (playwright({"title": "a"}, stats={"unexpected": 1}), "(run)"),
        (ctrf({"name": "a", "status": "passed"}, summary={"failed": 1}), "(run)"),
        (pytest_log(3), "(run)"),
    ],
)
def test_a_failure_outside_any_test_is_a_failed_trial(tmp_path, content, failure):
    passed, outside = read(tmp_path, content)
    assert (passed[1], outside) == ("passed", (failure, "failed", "error"))


def test_a_crash_counts_beside_a_failed_test_and_a_mere_listing_does_not(tmp_path):
    crash = "The active test run was aborted. Reason: Test host process crashed"
    assert read(tmp_path, trx(TRX_FAIL, "Failed", crash))[1:] == [RUN_FAILED]
    assert read(tmp_path, trx(TRX_FAIL, "Failed", "[xUnit.net] a [FAIL]"))[1:] == []


def test_a_failed_parent_counts_if_none_of_its_rows_failed(tmp_path):
    parent = f'<UnitTestResult testName="p" outcome="Failed">{TRX_PASS}</UnitTestResult>'
    assert [row[:2] for row in read(tmp_path, trx(parent, "Failed"))] == [
        ("a", "passed"),
        ("p", "failed"),
    ]


@pytest.mark.parametrize(
    "content",
    [
        trx(TRX_PASS.replace("Passed", "Mislaid"), "Completed"),
        jest({"title": "a", "status": "mislaid"}),
        ctrf({"name": "a", "status": "Mislaid"}),
        playwright({"tests": [{"expectedStatus": "failed", "results": [{"status": "mislaid"}]}]}),
        pytest_log(0, "mislaid"),
    ],
)
def test_an_unknown_status_is_a_failure_of_that_class(tmp_path, content):
    assert [row[1:] for row in read(tmp_path, content)] == [("failed", "mislaid")]


def test_a_known_status_is_no_class(tmp_path):
    assert read(tmp_path, ctrf({"name": "a", "status": "other"})) == [("a", "ungradable", None)]


def test_a_flake_explains_no_failed_run(tmp_path):
    report = jest({"title": "a", "status": "passed", "invocations": 2}, success=False)
    assert read(tmp_path, report)[2:] == [RUN_FAILED]


@pytest.mark.parametrize(
    ("attributes", "children", "outcomes"),
    [
        ('status="crashed"', "", ["failed"]),
        ('status="run" result="Timed Out"', "", ["failed"]),
        ('status="mislaid"', "", ["failed"]),
        ('status="mislaid"', "<skipped/>", ["skipped"]),
        ('status="aborted"', "", ["ungradable"]),
        ('status="run" result="completed"', "", ["passed"]),
        ('status="notrun"', '<skipped message="Fixture dependency failed"/>', ["failed"]),
        ('status="notrun"', '<skipped message="SKIP_RETURN_CODE=4"/>', ["skipped"]),
        ("", '<skipped type="todo" message="later"/><failure/>', ["skipped"]),
        ("", '<skipped message="TEST_CASE tagged with !mayfail"/><error/>', ["skipped"]),
        ('result="xfail"', "<failure/>", ["skipped"]),
        ("", '<failure/><skipped message="no network"/>', ["failed"]),
        ("", '<skipped type="pytest.xfail"/><error message="failed on teardown"/>', ["failed"]),
        ("", '<failure type="flaky failure"/><flakyFailure/>', ["failed", "passed"]),
    ],
)
def test_what_a_junit_case_says_of_itself(tmp_path, attributes, children, outcomes):
    totals = 'failures="1"' if "<failure" in children else ""
    case = f'<testcase name="a" {attributes}>{children}</testcase>'
    assert [row[1] for row in read(tmp_path, f"<testsuite {totals}>{case}</testsuite>")] == outcomes


@pytest.mark.parametrize(
    ("content", "case_id"),
    [
        ("<testsuite><testcase/></testsuite>", "(unnamed)"),
        (f'<testsuite name="pytest">{PASS}<testcase time="0"/></testsuite>', "c::a"),
        (trx('<UnitTestResult outcome="Passed"/>', "Completed"), "(unnamed)"),
        (jest({"status": "passed"}), "a.js"),
        (playwright({}), "a.js"),
        (ctrf({"status": "passed"}), "(unnamed)"),
    ],
)
def test_an_element_without_a_name_loses_no_report(tmp_path, content, case_id):
    assert read(tmp_path, content) == [(case_id, "passed", None)]
