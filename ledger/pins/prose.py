"""Pair the digests in plain text with the files that a sentence or a checksum line names."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import attrs

from ledger.pins import words
from ledger.pins.digests import Found, find_digests, labelled
from ledger.pins.pin import Pin

_NAME = re.compile(
    r"""\b[a-z]{2,8}://\S+
      | `(?P<quoted>[^`\n]+)`
      | (?<![\w./\\~@+-]) (?P<bare> (?:[A-Za-z]:)? [\w./\\~@+-]* \w )""",
    re.VERBOSE,
)
_FILE = re.compile(r"[^=|<>*?\"$]*(?:\.[A-Za-z]\w{0,11}|\.7z|[/\\][\w.-]*)").fullmatch
_PLAIN_NAME = re.compile(r"[\w.-]+").fullmatch
_SENTENCE_END = re.compile(r"[.!?;]\s")
_POINTS_FORWARD = re.compile(r"[`)\s]*(?:is the \S+ )?(?:for|of)(?: the)?(?: file)?\s+").fullmatch
_JUST_BEFORE = re.compile(r"`?[ \t]*[:(*—–-]?[ \t]*").fullmatch
_LISTS = re.compile(r"\s*(?:,|,? and|\+|&|,? plus)\s*").fullmatch
# The digest is of something made from the file, or of an earlier state of it.
DERIVED = re.compile(
    r"\b(?:canonical\w*|normali[sz]ed|concatenat\w+|combined|(?:un|de)compressed|sorted|excluding"
    r"|previous(?:ly)?|formerly|old|upstream)\b",
    re.IGNORECASE,
).search
_PART_OF = re.compile(
    r"\b(?:by|from|over|(?:prompts?|protocols?|text|seal|identity|section|field|image|output)"
    r"(?: \w+)? (?:in|of|inside|within))(?: the)?\s*$",
    re.IGNORECASE,
).search
_REACH = 400
# Lines as sha256sum, b3sum, BSD's sha256 and OpenSSL print them.
_GNU = re.compile(r"\s*(?P<escaped>\\)?(?P<hex>[0-9a-fA-F]{32,128})(?: [ *]?|\t)(?P<name>.+)")
_BSD = re.compile(
    r"\s*(?P<escaped>\\)?(?P<tag>[A-Z][\w/-]+) ?\((?P<name>.+)\) ?= (?P<hex>[0-9a-fA-F]{32,128})\s*"
)
_ESCAPES = {"\\": "\\", "n": "\n", "r": "\r"}


class Name(NamedTuple):
    start: int
    end: int
    text: str


def looks_like_file(text: str) -> bool:
    return bool(_FILE(text)) and "://" not in text and text not in ("e.g", "i.e", "and/or")


def prose_pins(text: str, line: int, label: str = "") -> Iterator[Pin]:
    """Each name goes to one digest at most, so that a line can carry several pairs."""
    found = list(find_digests(text, line, label))
    free = 0
    for index, each in enumerate(found):
        start = max(free, each.start - _REACH)
        limit = found[index + 1].start if index + 1 < len(found) else len(text)
        free = each.end + 1 if text.startswith("`", each.end) else each.end
        if each.pin.about in ("commit", "head", "elsewhere") or each.pin.remark:
            yield each.pin
            continue
        earlier = _names(text, start, each.start)
        later = _names(text, free, min(limit, free + _REACH))
        lead = text[start : each.start]
        is_bound = bool(earlier) and _binds(text, start, earlier, each)
        if later and _follows(text, each, later[0], is_taken=is_bound):
            free = later[0].end
            is_alone = len(later) == 1 or not _LISTS(text[free : later[1].start])
            is_bound = is_alone and not DERIVED(_SENTENCE_END.split(lead)[-1])
            yield attrs.evolve(each.pin, names=(later[0].text,), bound=is_bound)
        elif earlier:
            aside = re.split(r"[.,;)\n]", text[free : min(limit, free + 60)])[0]
            is_bound = is_bound and not DERIVED(aside)
            yield attrs.evolve(each.pin, names=(earlier[-1].text,), bound=is_bound)
        else:
            yield each.pin


def _names(text: str, start: int, end: int) -> list[Name]:
    names = []
    for match in _NAME.finditer(text, start, end):
        name = match["quoted"] or match["bare"] or ""
        is_labelled = text.startswith(": `", match.end())
        is_plain = match["quoted"] and (is_labelled or _PLAIN_NAME(name)) and words.subject_of(name)
        if looks_like_file(name) or is_plain:
            names.append(Name(*match.span(), name))
    return names


def _binds(text: str, start: int, names: list[Name], digest: Found) -> bool:
    """Whether nothing but "has the hash" stands between the last name and the digest."""
    name = names[-1]
    gap, lead = text[name.end : digest.start], _SENTENCE_END.split(text[start : name.start])[-1]
    if len(names) > 1 and _LISTS(text[names[-2].end : name.start]):
        return False
    return not (
        words.subject_of(gap) or _SENTENCE_END.search(gap) or DERIVED(lead) or _PART_OF(lead)
    )


def _follows(text: str, digest: Found, name: Name, *, is_taken: bool) -> bool:
    gap = text[digest.end : name.start]
    if _POINTS_FORWARD(gap):
        return looks_like_file(name.text) or not is_taken
    starts_line = text[digest.start - 1 : digest.start] in ("", "\n")
    return bool(_JUST_BEFORE(gap)) and looks_like_file(name.text) and (starts_line or not is_taken)


def is_checksum_list(text: str) -> bool:
    lines = [line for line in text.split("\n") if line.strip() and not line.startswith("#")]
    return all(_GNU.fullmatch(line) or _BSD.fullmatch(line) for line in lines)


def line_pins(text: str, first_line: int, *, exact: bool = False) -> Iterator[Pin]:
    """Checksum lines, and any other line as prose. Unless `exact`, a path may have a label."""
    for number, line in enumerate(text.split("\n"), first_line):
        match = _BSD.fullmatch(line) or _GNU.fullmatch(line)
        # Forty digits and some words are also a line of `git log`.
        if match and (exact or match.re is _BSD or len(match["hex"]) >= 64):
            yield from _checksum_pins(match, number, exact)
        else:
            yield from prose_pins(line, number)


def _checksum_pins(match: re.Match[str], line: int, exact: bool) -> Iterator[Pin]:
    name = match["name"] if exact else match["name"].strip()
    if match["escaped"]:
        name = re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[0]), name)
    names = [] if name == "-" else [name]
    paths = [word for word in name.split() if looks_like_file(word)]
    if not exact and match.re is _GNU and len(paths) == 1 and paths != names:
        names += paths
    for _, _, pin in find_digests(match["hex"], line, "checksum"):
        if match.re is _BSD:
            tag = "".join(words.words_of(match["tag"])) if "/" not in match["tag"] else ""
            pin = labelled(pin, words.algorithm_of(tag) or "other")
        yield attrs.evolve(pin, names=tuple(names), bound=True, is_path=exact)
