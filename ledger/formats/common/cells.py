"""How people and spreadsheets spell numbers, outcomes and flags."""

import re
from contextlib import suppress

from ledger.errors import InputError, shown

_OUTCOME_WORDS = {
    "passed": "passed pass passing ok success successful succeeded true yes y t p correct"
    " resolved green xpass xpassed wahr vrai verdadero ✓ ✔ ✅",
    "failed": "failed fail failing failure notok nok ko false no n f incorrect wrong unresolved"
    " red error errored broken timeout timedout falsch faux falso ✗ ✘ ❌",
    "skipped": "skipped skip ignored pending disabled todo notrun notexecuted xfail xfailed",
    "ungradable": "ungradable ungradeable ungraded unscored inconclusive infraerror harnesserror"
    " cancelled canceled aborted",
}
_OUTCOMES = {word: outcome for outcome, words in _OUTCOME_WORDS.items() for word in words.split()}
_FLAGS = dict.fromkeys(("true", "yes", "y", "t", "1", "wahr", "vrai", "verdadero"), True)
_FLAGS |= dict.fromkeys(("false", "no", "n", "f", "0", "falsch", "faux", "falso"), False)
_ABSENT = frozenset({"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "\\n"})

_TWO_READINGS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}").fullmatch
_SPACED_THOUSANDS = re.compile(r"(?<=[0-9])[ \xa0\u202f\u2009'’](?=[0-9]{3}(?![0-9]))")
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:[0-9]*|[1-9][0-9]{{0,2}}(?:\{group}[0-9]{{2,3}})*\{group}[0-9]{{3}})"
        rf"(?:\{mark}[0-9]*)?(?<=[0-9.])(?:[eE][-+]?[0-9]+)?"
    ).fullmatch
    for mark, group in (".,", ",.")
}
_CLOCK = re.compile(r"(?:([0-9]+)\.)?([0-9]+):([0-5][0-9]):([0-5][0-9](?:[.,][0-9]+)?)").fullmatch


def is_absent(text: str) -> bool:
    """Whether a cell that should hold a number, time or flag says that there is none."""
    return text.lower() in _ABSENT


def outcome_named(text: str) -> str | None:
    return _OUTCOMES.get(re.sub(r"[\s_\ufe0f-]", "", text.lower()))


def parse_flag(text: str) -> bool:
    if text.lower() not in _FLAGS:
        raise InputError(f"expected true or false, got {shown(text)}")
    return _FLAGS[text.lower()]


def has_two_readings(text: str) -> bool:
    """Whether the separator may mark decimals or thousands, as in `1,234`."""
    return _TWO_READINGS(text) is not None


def decimal_mark(text: str) -> str | None:
    """The decimal mark that this spelling of a number proves, if any."""
    marks = [mark for mark, fits in _NUMBER.items() if fits(_SPACED_THOUSANDS.sub("", text))]
    return marks[0] if len(marks) == 1 else None


def parse_number(text: str, mark: str = ".") -> int | float:
    """A number in any common spelling. `mark` is the decimal mark where there are two readings."""
    plain = _SPACED_THOUSANDS.sub("", text).replace("−", "-")
    mark = decimal_mark(plain) or mark
    with suppress(ValueError):
        if _NUMBER[mark](plain):
            plain = plain.replace("," if mark == "." else ".", "").replace(",", ".")
            return int(plain) if plain.lstrip("+-").isdigit() else float(plain)
    raise InputError(f"expected a number, got {shown(text)}")


def clock_seconds(text: str) -> float | None:
    """The seconds in `[days.]hh:mm:ss[.fraction]`, or `None` for any other text."""
    clock = _CLOCK(text)
    if clock is None:
        return None
    days, hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
    return round(((days * 24 + hours) * 60 + minutes) * 60 + seconds, 9)
