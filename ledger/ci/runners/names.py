"""Case ids as patterns that a runner can select by."""

import re
from collections.abc import Iterable

# `re.escape` also escapes spaces and dashes, which Go, Rust and JavaScript may refuse.
_SPECIAL = re.compile(r"[\\.^$|?*+()\[\]{}]")
_OCCURRENCE = re.compile(r" #\d+$")
_SHORTENED = re.compile(r"…[0-9a-f]{16}(?: #\d+)?$")


def escaped(text: str) -> str:
    """A regex for just this text, in the syntax that every runner reads."""
    return _SPECIAL.sub(r"\\\g<0>", text)


def any_of(patterns: Iterable[str]) -> str:
    """One regex for all of these. Its bracket keeps it from looking like an option."""
    return f"({'|'.join(dict.fromkeys(patterns))})"


def without_occurrence(name: str) -> str:
    """The name less the ` #2` that an import adds to a repeated one.

    A test's own name can end like that too, so match this as the start of a name.
    """
    return _OCCURRENCE.sub("", name)


def is_shortened(case_id: str) -> bool:
    """Whether the name was too long to store, so that the id holds only its start."""
    return _SHORTENED.search(case_id) is not None
