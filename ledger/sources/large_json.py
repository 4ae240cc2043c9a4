"""Read a JSON document whose long lists and objects stay in the file.

One pass checks the text, and divides each long list or object into stretches of items, which are
parsed when they are used. The standard library's scanner does the checking, on a window that
slides over the file. So a large document is refused just as a small one is, in the same words.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

import attrs

# Parsed, JSON takes up to 30 times its size.
MOST_BYTES_PARSED_WHOLE = 4 * 2**20
LONG_BYTES = 2**20
WINDOW_BYTES = 2**17
# A number, word or escape that stops this close to the window's end may go on beyond it.
_MARGIN = 16
_BRACKETS = {"[": "[]", "{": "{}"}
_SPACE = re.compile(r"[ \t\n\r]*")
# A comma and the start of an item, up to its first key: as a rule, the same all along a list.
_JOINT = re.compile(r',\s*(?:\{\s*"\w*"|.)')
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_scan = json.JSONDecoder().raw_decode

Parse = Callable[[bytes], Any]


class MalformedError(Exception):
    def __init__(self, cause: str, offset: int) -> None:
        super().__init__(cause, offset)
        self.cause, self.offset = cause, offset


@attrs.define
class _Stretch:
    """Where some neighbouring items lie, none of them long."""

    start: int
    end: int
    length: int


@attrs.frozen
class _LongItem:
    key: str | None
    value: "_Container"
    length = 1


@attrs.frozen
class _Container:
    """A long list or object, divided into parts that are read one at a time."""

    path: Path
    parse: Parse
    brackets: str
    parts: list[_Stretch | _LongItem]

    def outline(self) -> Any:
        if self.brackets == "[]":
            return LongList(self)
        # Most objects are long only for what they wrap, and are small without it.
        size = sum(part.end - part.start for part in self.parts if isinstance(part, _Stretch))
        members = LongObject(self)
        return members if size > MOST_BYTES_PARSED_WHOLE else dict(members.items())

    def read(self, part: _Stretch | _LongItem) -> Any:
        """The items of one part, as a list or a dictionary."""
        if isinstance(part, _LongItem):
            value = part.value.outline()
            return [value] if part.key is None else {part.key: value}
        with self.path.open("rb") as file:
            text = _read(file, part.start, part.end)
        return self.parse(b"[%b]" % text if self.brackets == "[]" else b"{%b}" % text)


class LongList(Sequence[Any]):
    """A list that is read from its file at each use. A loop is quicker than an index."""

    def __init__(self, container: _Container) -> None:
        self._container = container

    def __len__(self) -> int:
        return sum(part.length for part in self._container.parts)

    def __iter__(self) -> Iterator[Any]:
        for part in self._container.parts:
            yield from self._container.read(part)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return list(self)[index]
        return next(islice(self, range(len(self))[index], None))

    def __repr__(self) -> str:
        return "[…]"


class LongObject(Mapping[str, Any]):
    """An object that is read from its file at each use. `items` is quicker than many keys."""

    def __init__(self, container: _Container) -> None:
        self._container = container

    def __len__(self) -> int:
        return sum(part.length for part in self._container.parts)

    def __iter__(self) -> Iterator[str]:
        return (key for key, _ in self.items())

    def __getitem__(self, key: str) -> Any:
        for part in reversed(self._container.parts):  # of two equal keys, the last holds
            if key in (members := self._container.read(part)):
                return members[key]
        raise KeyError(key)

    def items(self) -> Iterator[tuple[str, Any]]:  # type: ignore[override]
        for part in self._container.parts:
            yield from self._container.read(part).items()

    def __repr__(self) -> str:
        return "{…}"


LISTS, OBJECTS = (list, LongList), (dict, LongObject)
"""For `isinstance`, in an outline."""


def in_memory(value: LongList | LongObject) -> list[Any] | dict[str, Any]:
    """For the `default` of `json.dumps`."""
    return dict(value.items()) if isinstance(value, LongObject) else list(value)


def read_outline(path: Path, parse: Parse, end: int) -> Any:
    """The value in the file's first `end` bytes, all of which are checked."""
    with path.open("rb") as file:
        scanner = _Scanner(path, parse, file, end)
        value = scanner.value()
        if scanner.peek():
            raise MalformedError("Extra data", scanner.offset)
    return value


def read_members(path: Path, parse: Parse) -> Iterator[tuple[str, Any]]:
    """Each key and value of a file that is one sound object, even where a key stands twice."""
    with path.open("rb") as file:
        scanner = _Scanner(path, parse, file, path.stat().st_size)
        for _ in scanner.each_item("{}"):
            yield scanner.key(), scanner.value()


def line_and_column(path: Path, offset: int) -> tuple[int, int]:
    line = column = 1
    with path.open("rb") as file:
        while chunk := file.read(min(WINDOW_BYTES, offset - file.tell())):
            _, newline, rest = chunk.rpartition(b"\n")
            line += chunk.count(b"\n")
            column = (1 if newline else column) + len(rest.translate(None, _CONTINUATION_BYTES))
    return line, column


def _read(file: IO[bytes], start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)


class _Scanner:
    """Finds where values end. Its window is Latin-1, so that each character is one byte."""

    def __init__(self, path: Path, parse: Parse, file: IO[bytes], end: int) -> None:
        self._path, self._parse, self._file, self._end = path, parse, file, end
        self.offset = self._window_start = self._window_end = 0
        self._window = ""

    def peek(self) -> str:
        """Pass over white space, and give the next character; nothing at the end."""
        while True:
            self._fill(WINDOW_BYTES)
            space = _SPACE.match(self._window, self._index)
            self.offset += len(space[0]) if space else 0
            if self.offset < self._window_end or self._window_end == self._end:
                return self._window[self._index : self._index + 1]

    def value(self) -> Any:
        self.peek()
        start = self.offset
        if long := self._skip_value():
            return long.outline()
        return self._parse(_read(self._file, start, self.offset))

    def key(self) -> str:
        if self.peek() != '"':
            raise MalformedError("Expecting property name enclosed in double quotes", self.offset)
        key: str = self.value()
        self._take(":")
        return key

    def each_item(self, brackets: str) -> Iterator[int]:
        """Take the brackets and commas, and give the offset of each item for the caller to take."""
        opening, closing = brackets[0], brackets[1]
        self._take(opening)
        mark = self._take(closing) if self.peek() == closing else ","
        while mark == ",":
            yield self.offset
            mark = self._take(f",{closing}")

    def _skip_value(self) -> _Container | None:
        """Check the next value. If it is a long list or object, give its parts."""
        opening, start, size = self.peek(), self.offset, WINDOW_BYTES
        while (end := self._end_of_value()) is None:
            if opening in _BRACKETS:
                container = self._divide(_BRACKETS[opening])
                return container if self.offset - start > LONG_BYTES else None
            size *= 4
            self._fill(size)
        self.offset = self._window_start + end
        return None

    def _divide(self, brackets: str) -> _Container:
        parts: list[_Stretch | _LongItem] = []
        stretch = None
        for start in self.each_item(brackets):
            key = self.key() if brackets == "{}" else None
            if long := self._skip_value():
                stretch = None
                parts.append(_LongItem(key, long))
            elif stretch and start - stretch.start < WINDOW_BYTES:
                stretch.end, stretch.length = self.offset, stretch.length + 1
            else:
                length = 1 + self._skip_items(brackets)
                stretch = _Stretch(start, self.offset, length)
                parts.append(stretch)
        return _Container(self._path, self._parse, brackets, parts)

    def _skip_items(self, brackets: str) -> int:
        """Check in one call the further items that fill the window, and count them.

        Where the last of them ends is a guess, which is right if they parse.
        """
        if self.peek() != "," or not (joint := _JOINT.match(self._window, self._index)):
            return 0
        cut = self._window.rfind(joint[0], self._index)
        try:
            items = json.loads(brackets[0] + self._window[self._index + 1 : cut] + brackets[1])
        except ValueError:
            return 0
        if items:
            self.offset = self._window_start + cut
        return len(items)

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

    @property
    def _index(self) -> int:
        return self.offset - self._window_start

    def _fill(self, size: int) -> None:
        """Have the window reach at least `size` bytes ahead, or to the end."""
        if self._window_end < min(self.offset + size, self._end):
            self._window_start = self.offset
            self._window_end = min(self.offset + 2 * size, self._end)
            self._window = _read(self._file, self.offset, self._window_end).decode("latin-1")
