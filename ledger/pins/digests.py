"""Find what looks like a digest in text, and tell from its label what it may be."""

import base64
import re
from collections.abc import Iterator
from typing import NamedTuple

import attrs

from ledger.pins import words
from ledger.pins.pin import LEAST_COMMIT_DIGITS, Digest, Pin

_NIX_DIGITS = "0123456789abcdfghijklmnpqrsvwxyz"
_DIGEST = re.compile(
    rf"""
    (?P<url> \b[a-z]{{2,8}}://[^\s`"'<>)|]+ )
  | (?<![\w-]) (?P<sri> sha256-[A-Za-z0-9+/]{{43}}=? | sha384-[A-Za-z0-9+/]{{64}}
                      | sha512-[A-Za-z0-9+/]{{86}}(?:==)? ) (?![\w+/=])
  | (?: \b (?P<label> (?i: sha-?(?:1|256|384|512) | blake3 | md5 ) ) [:=-]
      | (?<![\w/\\#$%+-]) (?<!\w\.) )
    (?: (?P<head> [0-9a-f]{{4,128}} | [0-9A-F]{{4,128}} )
        (?: (?P<cut> …|\.\.\. ) (?P<tail> [0-9a-fA-F]{{2,32}} )? )?
      | (?P<nix> [01][{_NIX_DIGITS}]{{51}} ) )
    (?! [\w/…] | [.-]\w | \.\.\. )
    """,
    re.VERBOSE,
)
_BY_LENGTH = {40: ("git",), 96: ("sha384",), 128: ("sha512", "blake2b")}
_USUAL = ("sha256", "blake3", "git")
_HEAD_CLAIM = re.compile(
    r"\b(?:reviewed|validated|verified|tested|approved)[ _]?(?:(?:on|at|against) )?(?:the )?"
    r"(?:PR )?head(?:[ _]?commit)?[\W_]*$",
    re.IGNORECASE,
).search
_REPOSITORY = re.compile(r"[\w.-]/[\w./-]+@$").search
# A file called `base.json` says nothing of the digest beside it.
_FILE_NAME = re.compile(r"[\w.-]*[/.][A-Za-z][\w./-]*")
_LAST_WORD = re.compile(r"(?:sha|hash|id)\W*$", re.IGNORECASE)
_NEAREST_WORDS = 4
_REACH = 120

may_hold_digest = re.compile(r"[0-9a-fA-F]{4}|sha\d{3}").search


class Found(NamedTuple):
    start: int
    end: int
    pin: Pin


def find_digests(text: str, line: int, label: str = "") -> Iterator[Found]:
    """Pins with no names yet. `label` is the key or column title that the text is under."""
    end = counted = 0
    for match in _DIGEST.finditer(text):
        if match["url"]:
            continue
        start = match.start()
        before = text[max(end, start - _REACH) : start]
        if not end and start < _REACH:
            before = f"{label.replace('.', ' ')} {before}"
        if pin := _pin(match, before):
            line += text.count("\n", counted, start)
            counted, end = start, match.end()
            yield Found(start, end, attrs.evolve(pin, line=line))


def labelled(pin: Pin, algorithm: str) -> Pin:
    """A pin whose algorithm is beyond doubt."""
    if algorithm == "other":
        return _elsewhere(pin, "it is of an algorithm that is not checked")
    digest = attrs.evolve(pin.digest, algorithms=(algorithm,))
    return attrs.evolve(pin, about="content", digest=digest)


def _pin(match: re.Match[str], before: str) -> Pin | None:
    if match["sri"]:
        algorithm, _, encoded = match["sri"].partition("-")
        digest = Digest(base64.b64decode(encoded + "==").hex(), "", (algorithm,))
        return Pin(line=0, text=match[0], digest=digest, about="content")
    near = words.words_of(f"{_FILE_NAME.sub('file', before)} {match['label'] or ''}")
    near = near[-_NEAREST_WORDS:]
    if near[-1:] in (["sha"], ["hash"], ["id"]) and words.COMMIT.intersection(near[-2:]):
        near, before = near[:-1], _LAST_WORD.sub("", before)
    cue = next((w for w in reversed(near) if words.is_hash_word(w) or w in words.COMMIT), "")
    named = next(filter(None, map(words.algorithm_of, reversed(near))), None)
    if match["nix"]:
        digest = Digest(_from_nix(match["nix"]), "", ("sha256",))
        return Pin(line=0, text=match["nix"], digest=digest, about="unknown") if cue else None
    pin = _hex_pin(match, before, cue, named)
    if pin and match["label"]:
        pin = labelled(pin, words.algorithm_of(words.words_of(match["label"])[0]) or "other")
        if before.endswith("@"):
            return _elsewhere(pin, "it is of a container image")
        if before.rstrip("= ").endswith("--hash"):
            return attrs.evolve(pin, about="unknown", remark="it is of a package's archive")
    elif pin and _REPOSITORY(before):
        return _elsewhere(pin, "it is a commit of another repository")
    return pin


def _hex_pin(match: re.Match[str], before: str, cue: str, named: str | None) -> Pin | None:
    head, cut = match["head"].lower(), match["cut"]
    algorithms = _USUAL if cut else _BY_LENGTH.get(len(head), _USUAL)
    if named not in (None, "other", *algorithms):
        algorithms = (str(named), *algorithms)
    digest = Digest(head, (match["tail"] or "").lower(), algorithms)
    written = match.string[match.start("head") : match.end()]
    pin = Pin(line=0, text=written, digest=digest, about="unknown")
    if not _is_marked(match, before, cue):
        return attrs.evolve(pin, about="nothing") if len(head) >= LEAST_COMMIT_DIGITS else None
    if len(head) <= 40 and _HEAD_CLAIM(before):
        return attrs.evolve(pin, about="head")
    if cue in words.COMMIT:
        is_commit = len(head) <= 40 and not digest.tail and _ends_with(before, cue)
        return attrs.evolve(pin, about="commit") if is_commit else pin
    if named == "other":
        return labelled(pin, named)
    # Three full stops between two ids are also git's way to write a range.
    is_cut = cut == "…" or (cut and not digest.tail)
    is_content = named or (is_cut and cue != "sha") or len(head) in (64, 96, 128)
    return attrs.evolve(pin, about="content") if is_content else pin


def _is_marked(match: re.Match[str], before: str, cue: str) -> bool:
    """Whether it is surely a hash, and not a number, a date or a word such as `defaced`."""
    digits = match["head"] + (match["tail"] or "")
    is_mixed = not digits.isdigit() and not digits.isalpha()
    is_quoted = before.endswith("`")
    is_labelled = bool(match["label"]) or _ends_with(before, cue)
    if match["cut"]:
        return is_mixed or is_labelled or is_quoted or len(digits) >= 8
    if len(digits) < LEAST_COMMIT_DIGITS:
        return is_labelled and is_mixed
    return is_labelled or len(digits) in (40, 64) or (is_mixed and (is_quoted or bool(cue)))


def _ends_with(text: str, word: str) -> bool:
    return words.words_of(text)[-1:] == [word]


def _elsewhere(pin: Pin, remark: str) -> Pin:
    return attrs.evolve(pin, about="elsewhere", remark=remark)


def _from_nix(text: str) -> str:
    """Nix spells a digest as one little-endian number in base 32."""
    number = 0
    for digit in text:
        number = number * 32 + _NIX_DIGITS.index(digit)
    return number.to_bytes(32, "little").hex()
