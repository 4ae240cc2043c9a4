"""What the readers of test runners' JSON reports share."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from ledger.errors import InputError, shown
from ledger.formats.base import Fields, Row
from ledger.sources.source import Place, Source

MAX_RETRIES = 1000
OUTSIDE_TESTS = "error"
"""The `failure_class` of a file or package that failed outside any test, as in JUnit."""
RUN, UNNAMED = "(run)", "(unnamed)"
"""The cases of a failure that names no file or suite, and of a test without a name."""

# As milliseconds this is in 1973, and as seconds in the year 5138.
_LEAST_MILLISECONDS = 10**11
_MOST_PARTS = 100


def document_recogniser(marks: str, fits: Callable[[Any], bool]) -> Callable[[Source], bool]:
    """Says yes to a JSON object whose head matches `marks`, if it `fits` or is damaged."""
    search = re.compile(marks, re.DOTALL).search

    def recognise(source: Source) -> bool:
        if not source.head.startswith("{") or not search(source.head):
            return False
        try:
            return fits(source.outline)
        except InputError:
            return not source.first_object or fits(source.first_object)

    return recognise


def retry_count(stated: Any) -> int:
    """A stated number of retries, each of which will be a trial."""
    count = float(stated or 0)
    if count not in range(MAX_RETRIES + 1):
        raise ValueError(f"expected 0 to {MAX_RETRIES:,} retries, got {shown(stated)}")
    return int(count)


def measured(value: Any) -> float | None:
    """A time or duration. Runners write a negative one, or NaN, where they have none."""
    number = math.nan if value is None else float(value)
    return number if 0 <= number < math.inf else None


def seconds(milliseconds: object) -> float | None:
    number = measured(milliseconds)
    return None if number is None else round(number / 1000, 6)


def epoch_time(value: object) -> datetime | None:
    """A time in seconds or milliseconds since 1970; reporters of one format differ."""
    if not (stamp := measured(value)):
        return None
    try:
        return datetime.fromtimestamp(stamp / 1000 if stamp > _LEAST_MILLISECONDS else stamp, UTC)
    except OSError:
        raise ValueError(f"{shown(stamp)} is not a time") from None


def failure_text(*parts: object, outputs: Iterable[tuple[object, object]] = ()) -> str:
    """A failure's messages and traces, less any that another repeats, and each titled output."""
    texts = list(dict.fromkeys(str(each).strip("\r\n") for each in parts[:_MOST_PARTS] if each))
    own = [text for text in texts if not any(text in other for other in texts if other != text)]
    printed = [f"--- {title} ---\n{str(text).strip()}" for title, text in outputs if text]
    return "\n\n".join(own + printed)


def attempt_rows(place: Place, shared: Fields, attempts: list[Fields]) -> Iterator[Row]:
    """A row for each attempt at one test, numbered by `retry`."""
    for retry, attempt in enumerate(attempts):
        yield place, {**shared, **attempt, "retry": retry or None}


def with_failed_run(rows: Iterable[Row], verdict: Callable[[], Row | None]) -> Iterator[Row]:
    """The rows and, if no test ended in failure, the report's own `verdict` that the run did."""
    failing: set[tuple[str, object]] = set()
    for row in rows:
        fields = row[1]
        if fields["outcome"] == "failed":
            failing.add((fields["case_id"], fields.get("repetition")))
        elif fields.get("retry"):
            failing.discard((fields["case_id"], fields.get("repetition")))
        yield row
    if not failing and (failure := verdict()):
        yield failure[0], failed_run(**failure[1])


def failed_run(said: str = "", **fields: object) -> Fields:
    """`said` is how the report says so."""
    message = f"The report says that the run failed ({said}), and no test did."
    failure = {"outcome": "failed", "failure_class": OUTSIDE_TESTS, "message": message}
    return {"case_id": RUN, **failure, **fields}


class Executions:
    """Numbers the executions of each case, in a format where a name is always the same test."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[int, int]] = {}

    def number(self, case_id: str, *, is_retry: bool = False) -> Fields:
        """The `repetition` and `retry` of the next execution, left out where they are the first."""
        repetition, retry = self._last.get(case_id, (0, 0))
        repetition, retry = (repetition, retry + 1) if is_retry else (repetition + 1, 0)
        self._last[case_id] = repetition, retry
        return {"repetition": repetition if repetition > 1 else None, "retry": retry or None}
