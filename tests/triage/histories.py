"""Synthetic histories of main, at one trial a commit."""

from datetime import UTC, datetime, timedelta

from tests.stores import built_once, trial

RUNS, OUTAGE = 60, 20
START = datetime(2026, 1, 5, tzinfo=UTC)  # a Monday
FLAKES = (5, 12, 30, 41, 55)


def commit(run):
    return f"{run:02}c" + "0" * 37


def tried(case, run, failure=None, **fields):
    """A trial of main's run of that number; two runs a day."""
    usual = {
        "run_id": f"run-{run}",
        "commit_sha": commit(run),
        "branch": "main",
        "started_at": START + timedelta(hours=12 * run),
        "duration_s": 6,
        "message": failure,
    }
    return trial(case, "failed" if failure else "passed", **usual | fields)


def runs_of(case, letters, **fields):
    return [
        tried(case, run, "boom" if letter == "F" else None, **fields)
        for run, letter in enumerate(letters)
    ]


@built_once
def shop(book):
    """An outage, a flake, a retried flake, a break, a mended break, and a slower case."""
    trials = []
    for run in range(RUNS):
        lost = f"ConnectionError: db-{run}:5432 refused" if run == OUTAGE else None
        trials += [tried(f"tests.test_db::test_{number}", run, lost) for number in range(12)]
        timeout = f"timed out after {run} s" if run in FLAKES else None
        trials += [
            tried("tests.cart.test_pay::test_card", run, lost or timeout),
            tried("tests.test_tax::test_vat", run, "assert 19 == 20" if run >= 52 else None),
            tried("tests.test_tax::test_mended", run, "KeyError" if 8 <= run < 14 else None),
            tried("tests.test_search::test_index", run, duration_s=15 if run >= 35 else 6),
            tried("tests.test_mail::test_send", run, "reset" if run % 10 == 9 else None),
        ]
        if run % 10 == 9:
            trials.append(tried("tests.test_mail::test_send", run, retry=1))
    pull = {"branch": "pull/7", "run_id": "of-a-pull", "commit_sha": "f" * 40}
    book.extend([*trials, tried("tests.test_db::test_0", 33, "only in a pull request", **pull)])
