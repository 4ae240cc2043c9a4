"""`go test -json`: a stream of events in which packages and parallel tests interleave."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import attrs

from ledger.errors import shown
from ledger.formats.base import Fields, Format, ReadOptions, Row, case_name
from ledger.formats.common.evals import errors_at
from ledger.formats.common.reports import OUTSIDE_TESTS, Executions, measured
from ledger.sources.source import Source

_OUTCOMES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_ACTIONS = {
    *_OUTCOMES,
    *("start", "run", "pause", "cont", "output", "bench", "attr", "artifacts"),
    *("build-output", "build-fail"),
}
_EVENT = re.compile(
    r"""^\{(?=[^{\n]*"Action"\s*:\s*"(?:start|run|output|pass|fail|skip|build-output|build-fail)")
    [^{\n]*"(?:Time|Package|Test|ImportPath)"\s*:""",
    re.MULTILINE | re.VERBOSE,
)
# Before Go 1.24 this line is plain text, and the only sign of the package.
_NOT_BUILT = re.compile(rb"FAIL\s+(\S+) \[(?:build|setup) failed\]")
_FRAMING = re.compile(r"\s*(?:=== [A-Z]+ |--- [A-Z]+: |(?:PASS|FAIL)\s*$|FAIL\t|$)")
_CRASH = ("panic: ", "fatal error: ")
_KEPT_LINES = 12
_MOST_LINES = 4000


@attrs.define
class _Output:
    """The lines that explain a failure: the start of a panic, or else the last ones."""

    lines: list[str] = attrs.field(factory=list)
    crashed: bool = False
    every: list[str] = attrs.field(factory=list)
    """All the lines, or of too many the first and the last."""

    def add(self, line: str) -> None:
        if line.startswith(_CRASH) and not self.crashed:
            self.lines, self.crashed = [], True
        if not _FRAMING.match(line):
            self.lines.append(line)
            self.every.append(line)
            if len(self.every) > _MOST_LINES:
                middle = _MOST_LINES // 2
                self.every[middle : middle + 2] = ["[…]\n"]
        if len(self.lines) > _KEPT_LINES:
            self.lines.pop(-1 if self.crashed else 0)

    @property
    def text(self) -> str:
        return "".join(self.lines)

    def fields(self) -> Fields:
        return {"message": self.text, "failure_text": "".join(self.every)}


@attrs.define
class _Test:
    name: str
    line: int
    started_at: object
    outcome: str | None = None
    elapsed: float | None = None
    paused: bool = False
    output: _Output = attrs.field(factory=_Output)

    def fields(self, package_passed: bool) -> Fields:
        outcome, failure_class = self.outcome, "panic" if self.output.crashed else None
        if outcome is None and package_passed:
            # Output with no final line feed can hide the verdict.
            outcome = "passed"
        elif outcome is None and self.paused:
            outcome, failure_class = "ungradable", "interrupted"
        if self.output.text.startswith("panic: test timed out"):
            failure_class = "timeout"
        fields = {
            "outcome": outcome or "failed",
            "started_at": self.started_at,
            "duration_s": self.elapsed,
        }
        if outcome != "passed":
            fields |= {"failure_class": failure_class, **self.output.fields()}
        return fields


@attrs.define
class _Package:
    """One run of one package's test binary."""

    name: str
    line: int
    started_at: object
    announced: bool
    outcome: str | None = None
    cached: bool = False
    tests: list[_Test] = attrs.field(factory=list)
    latest: dict[str, _Test] = attrs.field(factory=dict)
    output: _Output = attrs.field(factory=_Output)

    def add(self, number: int, event: Any) -> None:
        action, name = event["Action"], event.get("Test")
        test = self.latest.get(name)
        ends_unannounced = action in _OUTCOMES and (test is None or test.outcome)
        if name and (action == "run" or ends_unannounced):
            test = self.latest[name] = _Test(name, number, event.get("Time"))
            self.tests.append(test)
        if action == "output":
            text = event.get("Output") or ""
            self.cached |= not name and text.startswith("ok ") and "\t(cached)" in text
            (test.output if test and not _is_benchmark(test) else self.output).add(text)
        elif test is None:
            self.outcome = _OUTCOMES.get(action)
        elif action in _OUTCOMES:
            test.outcome, test.elapsed = _OUTCOMES[action], measured(event.get("Elapsed"))
            if action == "pass":
                test.output.every.clear()
        else:
            test.paused = action == "pause"

    @property
    def is_cut(self) -> bool:
        """Whether the stream should not end here, with no verdict on the package."""
        unfinished = [test for test in self.tests if not test.outcome]
        if any(test.output.crashed for test in unfinished):
            return False
        return self.announced or bool(unfinished)

    def rows(self) -> list[tuple[int, Fields]]:
        rows = []
        for test in self.tests:
            # A benchmark gets no verdict unless it fails or skips.
            if test.outcome or not _is_benchmark(test):
                fields = test.fields(self.outcome == "passed")
                fields |= {"case_id": case_name(self.name, test.name), "cached": self.cached}
                rows.append((test.line, fields))
        if self.outcome == "failed" and all(fields["outcome"] != "failed" for _, fields in rows):
            failure = {
                "case_id": case_name(self.name) or "(package)",
                "outcome": "failed",
                "started_at": self.started_at,
                "failure_class": OUTSIDE_TESTS,
                **self.output.fields(),
            }
            rows.append((self.line, failure))
        return rows


def _is_benchmark(test: _Test) -> bool:
    return test.name.startswith("Benchmark")


def _recognise(source: Source) -> bool:
    return _EVENT.search(source.head) is not None


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    executions = Executions()
    # `-count` repeats within one run of a package; a rerun of failures is another run.
    failed_before: set[str] = set()
    for package in _packages(source):
        rows = package.rows()
        for line, fields in rows:
            case_id = fields["case_id"]
            yield line, fields | executions.number(case_id, is_retry=case_id in failed_before)
            failed_before.discard(case_id)
        failed_before.update(row["case_id"] for _, row in rows if row["outcome"] == "failed")


def _packages(source: Source) -> Iterator[_Package]:
    """Each run of a package, once it has ended."""
    running: dict[str, _Package] = {}
    builds: defaultdict[str, _Output] = defaultdict(_Output)
    number = 0
    for number, event in _events(source):
        action, name = event["Action"], event.get("Package", "")
        if action.startswith("build-"):
            builds[event["ImportPath"]].add(event.get("Output") or "")
            continue
        if action == "start" and name in running:
            yield _unended(source, number, running.pop(name))
        if name not in running:
            running[name] = _Package(name, number, event.get("Time"), announced=action == "start")
        package = running[name]
        with errors_at(source, number):
            package.add(number, event)
        if package.outcome:
            package.output = builds.get(event.get("FailedBuild"), package.output)
            yield running.pop(name)
    for package in running.values():
        yield _unended(source, number, package)


def _unended(source: Source, number: int, package: _Package) -> _Package:
    if package.is_cut:
        raise source.error(number, f"package {package.name} never ends; the log was cut short")
    return package


def _events(source: Source) -> Iterator[tuple[int, Any]]:
    """The events among whatever else `go` and the compiler printed."""
    noise = _Output()
    unknown_actions = set()
    for number, line in source.lines():
        if line.startswith(b'{"') or line.strip() == b"{" or b'"Action":' in line:
            event = source.parse_json(line[max(line.find(b'{"'), 0) :], number)
            action = event.get("Action") if isinstance(event, dict) else None
            if action in _ACTIONS:
                yield number, event
            elif action and action not in unknown_actions:
                unknown_actions.add(action)
                source.warn(number, f"the unknown action {shown(action)} is passed over")
        elif not_built := _NOT_BUILT.match(line):
            name = not_built[1].decode(errors="replace")
            yield number, {"Action": "output", "Package": name, "Output": noise.text}
            yield number, {"Action": "fail", "Package": name}
            noise = _Output()
        else:
            noise.add(line.decode(errors="replace") + "\n")


FORMAT = Format(name="go-test-json", recognise=_recognise, read=_read)
