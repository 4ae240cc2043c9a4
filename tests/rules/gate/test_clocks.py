"""One runner's clock is two days ahead, among jobs that share a folder."""

from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from ledger import Ledger
from tests.rules.gate.histories import verdicts
from tests.stores import trial

START, AHEAD = datetime(2025, 3, 3, tzinfo=UTC), timedelta(days=2)


def at_hour(hour, ahead=timedelta()):
    return time_machine.travel(START + timedelta(hours=hour) + ahead)


def run_of(number, outcome, numbered, **fields):
    labels = {"ci": "github"} if numbered else {}
    fields = {"branch": "main", "labels": labels, "started_at": datetime.now(UTC)} | fields
    return trial("a", outcome, run_id=str(number), **fields)


def job(folder, number, outcome, *, pulls, numbered=False, ahead=timedelta()):
    with at_hour(number, ahead), Ledger.open(folder / f"job-{number}", create=True) as book:
        if pulls and (folder / "remote").exists():
            book.pull(folder / "remote")
        book.extend([run_of(number, outcome, numbered)])
        book.push(folder / "remote")


@pytest.mark.slow
@pytest.mark.parametrize("numbered", [False, True], ids=["unnumbered", "numbered"])
@pytest.mark.parametrize("pulls", [False, True], ids=["push only", "pull first"])
def test_a_run_from_a_clock_that_is_ahead_does_not_stay_the_newest(
    tmp_path, caplog, pulls, numbered
):
    job(tmp_path, 1, "passed", pulls=pulls, numbered=numbered)
    job(tmp_path, 2, "passed", pulls=pulls, numbered=numbered, ahead=AHEAD)
    for number in (3, 4, 5, 6):
        job(tmp_path, number, "failed", pulls=pulls, numbered=numbered)
    # Again once a decision follows that run, and once its date has gone by.
    for hour in (7, 8, 100):
        with at_hour(hour), Ledger.open(tmp_path / "gate", create=True) as book:
            book.pull(tmp_path / "remote")
            decision = book.gate()
        assert (decision.question["runs"], verdicts(decision)) == (["6"], {"a": "broken"})
        assert "the last 4 runs" in decision.findings[0].reason
    assert caplog.text.count("passed over run '2'") == 3
    with Ledger.open(tmp_path / "gate") as book:
        assert book.verify().ok


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pulls", "numbered", "ahead"),
    [(True, False, AHEAD), (False, True, AHEAD), (False, False, timedelta(minutes=5))],
    ids=["follows the others", "has the highest number", "is only a little ahead"],
)
def test_a_run_dated_in_the_future_is_judged_if_it(tmp_path, pulls, numbered, ahead):
    job(tmp_path, 1, "passed", pulls=pulls, numbered=numbered)
    job(tmp_path, 2, "failed", pulls=pulls, numbered=numbered, ahead=ahead)
    with at_hour(2.01), Ledger.open(tmp_path / "gate", create=True) as book:
        book.pull(tmp_path / "remote")
        assert book.gate().question["runs"] == ["2"]


def test_the_only_run_is_judged_whatever_its_date(tmp_path):
    job(tmp_path, 1, "failed", pulls=False, ahead=AHEAD)
    with at_hour(2), Ledger.open(tmp_path / "job-1") as book:
        assert book.gate().verdict == "fail"


@pytest.mark.slow
@pytest.mark.parametrize("started_at", [START, None], ids=["dated", "only numbered"])
def test_a_back_fill_is_not_the_newest_but_a_later_attempt_is(book, started_at):
    numbered = started_at is None
    book.extend([run_of(number, "failed", numbered) for number in (7, 8, 9)])
    book.extend([run_of(1, "passed", numbered, started_at=started_at)])
    decision = book.gate()
    assert (decision.question["runs"], verdicts(decision)) == (["9"], {"a": "broken"})
    book.extend([run_of(7, "passed", numbered, attempt=2)])
    assert book.gate().question["runs"] == ["7"]
