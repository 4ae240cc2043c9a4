"""Whether a failure is like those that main has had. Failures go by the ids of their signatures."""

from collections import Counter
from collections.abc import Collection, Iterable

_FAILURES_TO_TELL_PROSE = 3


def is_like(signature: str, known: Collection[str]) -> bool:
    """A failure with no message is like any other."""
    return not signature or signature in known or "" in known


def has_prose(cases: Iterable[Iterable[str]]) -> bool | None:
    """Whether a case's next failure will likely read like none before, as a judge's words do.

    `None` if there are too few failures to tell.
    """
    unique = total = 0
    for signatures in cases:
        counts = Counter(signatures)
        if counts.total() > 1:
            unique += sum(count == 1 for count in counts.values())
            total += counts.total()
    return None if total < _FAILURES_TO_TELL_PROSE else unique > total / 2
