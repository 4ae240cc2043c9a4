"""One result file, as a format's reader sees it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs
import orjson
from blake3 import blake3

from ledger.errors import InputError, warn
from ledger.records.canonical import count_lines
from ledger.sources import large_json

HEAD_BYTES = 256 * 1024
MAX_LINE_BYTES = 64 * 2**20
MAX_DOCUMENT_BYTES = 2**30
_CHUNK_BYTES = 2**20

Place = int | str | None
"""A line number, or words such as `sample 3`."""


@attrs.define(slots=False)
class Source:
    """A file that is ready to read: unpacked and, if it is text, in UTF-8 with no mark."""

    name: str
    """What messages call it: the user's path, or `artifact.zip/junit.xml`."""
    path: Path
    """Where the readable bytes are. It may be a temporary copy."""
    _digest: str | None = attrs.field(default=None, alias="digest")
    origin: Path | None = None
    """The file among its neighbours, for formats that keep facts in names or side files."""
    explicit: bool = True
    """Whether the user named this very file, and not a folder or archive that holds it."""
    span: tuple[int, int] | None = None
    """The byte range of one of `pieces`."""
    first_line: int = 1
    caveat: str | None = None
    """What was assumed in decoding the text. It is worth a warning only in a result file."""
    undecoded: Path | None = None
    """The bytes as they came, if they are in a code page or hold strays."""

    @cached_property
    def digest(self) -> str:
        """BLAKE3 of the content; the same however the text was encoded or its lines were ended."""
        if self._digest is not None:
            return self._digest
        # Binary files are hashed on demand: most are screenshots and videos that nobody reads.
        hasher = blake3()
        for chunk in self.chunks():
            hasher.update(chunk)
        return hasher.hexdigest()

    @property
    def filename(self) -> str:
        """The base name without `.gz`; empty for standard input."""
        return self.origin.name.removesuffix(".gz") if self.origin else ""

    @cached_property
    def head(self) -> str:
        """The start of the text, without leading white space: what `recognise` looks at."""
        with self.path.open("rb") as file:
            return file.read(HEAD_BYTES).decode("utf-8", "replace").lstrip()

    @cached_property
    def first_object(self) -> Mapping[str, Any]:
        """The first line, as an `outline`, if it is a JSON object; else an empty one."""
        if self.head.startswith("{"):
            with suppress(InputError):
                end = self._first_line_end
                first: Mapping[str, Any] = (
                    self._outline_to(end) if self.has_several_lines else self.outline
                )
                return first
        return {}

    @cached_property
    def has_several_lines(self) -> bool:
        """Whether more than one line is not blank."""
        rest = attrs.evolve(self, span=(self._first_line_end, self.path.stat().st_size))
        return any(chunk.strip() for chunk in rest.chunks())

    @cached_property
    def _first_line_end(self) -> int:
        """The offset after the first line that is not blank."""
        has_begun = False
        with self.path.open("rb") as file:
            while piece := file.readline(_CHUNK_BYTES):
                has_begun = has_begun or not piece.isspace()
                if has_begun and piece.endswith(b"\n"):
                    break
            return file.tell()

    @cached_property
    def outline(self) -> Any:
        """As `document`, but long lists and objects are sequences and mappings, read when used."""
        return self._outline_to(self.path.stat().st_size)

    def _outline_to(self, end: int) -> Any:
        if end <= large_json.MOST_BYTES_PARSED_WHOLE:
            with self.path.open("rb") as file:
                return self.parse_json(file.read(end))
        with self._locating_json_errors(1):
            return large_json.read_outline(self.path, self.parse_json, end)

    @cached_property
    def document(self) -> Any:
        """The whole file as one JSON value. `NaN` and `Infinity` are read as floats."""
        if self.path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise self.error(None, "one JSON document of over 1 GiB; use JSON Lines")
        return self.parse_json(self.path.read_bytes())

    def chunks(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            start, end = self.span or (0, self.path.stat().st_size)
            file.seek(start)
            while chunk := file.read(min(_CHUNK_BYTES, end - file.tell())):
                yield chunk

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Each line's number and bytes, without the line feed. A carriage return may remain."""
        number, rest = self.first_line, b""
        for chunk in self.chunks():
            *whole, rest = (rest + chunk).split(b"\n")
            yield from enumerate(whole, number)
            number += len(whole)
            if len(rest) > MAX_LINE_BYTES:
                raise self.error(number, "the line is over the limit of 64 MiB")
        if rest:
            yield number, rest

    def json_lines(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each line's number and JSON object. Blank lines are passed over."""
        for number, line in self.lines():
            try:
                value = orjson.loads(line)
            except orjson.JSONDecodeError:
                if not line.strip():
                    continue
                value = self.parse_json(line, number)
            if type(value) is not dict:
                raise self.error(number, "expected a JSON object")
            yield number, value

    def parse_json(self, data: bytes, first_line: int = 1) -> Any:
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(data)
        with self._locating_json_errors(first_line):
            # Python writes NaN and half surrogate pairs, which orjson will not read.
            return json.loads(data)

    @contextmanager
    def _locating_json_errors(self, first_line: int) -> Iterator[None]:
        try:
            yield
        except large_json.MalformedError as error:
            line, column = large_json.line_and_column(self.path, error.offset)
            raise self._malformed(error.cause, line, column) from None
        except json.JSONDecodeError as error:
            raise self._malformed(error.msg, first_line + error.lineno - 1, error.colno) from None
        except RecursionError:
            raise self.error(first_line, "JSON is nested too deeply") from None
        except ValueError as error:
            raise self.error(first_line, f"not valid JSON: {error}") from None

    def _malformed(self, cause: str, line: int, column: int) -> InputError:
        return self.error(line, f"not valid JSON: {cause.removesuffix(' at')} at column {column}")

    def pieces(self, size: int) -> Iterator["Source"]:
        """Stretches of whole lines of about `size` bytes, which can be read apart."""
        start, line = 0, 1
        with self.path.open("rb") as file:
            while data := file.read(size) + file.readline(MAX_LINE_BYTES + 1):
                yield attrs.evolve(self, span=(start, start + len(data)), first_line=line)
                start, line = start + len(data), line + count_lines(data)

    def warn(self, place: Place, cause: object) -> None:
        warn(str(self.error(place, cause)))

    def warn_of_caveat(self) -> None:
        if self.caveat:
            self.warn(None, f"{self.caveat}; if that is wrong, name the encoding with --encoding")

    def error(self, place: Place, cause: object) -> InputError:
        """An error that names this file, the place and the cause."""
        if place is None:
            return InputError(f"{self.name}: {cause}")
        where = f"line {place}" if isinstance(place, int) else place
        return InputError(f"{self.name}: {where}: {cause}")
