"""Turn bytes into text, and a file into UTF-8 with no byte-order mark."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import NamedTemporaryFile

import attrs
from blake3 import blake3

from ledger.errors import InputError, shown, warn
from ledger.sources.source import Source

SNIFF_BYTES = 8192
PARQUET_MAGIC = b"PAR1\x15"  # with the first byte of what always follows, which no text has
_CHUNK_BYTES = 2**18  # small enough to stay in the processor's cache between passes
_SAMPLE_CHUNKS = 16

_UNICODE = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be"),
)
_MARKS = tuple("\ufeff".encode(name) for name in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-be"))
# A second single-byte page, such as cp1251, would take some short Western files for its own.
_CODE_PAGES = ("cp1252", "cp932", "cp949", "cp950", "gb18030")
# Each of these was guessed by some release.
_ONCE_GUESSED = (
    *_CODE_PAGES,
    *("cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp850", "cp866", "cp874", "mac_roman", "utf-8"),
)
_DECLARES_CODE_PAGE = re.compile(rb"""\s*<\?xml[^>]*\sencoding\s*=\s*["'](?!(?i:utf|us-))""").match
_NON_ASCII_RUN = re.compile(rb"[\x80-\xff]+")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_MARKUP_OPENING = re.compile(rb'\s*(?:<[?!\w]{2}|\[?\s*\{\s*")').match
_BARE_RETURN = re.compile("\r(?!\n)")


def decode(data: bytes, name: str | None = None) -> str:
    """The text, with no mark and every line ended by LF. Given a `name`, a guess is warned of."""
    encoding = _detect(data)
    if name and (caveat := _caveat(data, [data], encoding)):
        warn(f"{name}: {caveat}; if that is wrong, save the file as UTF-8")
    text = data.decode(encoding, "replace").lstrip("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def as_utf8(source: Source, scratch: Path, encoding: str | None = None) -> Source:
    """The source with its digest. The text is copied only if it has to change."""
    with source.path.open("rb") as file:
        head = file.read(SNIFF_BYTES)
    if is_binary(head, encoding):
        return source
    # Hashing proves most files to be UTF-8, so that they need never be held in memory.
    if encoding is None and b"\0" not in head:
        with suppress(UnicodeDecodeError):
            digest = _digest_of_utf8(source.path)
            text = head.decode("utf-8", "ignore")
            if text.startswith("\ufeff") or _lines_end_in_return(text):
                return _transcoded(source, "utf-8", scratch)
            return attrs.evolve(source, digest=digest)
    codec = encoding or _detect(_sample(source.path))
    try:
        chunks = _chunks(source.path)
        caveat = _undecodable(chunks, codec) if encoding else _caveat(head, chunks, codec)
        undecoded = source.path if b"\0" not in head else None
        return _transcoded(attrs.evolve(source, caveat=caveat, undecoded=undecoded), codec, scratch)
    except UnicodeError as error:  # such as --encoding utf-16 for a file with no mark
        raise source.error(None, f"cannot be read as {codec}: {error}") from None


def other_decodings(source: Source, scratch: Path) -> dict[str, str]:
    """For each digest that the file would have in another code page, that code page."""
    found: dict[str, str] = {}
    for encoding in _ONCE_GUESSED if source.undecoded else ():
        other = decoded_again(source, encoding, scratch)
        other.path.unlink()
        if other.digest != source.digest:
            found.setdefault(other.digest, encoding)
    return found


def decoded_again(source: Source, encoding: str, scratch: Path) -> Source:
    caveat = f"the text is read as {encoding}, as it was in an earlier import"
    undecoded = attrs.evolve(source, path=source.undecoded or source.path, caveat=caveat)
    return _transcoded(undecoded, encoding, scratch)


def check_encoding(name: str | None) -> None:
    """Refuse an `--encoding` that names no text encoding."""
    try:
        if name is not None:
            b"text".decode(name, "replace")
    except (LookupError, ValueError):
        hint = "name one such as utf-8, cp1252, cp1251 or shift_jis"
        raise InputError(f"--encoding: {shown(name)} is not a text encoding; {hint}") from None


def is_binary(head: bytes, encoding: str | None = None) -> bool:
    """Whether a file that starts so is no text."""
    if head.startswith((PARQUET_MAGIC, b"PK\x03\x04")):  # either may hold much plain text
        return True
    if _MARKUP_OPENING(head):
        return False
    # Only in UTF-16 and UTF-32, which are full of zero bytes, is a control byte no control.
    text = head.decode((encoding or _detect(head)) if b"\0" in head else "latin-1", "replace")
    return len(_CONTROL.findall(text)) > len(text) / 20


def _sample(path: Path) -> bytes:
    """The start of a file and, up to 4 MiB, the chunks that are more than ASCII."""
    chunks = _chunks(path)
    telling = (chunk for chunk in chunks if not chunk.isascii())
    return next(chunks, b"") + b"".join(islice(telling, _SAMPLE_CHUNKS))


def _detect(data: bytes) -> str:
    """chardet's answer. It rules a Unicode encoding out for one stray byte, so it is steered."""
    if data.isascii() and b"\0" not in data:
        return "utf-8"  # spares loading chardet, a tenth of a second, for most policies
    import chardet

    is_marked = data.startswith(_MARKS)
    candidates: tuple[str, ...] | None = _UNICODE + _CODE_PAGES
    if is_marked or _is_mostly_utf8(data):
        candidates = _UNICODE
    elif _DECLARES_CODE_PAGE(data):
        candidates = None  # any, since chardet then follows the declaration
    found = chardet.detect(
        data,
        max_bytes=16 if is_marked else len(data),
        include_encodings=candidates,
        no_match_encoding="utf-8",
        prefer_superset=True,
        compat_names=False,
    )
    return found["encoding"] or "utf-8"


def _is_mostly_utf8(data: bytes) -> bool:
    """Text in a code page is seldom UTF-8 by chance. XML holds raw output, so more strays."""
    runs = valid = 0
    for match in _NON_ASCII_RUN.finditer(data):
        runs += 1
        valid += match[0].decode("utf-8", "ignore").encode() == match[0]
    return valid > runs / (50 if data.startswith(b"<") else 5)


def _caveat(head: bytes, chunks: Iterable[bytes], detected: str) -> str | None:
    """What a user should be told of a detected encoding."""
    if detected in _UNICODE or _DECLARES_CODE_PAGE(head):
        return _undecodable(chunks, detected)
    return f"the text is not UTF-8; {detected} is assumed"


def _undecodable(chunks: Iterable[bytes], encoding: str) -> str | None:
    line = 1
    try:
        for text in codecs.iterdecode(chunks, encoding):
            line += text.count("\n")
    except UnicodeDecodeError as error:
        line += error.object[: error.start].decode(error.encoding, "replace").count("\n")
        name = encoding.upper().removesuffix("-SIG")
        return f"line {line}: bytes that are not {name} are read as U+FFFD"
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
    first = next(texts, "").lstrip("\ufeff")
    returns = _lines_end_in_return(first[:SNIFF_BYTES])
    with NamedTemporaryFile(dir=scratch, delete=False) as copy:
        for text in chain([first], texts):
            copy.write((_BARE_RETURN.sub("\n", text) if returns else text).encode())
    path = Path(copy.name)
    return attrs.evolve(source, path=path, digest=_digest_of_utf8(path))
