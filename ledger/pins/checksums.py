"""Lines as sha256sum, b3sum, BSD's sha256 and OpenSSL print them."""

import re
from collections.abc import Iterator

import attrs

from ledger.pins import words
from ledger.pins.digests import find_digests, labelled
from ledger.pins.pin import Pin
from ledger.pins.prose import looks_like_file, prose_pins

_GNU = re.compile(r"\s*(?P<escaped>\\)?(?P<hex>[0-9a-fA-F]{32,128})(?: [ *]?|\t)(?P<name>.+)")
_BSD = re.compile(
    r"\s*(?P<escaped>\\)?(?P<tag>[A-Z][\w/-]+) ?\((?P<name>.+)\) ?= (?P<hex>[0-9a-fA-F]{32,128})\s*"
)
_ESCAPES = {"\\": "\\", "n": "\n", "r": "\r"}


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
