"""The Test Anything Protocol, versions 12 to 14."""

import re
from collections.abc import Iterator
from itertools import takewhile
from textwrap import dedent

import attrs

from ledger.errors import counted
from ledger.formats.base import Format, Occurrences, ReadOptions, Row, case_name
from ledger.formats.common.project_paths import is_absolute, project_path
from ledger.formats.common.reports import OUTSIDE_TESTS, UNNAMED, failed_run, seconds
from ledger.records.values import strip_ansi
from ledger.sources.source import Source

_VERSION = re.compile(r"TAP version \d+$", re.IGNORECASE)
_PLAN = re.compile(r"1\.\.(\d{1,18})\s*(?:#.*)?$")
_POINT = re.compile(r"(?P<not>not )?ok(?: +(?P<number>\d+))?(?: +-)?(?P<rest>[\s#].*)?$")
_DIRECTIVE = re.compile(r"(?:^|\s)#\s*(?:skip\S*|todo\b\S*)(.*)", re.IGNORECASE)
_TIME = re.compile(r"\s# time=(\d+(?:\.\d+)?)(ms|s)\b")
_ESCAPE = re.compile(r"\\([\\#])")
_SUBTEST = "# Subtest: "
_PROVE_SCRIPT = re.compile(r"(\S+\.t) \.{2,}$")
_PROVE_FAILURE = re.compile(r"Dubious, test returned|No subtests run|Failed \d+/\d+ subtests")
_FAILED_TOTAL = re.compile(r"# fail +[1-9]\d*$|Result: FAIL$")
_SCRIPT_SUFFIX = re.compile(r"\.[cm]?[jt]sx?$")
_MAX_BANNER_LINES = 10
_MAX_DETAIL_LINES = 200


@attrs.define
class _Point:
    """An `ok` or `not ok` line, with what belongs to it."""

    line: int
    name: str
    outcome: str
    script: str | None = None
    reason: str | None = None
    duration: float | None = None
    is_group: bool = False
    children: list["_Point"] = attrs.field(factory=list)
    yaml: list[str] = attrs.field(factory=list)
    comments: list[str] = attrs.field(factory=list)

    def detail(self, key: str) -> str | None:
        """The first text under `key` in the YAML block, which is often not valid YAML."""
        for index, line in enumerate(self.yaml):
            name, _, value = line.strip().partition(": ")
            if name == key and value.startswith(("|", ">")):
                return _block(self.yaml[index + 1 :], _indent(line))
            if name == key:
                quoted = value[:1] in "'\"" and value[:1] == value[-1:]
                return value[1:-1] if quoted else value
        return None

    @property
    def holds_failure(self) -> bool:
        return any(child.result == "failed" or child.holds_failure for child in self.children)

    @property
    def result(self) -> str:
        return "ungradable" if self.detail("failureType") == "cancelledByParent" else self.outcome

    @property
    def is_summary(self) -> bool:
        """Whether the line only repeats the verdict of its subtests."""
        if self.outcome == "failed":
            return self.holds_failure and self.detail("failureType") in (None, "subtestsFailed")
        is_group = self.is_group or self.detail("type") == "suite"
        return bool(self.children) or (is_group and self.outcome == "passed")


class _Parser:
    """Builds the tree of points. A parent follows its subtests, or opens them with a brace."""

    def __init__(self) -> None:
        self.points: list[tuple[int, _Point]] = []
        """The points with no parent yet, each with its indentation."""
        self.planned: int | None = None
        self.ran = 0
        self.bailed_out = False
        self.has_not_ok = False
        self.failed_total: tuple[int, str] | None = None
        """The line of a summary that says that the run failed."""
        self._script: str | None = None
        self._announced: dict[int, str] = {}
        self._last: _Point | None = None
        self._yaml_indent: int | None = None

    def feed(self, number: int, line: str) -> None:
        indent, text = _indent(line), line.strip()
        if self._takes_as_yaml(line, indent, text):
            return
        if _FAILED_TOTAL.match(line):
            self.failed_total = number, line
        if point := _POINT.match(text):
            # Unnumbered, it can be a test's own output, or the verdict of `prove` on a script.
            if point["number"] or not (indent % 4 or (self._script and text == "ok")):
                self._add(indent, _parse_point(number, point))
                if indent == 0:
                    self.ran += 1
        elif text.startswith("#"):
            self._add_comment(indent, text)
        elif text:
            self._last = None
            self._add_other(number, indent, text)

    def _takes_as_yaml(self, line: str, indent: int, text: str) -> bool:
        if self._last is None:
            return False
        if self._yaml_indent is None:
            self._yaml_indent = indent if indent and text == "---" else None
            return self._yaml_indent is not None
        if (text and indent < self._yaml_indent) or (text == "..." and indent == self._yaml_indent):
            self._yaml_indent = None
            return False
        if len(self._last.yaml) < _MAX_DETAIL_LINES:
            self._last.yaml.append(line)
        return True

    def _add(self, indent: int, point: _Point) -> None:
        self.has_not_ok |= point.outcome == "failed"
        point.children, point.script = self._take_deeper(indent), self._script
        self.points.append((indent, point))
        self._announced = {at: name for at, name in self._announced.items() if at < indent}
        self._last = point

    def _take_deeper(self, indent: int) -> list[_Point]:
        deeper = []
        while self.points and self.points[-1][0] > indent:
            deeper.append(self.points.pop()[1])
        return deeper[::-1]

    def _add_comment(self, indent: int, text: str) -> None:
        if text.startswith(_SUBTEST):
            self._announced[indent], self._last = _name(text.removeprefix(_SUBTEST)), None
        elif self._last and len(self._last.comments) < _MAX_DETAIL_LINES:
            self._last.comments.append(text[1:].strip())

    def _add_other(self, number: int, indent: int, text: str) -> None:
        if indent == 0 and (plan := _PLAN.match(text)):
            # Streams may be joined, each with a plan of its own.
            self.planned = (self.planned or 0) + int(plan[1])
        elif script := _PROVE_SCRIPT.match(text):
            self._script = project_path(script[1])
        elif self._script and _PROVE_FAILURE.match(text):
            self._fail_script(number, text)
        elif text == "}":
            self._close_brace(indent)
        elif text.lower().startswith("bail out!") and not self.bailed_out:
            self._bail_out(number, text)

    def _fail_script(self, number: int, text: str) -> None:
        """`prove` has seen the script end, so an unmet plan is its failure and no cut file."""
        own = takewhile(lambda entry: entry[1].script == self._script, reversed(self.points))
        if (self.planned or 0) != self.ran or all(point.outcome != "failed" for _, point in own):
            self.points.append((0, _Point(number, "", "failed", self._script, reason=text)))
        self.planned = self.ran

    def _close_brace(self, indent: int) -> None:
        parent = next((point for at, point in reversed(self.points) if at <= indent), None)
        if parent and parent.is_group and not parent.children:
            parent.children = self._take_deeper(indent)

    def _bail_out(self, number: int, text: str) -> None:
        # Subtests that are still open get no parent line, but their cases need its name.
        for indent, name in sorted(self._announced.items(), reverse=True):
            self._add(indent, _Point(number, name, "passed", is_group=True))
        for indent in sorted({at for at, point in self.points if point.is_group}, reverse=True):
            self._close_brace(indent)
        self.bailed_out = True
        self.points.append((0, _Point(number, "(bail out)", "failed", self._script, reason=text)))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _block(lines: list[str], indent: int) -> str:
    inside = takewhile(lambda line: not line or _indent(line) > indent, lines)
    return "\n".join(line.strip() for line in inside)


def _name(description: str) -> str:
    # Node names a file that fails to load by its absolute path.
    name = _ESCAPE.sub(r"\1", description.strip())
    is_script = _SCRIPT_SUFFIX.search(name) and is_absolute(name)
    return project_path(name) if is_script else name


def _parse_point(number: int, match: re.Match[str]) -> _Point:
    point = _Point(number, "", "failed" if match["not"] else "passed")
    text = match["rest"] or ""
    if text.endswith(" {"):
        text, point.is_group = text[:-2], True
    if time := _TIME.search(text):
        point.duration = seconds(float(time[1])) if time[2] == "ms" else float(time[1])
        text = text[: time.start()] + text[time.end() :]
    if directive := _DIRECTIVE.search(text):
        text, point.outcome, point.reason = text[: directive.start()], "skipped", directive[1]
    point.name = _name(text) or UNNAMED
    return point


def _recognise(source: Source) -> bool:
    if source.head.startswith(("{", "[", "<")):
        return False
    lines = (line.strip() for line in strip_ansi(source.head).splitlines())
    content = [line for line in lines if line and not line.startswith("#")]
    # A package manager's banner may come first.
    opening = content[:_MAX_BANNER_LINES]
    # Documents and source code quote TAP, between fences or triple quotes.
    if not opening or any(mark in "".join(opening) for mark in ("```", '"""')):
        return False
    first = _POINT.match(opening[0])
    if _PROVE_SCRIPT.match(opening[0]):
        return True
    if any(map(_VERSION.match, opening)) or (first and first["number"] == "1"):
        return True
    if len(content) == 1:
        return bool(_PLAN.match(content[0]) or content[0].startswith("Bail out!"))
    has_point = any(_POINT.match(line) or line.startswith("Bail out!") for line in opening)
    return has_point and any(map(_PLAN.match, content))


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    parser, number = _Parser(), 1
    for number, line in source.lines():
        parser.feed(number, strip_ansi(line.decode(errors="replace")).rstrip())
    if not parser.bailed_out and parser.planned != parser.ran:
        plan = "no plan" if parser.planned is None else f"a plan of {parser.planned:,}"
        cause = f"{counted(parser.ran, 'test')} and {plan}; the run died or the file was cut short"
        raise source.error(number, cause)
    occurrences = Occurrences()
    for _, point in parser.points:
        yield from _rows(point, point.script, occurrences, excused=False)
    has_failure = parser.has_not_ok or any(each.outcome == "failed" for _, each in parser.points)
    if parser.failed_total and not has_failure:
        yield parser.failed_total[0], failed_run(parser.failed_total[1])


def _rows(point: _Point, parent: str | None, seen: Occurrences, excused: bool) -> Iterator[Row]:
    case_id = seen.case_id(case_name(parent, point.name))
    for child in point.children:
        yield from _rows(child, case_id, seen, excused or point.outcome == "skipped")
    if point.is_summary:
        return
    outcome = "skipped" if excused else point.result
    milliseconds = point.detail("duration_ms") or ""
    is_timed = milliseconds.replace(".", "", 1).isdecimal()
    fields = {
        "case_id": case_id,
        "outcome": outcome,
        "duration_s": seconds(float(milliseconds)) if is_timed else point.duration,
        "labels": {"file": point.script},
        "message": point.reason,
    }
    if outcome in ("failed", "ungradable"):
        comments = None if point.yaml else "\n".join(point.comments)
        fields["message"] = (
            point.reason or point.detail("message") or point.detail("error") or comments
        )
        fields["failure_text"] = dedent("\n".join(point.yaml or point.comments))
        fields["failure_class"] = OUTSIDE_TESTS if point.reason else point.detail("failureType")
    yield point.line, fields


FORMAT = Format(name="tap", recognise=_recognise, read=_read)
