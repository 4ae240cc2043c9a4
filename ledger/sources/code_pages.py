"""Work out the encoding of text that is not valid UTF-8."""

import codecs
import re
from typing import NamedTuple

from ledger.sources.source import Source

_SAMPLE_BYTES = 2**18
_CODE_PAGES = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp850", "cp866", "cp874", "cp932", "cp949", "cp950", "gb18030", "mac_roman"),
)
_DECLARATION = re.compile(r"""<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)""").match
_NON_ASCII_RUN = re.compile(rb"[\x80-\xff]+")
# The second byte of a character in an East Asian code page may look like ASCII.
_NON_ASCII_PHRASE = re.compile(rb"(?:[A-Za-z ]{0,20}[\x80-\xff]+[@-~]?)++[A-Za-z ]{0,20}")
# What other code pages look like when they are read as Windows-1252.
_NOT_WESTERN = re.compile(
    r"[\ufffdƒˆ˜¤¦¨¬¯¸]|[À-ÿ]{4}|\b[À-ÿ]{3}\b|[^\x00-\x7f]{5}"
    r"|[A-Za-zÀ-ÿ][‚„†‡‰¡¢£¥§©±³¶¹¼½¾¿][A-Za-zÀ-ÿ]|[a-z][ŽŠŸŒ]"
).search


class Guess(NamedTuple):
    encoding: str
    caveat: str | None = None
    defect: str | None = None


def guess_encoding(source: Source, *, marked_utf8: bool) -> Guess:
    line, sample = _survey(source)
    stray_bytes = Guess("utf-8", f"line {line}: bytes that are not UTF-8 are read as U+FFFD")
    runs = _NON_ASCII_RUN.findall(sample)
    valid = sum(map(_is_utf8, runs))
    if marked_utf8 or valid > len(runs) / 2:
        return stray_bytes
    if declared := _declared_code_page(source.head):
        return Guess(declared)
    is_xml = source.head.startswith("<")
    # Text in a code page is almost never valid UTF-8 by chance.
    if valid > len(runs) / (50 if is_xml else 5):
        return stray_bytes
    western = not _NOT_WESTERN(sample.decode("cp1252", "replace"))
    if encoding := "cp1252" if western else _clear_favourite(sample):
        return Guess(encoding, f"line {line}: the text is not UTF-8; {encoding} is assumed")
    if is_xml:
        return stray_bytes
    cause = "the text is not UTF-8 and its encoding is ambiguous; save the file as UTF-8"
    return Guess("utf-8", defect=f"line {line}: {cause}")


def _survey(source: Source) -> tuple[int, bytes]:
    """The first line that is not UTF-8, and the words around the first bytes outside ASCII."""
    first_bad, sample = 0, bytearray()
    for number, line in source.lines():
        if line.isascii():
            continue
        if not first_bad and not _is_utf8(line):
            first_bad = number
        if len(sample) < _SAMPLE_BYTES:
            sample += b"\n".join(_NON_ASCII_PHRASE.findall(line)) + b"\n"
        elif first_bad:
            break
    return first_bad, bytes(sample[: sample.find(b"\n", _SAMPLE_BYTES)])


def _is_utf8(data: bytes) -> bool:
    return data.decode("utf-8", "ignore").encode() == data


def _declared_code_page(head: str) -> str | None:
    """The encoding that an XML declaration names, if the file can really be in it."""
    declaration = _DECLARATION(head)
    try:
        name = codecs.lookup(declaration[1]).name if declaration else "ascii"
        if name == "ascii" or name.startswith("utf") or b"<a".decode(name) != "<a":
            return None
    except (LookupError, UnicodeError):
        return None
    # Windows programs that say Latin-1 mean its superset.
    return "cp1252" if name == "iso8859-1" else name


def _clear_favourite(sample: bytes) -> str | None:
    """The one code page in which the sample reads as a language, if there is just one."""
    from charset_normalizer import from_bytes

    matches = list(from_bytes(sample, cp_isolation=list(_CODE_PAGES), preemptive_behaviour=False))
    if not matches:
        return None
    best, *rivals = matches
    clear = all(
        rival.chaos > best.chaos + 0.05 or rival.coherence < best.coherence - 0.1
        for rival in rivals
        if str(rival) != str(best)
    )
    return best.encoding if clear else None
