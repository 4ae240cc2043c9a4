from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from ledger import Ledger
from ledger.query.selection import Selection
from ledger.query.timelines import timelines
from tests.stores import trial

START = datetime(2026, 3, 1, tzinfo=UTC)


def record(store, hour, outcome, *, stated_ahead, stored_ahead):
    """As a job does: it opens the store, and appends a run that began a minute before."""
    at = START + timedelta(hours=hour)
    began = at + timedelta(days=stated_ahead, minutes=-1)
    stored = at + timedelta(days=stored_ahead)
    with time_machine.travel(stored, tick=False), Ledger.open(store) as book:
        book.append(trial(outcome=outcome, run_id=f"r{hour}", branch="main", started_at=began))


@pytest.mark.parametrize("stored_ahead", [0, 2], ids=["the runner's", "the importer's too"])
def test_a_pass_from_a_clock_that_is_ahead_hides_no_later_failure(book, store, stored_ahead):
    for hour, outcome in enumerate(["passed"] * 3 + ["failed"] * 4):
        is_ahead = hour == 2
        record(
            store, hour, outcome, stated_ahead=2 * is_ahead, stored_ahead=stored_ahead * is_ahead
        )
    (row,) = book.rates()
    assert (row["status"], row["recent"]) == ("broken", "PPPFFFF")
    assert row["last_at"] == "2026-03-03T01:59:00Z"
    in_order = [f"r{hour}" for hour in range(7)]
    assert [each["run_id"] for each in book.history("login")["trials"]] == in_order
    (line,), runs = timelines(book._reader.session(), Selection(), most=10)
    assert (line.letters, [run.run_id for run in runs]) == ("PPPFFFF", in_order)


def test_a_series_from_a_clock_that_is_ahead_does_not_stay_the_newest(book):
    book.append(trial(model="m", series_identity="old", started_at="2999-01-01T00:00:00Z"))
    book.append(trial(outcome="failed", model="m", series_identity="new"))
    assert [row["series_identity"] for row in book.rates()] == ["new"]
    assert [row["pass_rate"] for row in book.rates(by="model")] == [0]


def test_trials_that_are_all_dated_ahead_keep_their_own_order(book):
    book.extend(
        trial(outcome=outcome, started_at=f"2999-01-0{day}T00:00:00Z")
        for day, outcome in [(3, "failed"), (1, "passed"), (2, "skipped")]
    )
    assert book.rates()[0]["recent"] == "PSF"
