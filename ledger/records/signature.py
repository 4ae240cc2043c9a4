"""What stays the same when a failure happens again. Stored decisions replay through this module."""

import re
from functools import lru_cache

from ledger.records.canonical import digest

_VARYING = re.compile(
    r"(?:[A-Za-z]:)?[\w.~@-]*(?:[/\\]+[\w.~@:-]+)+"  # a path or a URL
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
    r"|\b(?:0x[0-9a-f]+|(?=[a-f]*[0-9])[0-9a-f]{6,})\b"  # an address or a hash
    r"|-?[0-9]+(?:[.,:][0-9]+)*",
    re.IGNORECASE,
)
_MOST_CHARS = 300


@lru_cache(4096)
def signature(message: str | None) -> str:
    """The line of a message that names the fault, with `#` for its numbers, addresses and paths."""
    lines = [line.strip() for line in (message or "").splitlines() if line.strip()]
    if not lines:
        return ""
    if lines[0].startswith("Traceback "):
        telling = lines[-1]
    else:
        telling = " ".join(lines[:2]) if lines[0].endswith(":") else lines[0]
    return " ".join(_VARYING.sub("#", telling[:_MOST_CHARS]).split())


def signature_id(message: str | None) -> str:
    """A short hash of the signature, which gives away none of the message; empty for no message."""
    text = signature(message)
    return digest(text.encode())[:10] if text else ""
