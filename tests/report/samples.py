"""Synthetic stores to show."""

import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.sax.saxutils import escape

from ledger import Trial
from tests.stores import built_once

AWKWARD = [
    "<script>",
    "a|b",
    "=cmd()",
    "</script><img src=x onerror=\"document.title='ran'\"><!--",
    "@maintainer #1 [link](https://example.invalid) www.example.invalid",
    "`tick` **bold** a\\|b &amp; {{ 7 * 7 }} 100%+",
    "__proto__",
]
_OUTCOMES = {"P": "passed", "F": "failed", "U": "ungradable", "S": "skipped"}


def history(case, letters, reset_at=None, first_day=0, **fields):
    """One run a day, by default on main."""
    fields.setdefault("branch", "main")
    for day, letter in enumerate(letters, first_day):
        if reset_at is not None:
            fields["series_identity"] = "new" if day >= reset_at else "old"
        yield Trial(
            case_id=case,
            outcome=_OUTCOMES[letter],
            message=None if letter == "P" else f"{case} went wrong",
            run_id=f"run-{day}",
            commit_sha=f"{day + 1:02x}" * 20,
            started_at=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day),
            **fields,
        )


@built_once
def shop(book):
    """Each status, a reset, and a gate that fails, which it returns."""
    book.extend(
        [
            *history("steady", "P" * 16),
            *history("refund", "P" * 12 + "FFFF"),
            *history("search", "PPFPPPFPPPFPPPPP"),
            *history("login", "FFFFPPPPPPPPPPUP", reset_at=12),
        ]
    )
    return book.gate()


@built_once
def awkward(book):
    """Every awkward name fails a gate, as a case and in its message."""
    book.extend(trial for name in AWKWARD for trial in history(name, "PF", model="<b>m</b>"))
    return book.gate()


@built_once
def two_models(book):
    book.extend(
        Trial(case_id=f"essay-{number}", outcome="passed", model=model, scores={"quality": score})
        for number in range(12)
        for model, score in (("old", 0.5), ("new", 0.6 + number / 100))
    )
    return book.compare("old", "new", metric="scores.quality")


def embedded(page, name):
    return json.loads(re.search(f'<script id="{name}"[^>]*>(.*?)</script>', page, re.DOTALL)[1])


JOB = "https://ci.example.invalid/jobs/7"
TRACE = "Traceback:\n  <img src=x> in refund.py\nKeyError: 'total'"


def monday(book):
    """Long histories on main, with pull requests, legs and violations. Returns main's gate."""
    linux, mac = ({"params": {"os": name}} for name in ("linux", "mac"))
    book.extend(
        [
            *history("steady", "P" * 130),
            *history("refund", "P" * 10 + "F" * 120),
            *history("search", "PPPPF" * 25 + "PPPPP", **linux),
            *history("search", "P" * 130, **mac),
            *history("upload[big]", "P" * 130),
            *history("agent", "P" * 130, violations=["read_the_answers"]),
            *history("tests.test_cart", "S" * 126 + "FFF", failure_class="error"),
            list(history("tests.test_cart::test_sum", "P" * 130))[-1],
        ]
    )
    book.quarantine("upload", owner="storage", reason="the bucket is moving", days=10)
    on_main = book.gate(run="run-129")
    book.retract(
        next(each for each in on_main.findings if each.subject == "agent").cites[0],
        reason="a drill",
    )
    with TemporaryDirectory() as folder:
        report = Path(folder, "junit.xml")
        failure = f'<failure message="no total">{escape(TRACE)}</failure>'
        report.write_text(f'<testsuite><testcase name="steady">{failure}</testcase></testsuite>')
        fields = {"run_id": "pr-1", "branch": "pull/1", "labels": {"job_url": JOB}}
        book.import_files(report, fields=fields)
    change = {"run_id": "pr-2", "branch": "pull/2", "commit_sha": "ab" * 20, "case_id": "steady"}
    for retry, outcome in enumerate(["failed", "passed"]):
        labels = {"round": retry + 1, "leg": "unit", "job_url": "javascript:alert(1)"}
        book.append(change | {"outcome": outcome, "retry": retry, "labels": labels})
        book.gate(run="pr-2", leg="unit", method="rerun", partial=True)
    return on_main
