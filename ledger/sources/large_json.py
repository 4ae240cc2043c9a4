"""Read a JSON document whose long lists stay in the file, and are parsed a few items at a time.

The standard library's scanner does the parsing, on a window that slides over the file. So a
large document is accepted and refused just as a small one is, and in the same words.
"""

import json
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

WINDOW_BYTES = 2**17
# A number, word or escape that stops this close to the window's end may go on beyond it.
_MARGIN = 16
_SPACE = re.compile(r"[ \t\n\r]*")
# A comma and the start of an item, up to its first key: as a rule, the same all along a list.
_JOINT = re.compile(r',\s*(?:\{\s*"\w*"|.)')
_scan = json.JSONDecoder().raw_decode

Parse = Callable[[bytes], Any]


class MalformedError(Exception):
    def __init__(self, cause: str, offset: int) -> None:
        super().__init__(cause, offset)
        self.cause, self.offset = cause, offset


class LongList(Sequence[Any]):
    """A list that is read from its file each time that it is used. Items come whole."""

    def __init__(self, path: Path, parse: Parse, cuts: Sequence[int], length: int) -> None:
        """`cuts` are the offsets of its brackets, and of some of the commas between its items."""
        self._path, self._parse, self._cuts, self._length = path, parse, cuts, length

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        for before, after in pairwise(self._cuts if self._length else ()):
            yield from self._between(before, after)

    def __getitem__(self, index: Any) -> Any:
        position = range(self._length)[index]
        if position == 0:  # spares finding every item
            return next(iter(self))
        return self._between(*self._every_cut[position : position + 2])[0]

    @cached_property
    def _every_cut(self) -> Sequence[int]:
        return _Scanner(self._path, self._parse, self._cuts[0], self._cuts[-1] + 1).every_cut()

    def _between(self, before: int, after: int) -> Any:
        return self._parse(b"[%b]" % _read(self._path, before + 1, after))


LISTS = (list, LongList)
"""For `isinstance`, in an outline."""


def read_outline(path: Path, parse: Parse, end: int) -> Any:
    """The value in the file's first `end` bytes, all of which are checked."""
    scanner = _Scanner(path, parse, 0, end)
    value = scanner.value()
    if scanner.peek():
        raise MalformedError("Extra data", scanner.offset)
    return value


def line_and_column(path: Path, offset: int) -> tuple[int, int]:
    line = column = 1
    for start in range(0, offset, WINDOW_BYTES):
        chunk = _read(path, start, min(start + WINDOW_BYTES, offset))
        _, newline, rest = chunk.rpartition(b"\n")
        characters = len(rest.translate(None, bytes(range(0x80, 0xC0))))  # UTF-8's first bytes
        line += chunk.count(b"\n")
        column = (1 if newline else column) + characters
    return line, column


def _read(path: Path, start: int, end: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(end - start)


class _Scanner:
    """Finds where values end. Its window is Latin-1, so that each character is one byte."""

    def __init__(self, path: Path, parse: Parse, start: int, end: int) -> None:
        self._path, self._parse, self._end = path, parse, end
        self.offset = self._window_start = self._window_end = start
        self._window = ""

    def peek(self) -> str:
        """Pass over white space, and give the next character; nothing at the end."""
        while True:
            self._fill(WINDOW_BYTES)
            space = _SPACE.match(self._window, self._index)
            self.offset += len(space[0]) if space else 0
            if self.offset < self._window_end or self._window_end == self._end:
                return self._window[self._index : self._index + 1]

    def value(self, *, keep: bool = True) -> Any:
        """Check the next value. It is parsed only to `keep` it."""
        opening, size = self.peek(), WINDOW_BYTES
        while (end := self._end_of_value()) is None:
            if opening == "{":
                return self._object(keep)
            if opening == "[":
                return self._list()
            size *= 4
            self._fill(size)
        start, self.offset = self._index, self._window_start + end
        return self._parse(self._window[start:end].encode("latin-1")) if keep else None

    def every_cut(self) -> Sequence[int]:
        """The offsets of the brackets and commas of a list that has been checked."""
        cuts = array("Q", [self.offset])
        while self._take("[,]") != "]":
            self.value(keep=False)
            self.peek()
            cuts.append(self.offset)
        return cuts

    @property
    def _index(self) -> int:
        return self.offset - self._window_start

    def _fill(self, size: int) -> None:
        if self._window_end < min(self.offset + size, self._end):
            self._window_start = self.offset
            self._window_end = min(self.offset + 2 * size, self._end)
            self._window = _read(self._path, self.offset, self._window_end).decode("latin-1")

    def _end_of_value(self) -> int | None:
        """Where in the window the next value ends, or `None` if it may not end there."""
        is_last = self._window_end == self._end
        safe = len(self._window) - _MARGIN
        try:
            _, end = _scan(self._window, self._index)
        except json.JSONDecodeError as error:
            if is_last or (error.pos < safe and not error.msg.startswith("Unterminated")):
                raise MalformedError(error.msg, self._window_start + error.pos) from None
            return None
        return end if is_last or end < safe else None

    def _take(self, marks: str) -> str:
        mark = self.peek()
        if not mark or mark not in marks:
            raise MalformedError(f"Expecting '{marks[0]}' delimiter", self.offset)
        self.offset += 1
        return mark

    def _object(self, keep: bool) -> dict[str, Any]:
        members: dict[str, Any] = {}
        self._take("{")
        mark = self._take("}") if self.peek() == "}" else ","
        while mark == ",":
            if self.peek() != '"':
                cause = "Expecting property name enclosed in double quotes"
                raise MalformedError(cause, self.offset)
            key = self.value(keep=keep)
            self._take(":")
            members[key] = self.value(keep=keep)
            mark = self._take(",}")
        return members

    def _list(self) -> LongList:
        cuts, length = [self.offset], 0
        self._take("[")
        mark = self._take("]") if self.peek() == "]" else ","
        while mark == ",":
            self.value(keep=False)
            length += 1
            if self.peek() == "," and self.offset - cuts[-1] >= WINDOW_BYTES:
                cuts.append(self.offset)
                length += self._skip_items()
            mark = self._take(",]")
        return LongList(self._path, self._parse, [*cuts, self.offset - 1], length)

    def _skip_items(self) -> int:
        """From a comma, check in one call the items that fill the window, and count them.

        Where the last of them ends is a guess, which is right if they parse as a list.
        """
        joint = _JOINT.match(self._window, self._index)
        cut = self._window.rfind(joint[0], self._index) if joint else self._index
        try:
            items = json.loads(f"[{self._window[self._index + 1 : cut]}]")
        except ValueError:
            return 0
        if items:
            self.offset = self._window_start + cut
        return len(items)
