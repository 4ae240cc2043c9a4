"""A failure's full text and its job, from the report to `history` and the comment."""

import json
from pathlib import Path
from xml.sax.saxutils import escape

import pytest

from ledger.ingest.provenance import provenance_fields
from tests.ingest import test_provenance as jobs

TOKEN = "ghp_" + "a1" * 18
JOB = "https://ci.example.invalid/jobs/7"


def junit(*failures, name="junit.xml", output=""):
    cases = "".join(
        f'<testcase classname="shop" name="t{number}"><failure message="{message}">{escape(text)}'
        f"</failure><system-out>{output}</system-out></testcase>"
        for number, (message, text) in enumerate(failures)
    )
    passing = '<testcase classname="shop" name="ok"><system-out>fine</system-out></testcase>'
    Path(name).write_text(f"<testsuite>{cases}{passing}</testsuite>")
    return name


def blobs(book):
    return sorted(path.read_text() for path in Path(book.path, "objects").glob("*/*"))


@pytest.mark.slow
def test_it_is_scrubbed_shown_inert_and_stays_redacted(book, cli, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", "hunter2-hunter2")
    report = junit(("boom", f"boom\n```\n@maintainer {TOKEN}"), output="as hunter2-hunter2")
    text = "boom\n```\n@maintainer [redacted]\n\n--- system-out ---\nas [redacted]"
    book.import_files(report, fields={"run_id": "1", "labels": {"job_url": JOB}})
    assert blobs(book) == [text]
    (failure,) = book.history("t0")["failures"]
    assert (failure["text"], failure["job_url"]) == (text, JOB)
    printed = cli("history", "t0").out
    assert JOB in printed
    assert "  as [redacted]" in printed
    decision = book.gate(method="rerun")
    body = book.publish(dry_run=True)["body"]
    assert f"in the job `{JOB}`\n\n````text\n{text}\n````" in body

    book.retract(run="1", reason="wrong machine")
    assert "system-out" not in book.publish(decision.id, dry_run=True)["body"]
    book.redact(failure["text_blob"], reason="private")
    book.import_files(report, fields={"run_id": "2"})
    assert blobs(book) == []
    assert book.history("t0")["failures"][0]["text"] is None
    cli("verify")


def test_a_long_text_keeps_its_ends(book):
    book.import_files(junit(("first", "first\n" + "middle\n" * 100_000 + "last")))
    (text,) = blobs(book)
    assert (text[:5], text[-4:], text.count("[…]")) == ("first", "last", 1)
    assert 63_000 < len(text) <= 64_000


def test_a_ruined_run_keeps_few_texts_and_one_of_each_kind(book):
    outage = [("no database", f"at test {number}") for number in range(300)]
    book.import_files(junit(*outage, ("wrong sum", "at the till")))
    assert len(blobs(book)) == 51
    assert "wrong sum\n\nat the till" in blobs(book)


def test_a_duplicate_of_a_trial_without_its_text_stores_nothing(book, monkeypatch):
    report = junit(("boom", "a trace"))
    with monkeypatch.context() as patch:
        patch.setattr("ledger.ingest.failure_texts._MOST_TEXTS", 0)
        book.import_files(report)
    for fields in ({}, {"labels": {"note": "again"}}):
        assert book.import_files(report, fields=fields).duplicates == 2
    assert blobs(book) == []


GO = [{"Action": "output", "Output": f"{line}\n"} for line in ["TRACE", "OUT", *"x" * 20]]
ENTRY = {"data": {"lines": ["TRACE"], "reprfileloc": {"path": "a.py", "lineno": 1, "message": ""}}}
PHASE = {"$report_type": "TestReport", "nodeid": "a.py::t", "when": "teardown", "outcome": "failed"}
RESULT = {"status": "failed", "errors": [{"message": "TRACE"}], "stdout": [{"text": "OUT"}]}
JEST = {"title": "t", "status": "failed", "failureMessages": ["x" * 1000 + "TRACE OUT"]}
CTRF = {"name": "t", "status": "failed", "message": "m", "trace": "TRACE", "stdout": ["OUT"]}
REPORTS = {
    "junit": '<testsuite><testcase name="t"><flakyFailure message="m"><stackTrace>TRACE'
    "</stackTrace><system-err>OUT</system-err></flakyFailure></testcase></testsuite>",
    "trx": '<TestRun><UnitTestResult testName="t" outcome="Failed"><Output><StdOut>OUT</StdOut>'
    "<ErrorInfo><Message>m</Message><StackTrace>TRACE</StackTrace></ErrorInfo></Output>"
    "</UnitTestResult></TestRun>",
    "nunit": '<test-run><test-case name="t" result="Failed"><failure><message>m</message>'
    "<stack-trace>TRACE</stack-trace></failure><output>OUT</output></test-case></test-run>",
    "tap": "1..1\nnot ok 1 t\n  ---\n  message: m\n  stack: TRACE\n  output: OUT\n  ...\n",
    "go-test-json": [
        *({"Package": "p", "Test": "T", **each} for each in [{"Action": "run"}, *GO]),
        {"Package": "p", "Test": "T", "Action": "fail"},
        {"Package": "p", "Action": "fail"},
    ],
    "pytest-reportlog": [
        PHASE
        | {"longrepr": {"chain": [[{"reprentries": [ENTRY]}, None, None]]}}
        | {"sections": [["Captured stdout", "OUT"]]}
    ],
    "jest-json": [{"testResults": [{"name": "a.js", "assertionResults": [JEST]}]}],
    "ctrf": [{"results": {"tests": [CTRF]}}],
    "playwright-json": [
        {"suites": [{"title": "a", "specs": [{"title": "t", "tests": [{"results": [RESULT]}]}]}]}
    ],
}


@pytest.mark.parametrize("format", REPORTS)
def test_every_runner_gives_its_trace_and_output(book, format):
    report = REPORTS[format]
    lines = [report] if isinstance(report, str) else map(json.dumps, report)
    Path("report").write_text("\n".join(lines) + "\n")
    book.import_files("report", format=format)
    (text,) = blobs(book)
    assert "TRACE" in text
    assert "OUT" in text


ACTIONS = {"GITHUB_SERVER_URL": "https://h", "GITHUB_REPOSITORY": "o/r", "GITHUB_RUN_NUMBER": "7"}


@pytest.mark.parametrize(
    ("environ", "url"),
    [
        (jobs.GITHUB | ACTIONS, "https://h/o/r/actions/runs/900"),
        (jobs.GITHUB | ACTIONS | {"FORGEJO_ACTIONS": "true"}, "https://h/o/r/actions/runs/7"),
        (jobs.GITLAB | {"CI_JOB_URL": JOB}, JOB),
        (jobs.BUILDKITE | {"BUILDKITE_BUILD_URL": JOB, "BUILDKITE_JOB_ID": "j"}, f"{JOB}#j"),
        (jobs.CIRCLECI | {"CIRCLE_BUILD_URL": JOB}, JOB),
        (jobs.JENKINS | {"BUILD_URL": JOB}, JOB),
        (
            jobs.AZURE | {"SYSTEM_COLLECTIONURI": "https://h/o/", "SYSTEM_TEAMPROJECTID": "p"},
            "https://h/o/p/_build/results?buildId=900",
        ),
    ],
)
def test_each_system_names_its_job(environ, url):
    assert provenance_fields(environ=environ)["labels"]["job_url"] == url
