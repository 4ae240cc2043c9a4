"""NUnit 3's own XML, `TestResult.xml`: suites within suites, down to the cases."""

import re
from collections.abc import Iterator
from pathlib import PureWindowsPath

import attrs

from ledger.formats.base import Fields, Format, Occurrences, ReadOptions, Row, case_name
from ledger.formats.common import reports, verdicts
from ledger.formats.common.evals import errors_at
from ledger.formats.common.xml_stream import Attributes, XmlStream, root_name
from ledger.sources.archives import natural_key
from ledger.sources.source import Source

_OUTCOMES = {
    **dict.fromkeys(("passed", "warning"), "passed"),
    **dict.fromkeys(("skipped", "inconclusive"), "skipped"),
    "failed": "failed",
    "cancelled": "ungradable",
}
_NODES = ("test-run", "test-suite", "test-case")
# `--explore` lists tests under the same root, with no result.
_HAS_RESULT = re.compile(r"<test-(?:run|suite|case)\s[^>]*\bresult\s*=").search
_EXCEPTION = re.compile(r"([\w.]{1,200}Exception) : ").match


@attrs.define
class _Node:
    tag: str
    line: int
    attributes: Attributes
    texts: dict[str, str] = attrs.field(factory=dict)
    """The message, the stack trace and the output, by their tags."""
    holds_failure: bool = False

    @property
    def verdict(self) -> Fields:
        was_cancelled = self.attributes.get("label") == "Cancelled"
        status = "cancelled" if was_cancelled else self.attributes.get("result")
        return verdicts.verdict(status, _OUTCOMES)

    @property
    def is_trial(self) -> bool:
        """A suite is one only for a failure that none of its cases shows."""
        if self.tag == "test-case":
            return True
        has_failed = self.attributes.get("result", "").startswith("Failed")
        return has_failed and (not self.holds_failure or self.attributes.get("site") == "TearDown")

    @property
    def name(self) -> str:
        name, full_name = self.attributes.get("name", ""), self.attributes.get("fullname", "")
        if self.tag == "test-run":
            return reports.RUN
        if self.attributes.get("type") in ("Assembly", "Project"):
            return case_name(PureWindowsPath(name or full_name).name or reports.UNNAMED)
        if self.tag == "test-suite" or not name:
            return case_name(full_name or name or reports.UNNAMED)
        # Unlike `classname`, the full name has the arguments of a parameterised fixture.
        if full_name.endswith(f".{name}"):
            return case_name(full_name.removesuffix(f".{name}"), name)
        return case_name(self.attributes.get("classname"), name)

    def fields(self) -> Fields:
        message, trace = self.texts.get("message"), self.texts.get("stack-trace")
        if self.tag != "test-case":
            return verdicts.failure_outside_tests(message, trace)
        fields = self.verdict
        if fields["outcome"] == "failed":
            outputs = [("output", self.texts.get("output"))]
            fields["failure_text"] = reports.failure_text(message, trace, outputs=outputs)
            if exception := _EXCEPTION(message or ""):
                fields["failure_class"] = exception[1]
        duration, start = self.attributes.get("duration"), self.attributes.get("start-time", "")
        return fields | {
            "message": message,
            "duration_s": reports.measured(duration.replace(",", ".")) if duration else None,
            "started_at": start if start and not start.startswith("0001-") else None,
        }


class _Report:
    def __init__(self, source: Source) -> None:
        self.trials: list[_Node] = []
        self._stream = XmlStream(source)
        self._open: list[_Node] = []
        self._in_explanation = False
        for _ in self._stream.parse(self._start, self._end):
            pass

    def _start(self, tag: str, attributes: Attributes) -> None:
        tag = self._stream.enter(tag)
        if self._stream.depth == 1 and tag != "test-run":
            self._stream.fail(f"expected <test-run>, got <{tag}>")
        if tag in _NODES:
            self._open.append(_Node(tag, self._stream.parser.CurrentLineNumber, attributes))
        elif tag in ("failure", "reason"):
            self._in_explanation = True
        elif self._is_kept(tag):
            self._stream.collect_text()

    def _end(self, tag: str) -> None:
        tag = self._stream.leave(tag)
        if tag in _NODES:
            self._close(self._open.pop())
        elif tag in ("failure", "reason"):
            self._in_explanation = False
        elif self._is_kept(tag):
            self._open[-1].texts[tag] = self._stream.take_text()

    def _is_kept(self, tag: str) -> bool:
        return tag == "output" or (tag in ("message", "stack-trace") and self._in_explanation)

    def _close(self, node: _Node) -> None:
        if not node.is_trial:
            return
        self.trials.append(node)
        if node.tag != "test-case" or node.verdict["outcome"] == "failed":
            for parent in self._open:
                parent.holds_failure = True


def _recognise(source: Source) -> bool:
    return root_name(source) == "test-run" and _HAS_RESULT(source.head) is not None


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    trials, occurrences = _Report(source).trials, Occurrences()
    # Parallel tests stand in finishing order, and ids follow the order of discovery.
    trials.sort(key=lambda node: natural_key(node.attributes.get("id", "")))
    for node in trials:
        with errors_at(source, node.line):
            fields = node.fields()
        yield node.line, {"case_id": occurrences.case_id(node.name), **fields}


FORMAT = Format(name="nunit", recognise=_recognise, read=_read)
