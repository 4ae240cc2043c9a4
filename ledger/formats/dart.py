"""`dart test --reporter json` and `flutter test --machine`: a stream of events."""

import re
from collections.abc import Iterator
from operator import attrgetter

import attrs

from ledger.formats.base import Fields, Format, Json, Occurrences, ReadOptions, Row, case_name
from ledger.formats.common import evals, reports, verdicts
from ledger.formats.common.project_paths import project_path
from ledger.sources.source import Source

_OUTCOMES = {
    "success": "passed",
    "failure": "failed",
    "error": "failed",
    "skipped": "skipped",
    "interrupted": "ungradable",
}
# Flutter may print what it fetches and builds before the first event.
_OPENING = re.compile(
    r'[^{`]*^\{(?=[^\n]*"protocolVersion"\s*:)(?=[^\n]*"type"\s*:\s*"start")', re.MULTILINE
).match
_HOOKS = ("(setUpAll)", "(tearDownAll)")
_SEE_ABOVE = "Test failed. See exception logs above."


@attrs.define
class _Test:
    line: int
    start: Json
    suite: Json
    source_line: int
    began_ms: float
    retried: list[Fields] = attrs.field(factory=list)
    errors: list[str] = attrs.field(factory=list)
    traces: list[str] = attrs.field(factory=list)
    printed_exception: str | None = None
    end: Json | None = None
    duration: float | None = None

    @property
    def path(self) -> str:
        return project_path(self.suite.get("path") or "")

    @property
    def title(self) -> str:
        return self.start.get("name") or reports.UNNAMED

    @property
    def is_loading(self) -> bool:
        return self.title.startswith("loading ") and not self.start.get("groupIDs")

    @property
    def name(self) -> str:
        platform = self.suite.get("platform")
        title = None if self.is_loading and self.path else self.title
        return case_name(self.path, title, None if platform in (None, "vm") else f"[{platform}]")

    def add(self, event: Json) -> None:
        message = event.get("message") or ""
        if event["type"] == "testDone":
            self.end, self.duration = event, reports.seconds(float(event["time"]) - self.began_ms)
        elif event["type"] == "error":
            error = event.get("error") or "error"
            is_pointer = error.startswith(_SEE_ABOVE)
            self.errors.append((self.printed_exception or error) if is_pointer else error)
            self.traces.append(event.get("stackTrace") or "")
        elif "EXCEPTION CAUGHT BY" in message:
            self.printed_exception = message.partition("\n")[2]
        elif self.errors and message == f"Retry: {self.start.get('name')}":
            # This line is the only sign of a retry.
            self.retried.append({"outcome": "failed", **self._explanation()})
            self.errors, self.traces, self.began_ms = [], [], float(event["time"])

    def attempts(self, was_interrupted: bool) -> list[Fields]:
        """None for a virtual test, such as the loading of a file, unless it failed."""
        last = verdicts.verdict(self._status(was_interrupted), _OUTCOMES) | self._explanation()
        if self.is_loading or self.title.endswith(_HOOKS) or (self.end or {}).get("hidden"):
            has_failed = last["outcome"] == "failed"
            return [last | {"failure_class": reports.OUTSIDE_TESTS}] if has_failed else []
        return [*self.retried, last | {"duration_s": self.duration}]

    def _explanation(self) -> Fields:
        if not self.errors:
            return {}
        text = reports.failure_text(*self.errors, *self.traces)
        return {"message": "\n".join(self.errors), "failure_text": text}

    def _status(self, was_interrupted: bool) -> object:
        if self.errors:  # one may come after the test has ended as a success
            return "error"
        if self.end is None:
            return "interrupted" if was_interrupted else "unfinished"
        result = self.end.get("result")
        return "skipped" if result == "success" and self.end.get("skipped") else result


@attrs.define
class _Invocation:
    """One start of the runner. A script that tests several packages writes several to a file."""

    suites: dict[int, Json] = attrs.field(factory=dict)
    tests: dict[int, _Test] = attrs.field(factory=dict)
    end: Json = attrs.field(factory=dict)

    def add(self, line: int, event: Json) -> None:
        kind = event.get("type")
        if kind == "suite":
            self.suites[event["suite"]["id"]] = event["suite"]
        elif kind == "testStart":
            test = event["test"]
            suite = self.suites.get(test.get("suiteID"), {})
            source_line = evals.ordinal(test, "root_line") or evals.ordinal(test, "line") or 0
            self.tests[test["id"]] = _Test(line, test, suite, source_line, float(event["time"]))
        elif kind in ("testDone", "error", "print") and event["testID"] in self.tests:
            self.tests[event["testID"]].add(event)
        elif kind == "done":
            self.end = event


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    invocations = _invocations(source)
    has_failed = any(each.end.get("success") is False for each in invocations)
    said = "success is false" if has_failed else None
    yield from verdicts.with_run_failure(_rows(invocations), said)


def _rows(invocations: list[_Invocation]) -> Iterator[Row]:
    occurrences = Occurrences()
    for invocation in invocations:
        was_interrupted = invocation.end.get("success") is None
        # Namesakes are numbered by their line in the source, since tests may be shuffled.
        for test in sorted(invocation.tests.values(), key=attrgetter("path", "source_line")):
            if attempts := test.attempts(was_interrupted):
                case_id = occurrences.case_id(test.name)
                shared = {"case_id": case_id, "labels": {"file": test.path or None}}
                yield from reports.attempt_rows(test.line, shared, attempts)


def _invocations(source: Source) -> list[_Invocation]:
    invocations: list[_Invocation] = []
    number = 0
    for number, line in source.lines():
        if not line.startswith(b'{"'):
            continue
        event = source.parse_json(line, number)
        if event.get("type") == "start":
            invocations.append(_Invocation())
        elif invocations:
            with evals.errors_at(source, number):
                invocations[-1].add(number, event)
    if not invocations or not all(each.end for each in invocations):
        raise source.error(number, "the run never ends; the log was cut short")
    return invocations


FORMAT = Format(
    name="dart-json", recognise=lambda source: _OPENING(source.head) is not None, read=_read
)
