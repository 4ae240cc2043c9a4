"""A pin as a document states it, and what checking it found."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, get_args

import attrs

from ledger.errors import counted

Status = Literal["ok", "mismatch", "stale", "missing", "unchecked"]
Hashes = Mapping[str, str]
"""One content's digests in hex, by algorithm."""

LEAST_DIGITS = 8
LEAST_COMMIT_DIGITS = 7
TEXT_NAME = "-"
"""What the results call a document that was given as text."""


@attrs.frozen
class Digest:
    """Lower-case hex. One that was cut short may also give its last digits."""

    head: str
    tail: str = ""
    algorithms: tuple[str, ...] = ()
    """The algorithms that it may be of."""

    @property
    def digits(self) -> int:
        return len(self.head) + len(self.tail)

    def fits(self, whole: str) -> bool:
        return whole.startswith(self.head) and whole.endswith(self.tail)

    def is_of(self, hashes: Hashes) -> bool:
        return any(self.fits(hashes[each]) for each in self.algorithms if each in hashes)

    def possible(self, git_algorithm: str) -> tuple[str, ...]:
        """Its algorithms, less git's where a repository's ids are shorter than it is."""
        is_too_long = git_algorithm == "sha1" and self.digits > 40
        return tuple(each for each in self.algorithms if each != "git" or not is_too_long)


@attrs.frozen(kw_only=True)
class Pin:
    line: int
    text: str
    digest: Digest
    about: Literal["content", "commit", "head", "elsewhere", "unknown", "nothing"]
    """`unknown` may be a commit or a content's digest. `nothing` may be no hash at all, and is
    reported only if it is found. `head` claims that a commit is the one under review."""
    names: tuple[str, ...] = ()
    """The file that stands beside it; several if that can be read in several ways."""
    bound: bool = False
    """Whether the document says that it is the hash of that file, and not merely both."""
    is_path: bool = False
    """Whether the name is surely a file's, whatever it looks like."""
    remark: str = ""
    """What it is of, where that lies outside any repository."""


@attrs.frozen
class Outcome:
    status: Status
    target: str | None = None
    note: str = ""
    last_true: str | None = None


@attrs.frozen(kw_only=True)
class CheckedPin:
    file: str
    line: int
    pin: str
    target: str | None
    status: Status
    last_true: str | None
    """The last commit at which a `mismatch` or `stale` pin held, if there is one."""
    note: str

    def fails(self, *, strict: bool = False) -> bool:
        return self.status != "ok" if strict else self.status in ("mismatch", "stale")


def tally(pins: Sequence[CheckedPin]) -> str:
    """`3 pins: 2 ok, 1 stale`."""
    counts = Counter(pin.status for pin in pins)
    parts = [f"{counts[status]:,} {status}" for status in get_args(Status) if counts[status]]
    return f"{counted(len(pins), 'pin')}: {', '.join(parts)}" if pins else "No pins"
