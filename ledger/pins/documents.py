"""Decode a document, and hand it to the reader for its kind."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath

import attrs

from ledger.errors import InputError, shown, warn
from ledger.pins.checksums import is_checksum_list, line_pins
from ledger.pins.digests import may_hold_digest
from ledger.pins.pin import Pin
from ledger.pins.structured import READERS, json_pins
from ledger.pins.syntax import MalformedError
from ledger.sources.encoding import SNIFF_BYTES, decode, is_binary

MOST_BYTES = 32 * 2**20

_MARKDOWN = (".md", ".markdown", ".mdx", "")
_CHECKSUMS = r"(?:sha\d+|b3|blake3)(?:sums?)?|checksums?|sums"
_SIDECAR = re.compile(rf"(.+)\.(?:{_CHECKSUMS})", re.IGNORECASE).fullmatch
_IGNORED = re.compile(r"pins: ?ignore").search

is_document = re.compile(
    rf"(?:\.(?:md|markdown|mdx|json|ya?ml)|(?:^|[/._-])(?:{_CHECKSUMS})(?:\.txt)?)$", re.IGNORECASE
).search


@attrs.frozen
class Document:
    name: str
    """What the results call it."""
    content: bytes
    path: str | None = None
    """From the root, if it lies below it."""
    is_named: bool = True
    """Whether the user named this very file, and not a folder or a branch that holds it."""


def read_pins(document: Document) -> list[Pin]:
    if is_binary(document.content[:SNIFF_BYTES]):
        if document.is_named:
            raise InputError(f"{document.name}: not text; `ledger pins --write` pins a file")
        return []
    if len(document.content) > MOST_BYTES:
        raise InputError(f"{document.name}: over 32 MiB, which is too large for a document")
    text = decode(document.content).rstrip("\x1a\0")
    if not may_hold_digest(text):
        return []
    ignored = {number for number, line in enumerate(text.split("\n"), 1) if _IGNORED(line)}
    return [pin for pin in _pins(document.name, text) if pin.line not in ignored]


def _pins(name: str, text: str) -> Iterable[Pin]:
    path = PurePosixPath(name)
    suffix = path.suffix.lower()
    if read := READERS.get(suffix.removeprefix(".")):
        try:
            return read(text)
        except MalformedError as error:
            pins = [attrs.evolve(pin, bound=False) for pin in line_pins(text, 1)]
            if any(pin.about != "nothing" for pin in pins):
                warn(f"{shown(name, 200)}: {error}; it is read as plain text")
            return pins
    if (sidecar := _SIDECAR(path.name)) and len(text.split()) == 1:
        return [attrs.evolve(pin, names=(sidecar[1],), bound=True) for pin in line_pins(text, 1)]
    if suffix in ("", ".txt") or sidecar:
        if is_checksum_list(text):
            return line_pins(text, 1, exact=True)
        with suppress(MalformedError):
            return json_pins(text)
    if suffix not in _MARKDOWN:
        return line_pins(text, 1)
    from ledger.pins.markdown import markdown_pins  # its parser is slow to import

    return markdown_pins(text)
