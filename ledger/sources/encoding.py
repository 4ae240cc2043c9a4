"""Turn text, however it was saved, into UTF-8 with no byte-order mark."""

import codecs
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

import attrs
from blake3 import blake3

from ledger.sources.source import Source

SNIFF_BYTES = 8192
_CHUNK_BYTES = 2**18  # small enough to stay in the processor's cache between passes

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_WIDE_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\t\n\f\r\x1b"))
_MARKUP_OPENING = re.compile(rb'\s*(?:<[?!\w]{2}|\[?\s*\{\s*")').match
_BARE_RETURN = re.compile("\r(?!\n)")


def is_binary(head: bytes) -> bool:
    """Whether a file that starts so is no text in any encoding."""
    if _unicode_encoding(head) or _MARKUP_OPENING(head):
        return False
    controls = len(head) - len(head.translate(None, _CONTROL_BYTES))
    return controls > len(head) / 20


def as_utf8(source: Source, scratch: Path) -> Source:
    """The source with its digest. The text is copied only if it has to change."""
    with source.path.open("rb") as file:
        head = file.read(SNIFF_BYTES)
    if is_binary(head):
        return source
    encoding = _unicode_encoding(head)
    if encoding in _WIDE_ENCODINGS:
        return _transcoded(source, encoding, scratch)
    try:
        digest = _digest_of_utf8(source.path)
    except UnicodeDecodeError:
        from ledger.sources.code_pages import guess_encoding

        guess = guess_encoding(source, marked_utf8=encoding is not None)
        source = attrs.evolve(source, caveat=guess.caveat, defect=guess.defect)
        return _transcoded(source, guess.encoding, scratch)
    if encoding or _lines_end_in_return(head.decode("utf-8", "ignore")):
        return _transcoded(source, "utf-8", scratch)
    return attrs.evolve(source, digest=digest)


def _unicode_encoding(head: bytes) -> str | None:
    """What a byte-order mark says, or else the zero bytes among ASCII characters."""
    for encoding in ("utf-8", *_WIDE_ENCODINGS):
        if head.startswith("\ufeff".encode(encoding)):
            return encoding
    if b"\0" in head:
        for encoding in _WIDE_ENCODINGS:
            text = head.decode(encoding, "replace")
            if "\0" not in text and sum(" " <= char <= "~" for char in text) > len(text) / 3:
                return encoding
    return None


def _lines_end_in_return(head: str) -> bool:
    """Whether lines end in a bare CR, as Excel for Mac saves them. Cells may still hold an LF."""
    return len(_BARE_RETURN.findall(head.removesuffix("\r"))) > head.count("\n")


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb", buffering=0) as file:
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")


def _digest_of_utf8(path: Path) -> str:
    """Hash the file with CRLF as LF. Raises `UnicodeDecodeError` unless it is UTF-8."""
    hasher, decoder, held = blake3(), codecs.getincrementaldecoder("utf-8")(), b""
    for chunk in _chunks(path):
        if not chunk.isascii() or decoder.getstate()[0]:
            decoder.decode(chunk)
        if held or b"\r" in chunk:
            chunk = (held + chunk).replace(b"\r\n", b"\n")
            held = b"\r" if chunk.endswith(b"\r") else b""
            chunk = chunk.removesuffix(b"\r")
        hasher.update(chunk)
    decoder.decode(b"", final=True)
    return hasher.update(held).hexdigest()


def _transcoded(source: Source, encoding: str, scratch: Path) -> Source:
    texts = codecs.iterdecode(_chunks(source.path), encoding, "replace")
    text: str | None = next(texts, "").lstrip("\ufeff")
    returns = _lines_end_in_return((text or "")[:SNIFF_BYTES])
    with NamedTemporaryFile(dir=scratch, delete=False) as copy:
        while text is not None:
            copy.write((_BARE_RETURN.sub("\n", text) if returns else text).encode())
            text = next(texts, None)
    path = Path(copy.name)
    return attrs.evolve(source, path=path, digest=_digest_of_utf8(path))
