"""Verdicts that keep a red run red: on a status that is not known, and outside any test."""

from collections.abc import Iterable, Iterator, Mapping

from ledger.formats.base import Fields, Row
from ledger.formats.common.reports import OUTSIDE_TESTS, failure_text, with_failed_run


def verdict(status: object, outcomes: Mapping[str, str]) -> Fields:
    """The outcome of a runner's status. One that is not known fails, and is the failure's class."""
    word = str(status or "no_status").strip().lower()
    outcome = outcomes.get(word, "failed")
    is_telling = outcome == "ungradable" or word not in outcomes
    return {"outcome": outcome, "failure_class": word if is_telling else None}


def failure_outside_tests(message: object, trace: object = None) -> Fields:
    return {
        "outcome": "failed",
        "failure_class": OUTSIDE_TESTS,
        "message": message,
        "failure_text": failure_text(message, trace),
    }


def with_run_failure(rows: Iterable[Row], said: str | None) -> Iterator[Row]:
    """The rows; then a failure of the run, if the report `said` so and no case shows it."""
    return with_failed_run(rows, lambda: (None, {"said": said}) if said else None)
