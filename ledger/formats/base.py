"""What a result format is. `docs/importing.md` shows how another package adds one."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import attrs

from ledger.errors import shown
from ledger.records.canonical import digest
from ledger.records.values import MAX_NAME_CHARS, strip_ansi
from ledger.sources.source import Place, Source

Json = Mapping[str, Any]
Fields = dict[str, Any]
Row = tuple[Place, Fields]
"""Where an execution stands in its file, and its trial fields. `None` values are absent.

A failure may also have `failure_text`: its traceback and output, which the import keeps as a blob.
"""


class PromptText(NamedTuple):
    """A row's `prompt`, where the file holds the text. The import stores it as a record."""

    name: str
    text: str


class Texts(dict[str, str]):
    """A row's `artifacts`, where the file holds their text. The import stores each as a blob."""


@attrs.define
class Doubts:
    """What a reader saw in one file and cannot settle. The import warns of it."""

    causes: dict[str, str] = attrs.field(factory=dict)
    """By the option that would settle each."""
    scopes: dict[str, set[str]] = attrs.field(factory=dict)
    """The file's suites or projects. In a file of other ones, the same id is another test."""

    def note(self, option: str, cause: str) -> None:
        self.causes.setdefault(option, cause)

    def note_namesakes(self, scope: str, name: str) -> None:
        cause = f"tests of more than one {scope} seem to share the name {shown(name, 200)}"
        self.note(f"--name-by {scope}", cause)


@attrs.frozen
class ReadOptions:
    """What the user said about how to read files."""

    pass_mark: float | None = None
    """The least score that passes, where a file has only scores. Each format has a default."""
    mapping: Mapping[str, str] = attrs.field(factory=dict)
    """Trial field to column, for tables."""
    given: frozenset[str] = frozenset()
    """The fields that flags set on every trial, so that the file need not."""
    outputs: bool = False
    """Whether to keep what was asked and said, and the samples' metadata."""
    name_by: frozenset[str] = frozenset()
    """What each case id is to hold, where the file has it: `suite`, `project`, `file`, `input`."""
    doubts: Doubts = attrs.field(factory=Doubts, eq=False)


@attrs.frozen(kw_only=True)
class Format:
    """A reader of one kind of result file, found through the `ledger.formats` entry point."""

    name: str
    recognise: Callable[[Source], bool]
    """Whether the content is of this format. It should be quick, and say yes to a cut file."""
    read: Callable[[Source, ReadOptions], Iterator[Row]]
    """One row per execution, earlier attempts first. It raises `source.error(...)`."""
    numbered: bool = False
    """Whether case, run, `repetition` and `retry` identify an execution even across files.

    If so, rows that have one of those numbers get no `part`. Otherwise a row without a `part`
    gets the file's digest, which keeps shards apart.
    """
    free_rows: bool = False
    """Whether a case may simply appear again, so that each unnumbered row is its own trial."""
    line_by_line: bool = False
    """Whether lines are independent, so that a large file can be read on several cores."""
    fallback: bool = False
    """Whether to ask this format only after all others have said no."""


def case_name(*parts: object) -> str:
    """`file::suite::name` from the parts that are present, short enough to store."""
    name = "::".join([str(part) for part in parts if part is not None and part != ""])
    if "\x1b" in name:
        name = strip_ansi(name)
    if len(name) > MAX_NAME_CHARS // 2:
        return f"{name[:1000]}…{digest(name.encode(errors='replace'))[:16]}"
    return name


class Occurrences:
    """Gives each repeat of a name its own case, so that parameter rows never look flaky."""

    def __init__(self) -> None:
        # Hashes, not names: a file may hold millions.
        self._seen: dict[int, int] = {}

    def case_id(self, name: str) -> str:
        """`name` the first time, then `name #2`, `name #3`."""
        key = hash(name)
        count = self._seen[key] = self._seen.get(key, 0) + 1
        return name if count == 1 else self.case_id(f"{name} #{count}")
