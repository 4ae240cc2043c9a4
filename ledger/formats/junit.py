"""JUnit XML in its dialects. `docs/junit.md` gives the rules for case ids and retries.

What a `testcase` means can depend on a later one of the same name, so the file is parsed once
into a spool, and rows are made from that.
"""

import marshal
import math
import re
from collections import Counter
from collections.abc import Iterator
from operator import itemgetter
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from ledger.errors import InputError
from ledger.formats.base import Format, ReadOptions, Row
from ledger.formats.cells import clock_seconds, decimal_mark, is_absent, parse_number
from ledger.formats.junit_repeats import Repeats
from ledger.formats.junit_scan import (
    EARLIER_FAILURES,
    FAILURES,
    LATER_FAILURES,
    Case,
    Scanner,
    Suite,
    Verdict,
)
from ledger.formats.source import Source
from ledger.formats.xml_stream import Attributes, root_name

Fields = dict[str, Any]

_SPOOL_MEMORY_BYTES = 8 * 2**20
_STATUSES = {
    **dict.fromkeys(("disabled", "notrun", "skipped", "ignored", "suppressed"), "skipped"),
    **dict.fromkeys(("failed", "fail", "failure", "error", "errored"), "failed"),
}
_EXCEPTION = re.compile(r'(?:failed on \w+ with ")?([\w.]{0,200}(?:Error|Exception))\b').match
_PYTEST_COLOUR_CODE = re.compile(r"#x1B\[[0-9;]*m")


def _recognise(source: Source) -> bool:
    return root_name(source) in ("testsuites", "testsuite")


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    scanner = Scanner(source)
    with SpooledTemporaryFile(_SPOOL_MEMORY_BYTES) as spool:
        repeated = _fill(spool, scanner.batches())
        namesakes = (
            case for batch in _replay(spool) for case in batch if hash(case[0]) in repeated
        )
        repeats = Repeats(scanner.suites, namesakes if repeated else ())
        for batch in _replay(spool):
            yield from _rows(source, scanner, batch, repeated, repeats)


def _fill(spool: IO[bytes], batches: Iterator[list[Case]]) -> set[int]:
    """Spool the cases, and give the hashes of the names that repeat."""
    seen: set[int] = set()
    repeated: set[int] = set()
    for batch in batches:
        counts = Counter(map(hash, map(itemgetter(0), batch)))
        if len(counts) < len(batch):
            repeated.update(name for name, count in counts.items() if count > 1)
        repeated.update(seen.intersection(counts))
        seen.update(counts)
        data = marshal.dumps(batch)
        spool.write(len(data).to_bytes(8) + data)
    return repeated


def _replay(spool: IO[bytes]) -> Iterator[list[Case]]:
    spool.seek(0)
    while size := int.from_bytes(spool.read(8)):
        yield marshal.loads(spool.read(size))


def _rows(
    source: Source, scanner: Scanner, batch: list[Case], repeated: set[int], repeats: Repeats
) -> Iterator[Row]:
    suites, run_id = scanner.suites, scanner.run_id
    for case in batch:
        name, line, index, attributes, verdicts = case
        fields: Fields = {"case_id": name, "outcome": "passed"}
        suite = suites[index]
        if suite.started_at:
            fields["started_at"] = suite.started_at
        if run_id:
            fields["run_id"] = run_id
        try:
            _add_attributes(fields, attributes, suite, scanner, line)
            if repeated and hash(name) in repeated:
                placed = repeats.place(case)
                if placed is None:
                    continue
            else:
                placed = None
            if verdicts is None:
                yield line, fields | placed if placed else fields
            else:
                for attempt in _attempts(fields, verdicts, suite, scanner, line):
                    yield line, attempt | placed if placed else attempt
        except InputError as error:
            raise source.error(line, f"time: {error}") from None


def _add_attributes(
    fields: Fields, attributes: Attributes, suite: Suite, scanner: Scanner, line: int
) -> None:
    if time := attributes.get("time"):
        try:
            seconds = float(time)
        except ValueError:
            seconds = _spelt_seconds(time.strip(), suite)
        # A clock that was set back gives a negative time, and some runners write NaN.
        if 0 <= seconds < math.inf:
            fields["duration_s"] = seconds
        if len(attributes) == 1:
            return
    if started_at := scanner.moment(attributes.get("timestamp"), line):
        fields["started_at"] = started_at
    if file := attributes.get("file"):
        fields["labels"] = {"file": file}
    for name in ("status", "result"):
        if name in attributes and (outcome := _STATUSES.get(attributes[name].lower())):
            fields["outcome"] = outcome


def _spelt_seconds(time: str, suite: Suite) -> float:
    if is_absent(time) or time == "undefined":
        return math.nan
    if (seconds := clock_seconds(time)) is not None:
        return seconds
    # Runners write three decimals, so `1,234` has a decimal comma unless the suite's time differs.
    return parse_number(time.removesuffix("s").rstrip(), decimal_mark(suite.time) or ",")


def _attempts(
    fields: Fields, verdicts: list[Verdict], suite: Suite, scanner: Scanner, line: int
) -> list[Fields]:
    """The executions that one element stands for, in the order in which they ran."""
    shared = {name: fields[name] for name in fields.keys() - {"duration_s"}}
    earlier: list[Fields] = []
    later: list[Fields] = []
    failure = None
    for tag, attributes in verdicts:
        if tag in EARLIER_FAILURES or tag in LATER_FAILURES:
            attempt = dict(shared)
            _add_attributes(attempt, attributes, suite, scanner, line)
            (earlier if tag in EARLIER_FAILURES else later).append(
                attempt | _failure(tag, attributes)
            )
        elif tag in FAILURES:
            failure = failure or _failure(tag, attributes)
        else:
            fields |= {"outcome": "skipped", "message": attributes.get("message", "")}
    fields |= failure or {}
    if not earlier and not later:
        return [fields]
    # Only a failure is run again, so whatever else the element says came last.
    ordered = [*earlier, fields, *later] if failure else [*earlier, *later, fields]
    return [attempt | {"retry": retry} for retry, attempt in enumerate(ordered)]


def _failure(tag: str, attributes: Attributes) -> Fields:
    message = _PYTEST_COLOUR_CODE.sub("", attributes.get("message", ""))
    failure_class = attributes.get("type", "")[:200]
    if not failure_class and (exception := _EXCEPTION(message)):
        failure_class = exception[1]
    return {
        "outcome": "failed",
        "message": message,
        "failure_class": failure_class or ("error" if tag.lower().endswith("error") else "failure"),
    }


FORMAT = Format(name="junit", recognise=_recognise, read=_read)
