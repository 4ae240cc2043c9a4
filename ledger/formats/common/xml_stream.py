"""Stream XML as test runners write it, which is not always well-formed.

Forbidden characters are mended before expat sees them. lxml's recovering parser is not used: it
takes a cut file for a whole one, and drops an attribute that holds `&#0;`.
"""

import re
from collections.abc import Callable, Iterator
from pyexpat import ErrorString, ExpatError, ParserCreate, errors
from typing import NoReturn

from ledger.records.values import MAX_FAILURE_CHARS, abridged
from ledger.sources.source import MAX_LINE_BYTES, Source

MAX_DEPTH = 200
# More than is stored, so that credentials are scrubbed before the last cut.
MAX_TEXT_CHARS = 4 * MAX_FAILURE_CHARS

_MAX_HELD_BYTES = 2**16
_LONGEST_CODE_BYTES = 256

Attributes = dict[str, str]

_ROOT = re.compile(
    r"(?:\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*+<(?:[\w.-]+:)?([\w.-]+)",
    re.DOTALL,
).match
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))
_COLOUR_CODE = rb"\[[0-9;:?]*[A-Za-z]"
_RAW_CONTROL = re.compile(rb"\x1b%s|[%s]" % (_COLOUR_CODE, re.escape(_CONTROLS)))
_NONCHARACTER = re.compile(rb"\xef\xbf[\xbe\xbf]")
_SUSPECT_REFERENCE = re.compile(
    rb"&#(?!10;|xA;|xD;|9;|x9;|13;|3[49];)(?:(?:0*27|x0*1[bB]);%s|(\w{1,10});(?:&#(%s);)?)"
    % (_COLOUR_CODE, rb"x[dD][c-fC-F]\w\w|56[3-9]\d\d|57[0-3]\d\d")
)
_CUT_SHORT = {
    errors.codes[message]
    for message in (
        errors.XML_ERROR_NO_ELEMENTS,
        errors.XML_ERROR_UNCLOSED_TOKEN,
        errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
        errors.XML_ERROR_PARTIAL_CHAR,
    )
}


def root_name(source: Source) -> str | None:
    """The name of the root element without its prefix, if the file is XML."""
    root = _ROOT(source.head)
    return root[1] if root else None


class XmlStream:
    """An expat parser with limits. The handlers are expat's own, since each call costs time.

    They pass each tag through `enter` and `leave`, unless they know that it does not nest.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        # A `Source` is UTF-8, whatever its declaration still says.
        self.parser = ParserCreate("utf-8")
        self.parser.buffer_text = True
        self.parser.EntityDeclHandler = self._refuse_declaration
        self.parser.AttlistDeclHandler = self._refuse_declaration
        self.depth = 0
        self._text = ""

    def enter(self, tag: str) -> str:
        """Go down into an element, and give its name without the namespace prefix."""
        self.depth += 1
        if self.depth > MAX_DEPTH:
            self.fail(f"elements are nested over the limit of {MAX_DEPTH} deep")
        return tag.rpartition(":")[2]

    def leave(self, tag: str) -> str:
        self.depth -= 1
        return tag.rpartition(":")[2]

    def collect_text(self) -> None:
        """Keep the ends of the text from here on. All other text costs no time or memory."""
        self._text = ""
        self.parser.CharacterDataHandler = self._add_text

    def take_text(self) -> str:
        self.parser.CharacterDataHandler = None
        return self._text.strip()

    def parse(
        self, start: Callable[[str, Attributes], None], end: Callable[[str], None]
    ) -> Iterator[None]:
        """Run the handlers over the file, pausing after each chunk so that results can drain."""
        parser, fed = self.parser, 0
        parser.StartElementHandler, parser.EndElementHandler = start, end
        try:
            for chunk in _whole_references(self.source.chunks()):
                chunk = _legal(chunk if fed else _declaration_first(chunk))
                parser.Parse(chunk, False)
                fed += len(chunk)
                if fed - parser.CurrentByteIndex > MAX_LINE_BYTES and parser.CurrentByteIndex > 0:
                    self.fail("a tag is over the limit of 64 MiB")
                yield
            parser.Parse(b"", True)
        except ExpatError as error:
            raise self.source.error(error.lineno, _explain(error)) from None
        yield

    def fail(self, cause: object) -> NoReturn:
        raise self.source.error(self.parser.CurrentLineNumber, cause)

    def _add_text(self, text: str) -> None:
        self._text += text if self._text else text.lstrip()
        if len(self._text) > 2 * MAX_TEXT_CHARS:
            self._text = abridged(self._text, MAX_TEXT_CHARS)

    def _refuse_declaration(self, *details: object) -> None:
        self.fail("XML entity and attribute declarations are refused: they can expand without end")


def _explain(error: ExpatError) -> str:
    if error.code in _CUT_SHORT:
        return "the XML ends early; the file is cut short"
    if error.code == errors.codes[errors.XML_ERROR_JUNK_AFTER_DOC_ELEMENT]:
        return "more follows the end of the XML; give each report as a file of its own"
    return f"not valid XML: {ErrorString(error.code)} at column {error.offset + 1}"


def _declaration_first(chunk: bytes) -> bytes:
    """Swap leading blank space with the declaration, so that lines keep their numbers."""
    text = chunk.lstrip()
    if len(text) == len(chunk) or not text.startswith(b"<?xml"):
        return chunk
    declaration, close, rest = text.partition(b"?>")
    return declaration + close + chunk[: len(chunk) - len(text)] + rest


def _whole_references(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The same bytes, cut where no character, reference or colour code is split."""
    rest = b""
    for chunk in chunks:
        chunk = rest + chunk
        cut = chunk.rfind(b">") + 1
        if len(chunk) - cut > _MAX_HELD_BYTES:
            tail = len(chunk) - _LONGEST_CODE_BYTES
            marks = (chunk.rfind(mark, tail) for mark in (b" ", b"\n", b"&", b"\x1b", b"\xef"))
            cut = next((mark for mark in marks if mark > 0), len(chunk))
        yield chunk[:cut]
        rest = chunk[cut:]
    yield rest


def _legal(chunk: bytes) -> bytes:
    """Drop colour codes, and put a visible sign for each other character that XML forbids."""
    if len(chunk.translate(None, _CONTROLS)) < len(chunk):
        chunk = _RAW_CONTROL.sub(
            lambda match: b"" if len(match[0]) > 1 else _sign(match[0][0]), chunk
        )
    if b"\xef" in chunk:
        chunk = _NONCHARACTER.sub(_sign(0xFFFF), chunk)
    return _SUSPECT_REFERENCE.sub(_legal_reference, chunk) if b"&" in chunk else chunk


def _legal_reference(match: re.Match[bytes]) -> bytes:
    if match[1] is None:
        return b""
    try:
        codes = [
            int(text[1:], 16) if text[:1] == b"x" else int(text)
            for text in match.groups(b"")
            if text
        ]
        # Java writes a character outside the basic plane as two surrogates.
        text = "".join(map(chr, codes)).encode("utf-16", "surrogatepass").decode("utf-16")
    except (ValueError, OverflowError):
        return _sign(0xFFFF)
    if len(codes) > len(text):
        return text.encode()
    is_legal = text in "\t\n\r" or (text >= " " and text not in "\ufffe\uffff")
    return match[0] if is_legal else _sign(codes[0])


def _sign(code: int) -> bytes:
    return (chr(0x2400 + code) if code < 32 else "\ufffd").encode()
