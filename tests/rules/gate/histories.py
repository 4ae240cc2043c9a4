"""Write runs as letters, and read the gate's answers."""

from collections import Counter
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from unittest import mock

from ledger.records.times import now
from tests.stores import trial

OUTCOMES = {"P": "passed", "F": "failed", "U": "ungradable", "S": "skipped"}
FLAKY = "PFPPFPFPPFPP"
"""Enough to be quarantined."""
_runs = Counter()


def on_main(book, fields=None, /, **cases):
    """One run and commit for each letter, after those so far; `-` leaves the case out."""
    first = _runs[book.path]
    _runs[book.path] += max(map(len, cases.values()))
    return book.extend(
        trial(case, OUTCOMES[letter], **_main_run(first + place) | (fields or {}))
        for place, letters in enumerate(zip(*cases.values(), strict=True))
        for case, letter in zip(cases, letters, strict=True)
        if letter != "-"
    )


def commit(number):
    return f"{number:04}" * 10


def _main_run(number):
    return {"run_id": f"main-{number}", "commit_sha": commit(number), "branch": "main"}


def proposed(book, fields=None, /, **cases):
    """One run off the main branch, with a repetition for each letter."""
    _runs[book.path] += 1
    run = {"run_id": f"pr-{_runs[book.path]}", "branch": "topic"} | (fields or {})
    return book.extend(
        trial(case, OUTCOMES[letter], repetition=seat, **run)
        for case, letters in cases.items()
        for seat, letter in enumerate(letters, 1)
    )


def verdicts(decision):
    return {each.subject: each.verdict for each in decision.findings}


def finding(decision, case):
    (found,) = (each for each in decision.findings if each.subject == case)
    return found


def listed(book):
    return [row["case_id"] for row in book.quarantined()]


@contextmanager
def days_later(days):
    with ExitStack() as patches:
        for module in ("decisions.decide", "rules.gate.quarantine"):
            later = now() + timedelta(days=days)
            patches.enter_context(mock.patch(f"ledger.{module}.now", return_value=later))
        yield
