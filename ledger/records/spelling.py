"""Stored values as people read them. No stored record holds these spellings."""

import re

# Control characters, and those that turn the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """One line in which a user's text cannot act on a terminal, or turn the text around it."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def words(name: str) -> str:
    return name.replace("_", " ")


def short_id(value: str | None) -> str:
    """Enough of a hash to find it by. Other text stays whole."""
    if value and len(value) >= 32 and not value[:32].strip("0123456789abcdef"):
        return value[:12] + value[64:]
    return value or ""


def short_time(time: str) -> str:
    return time[:19].replace("T", " ")


def dollars(amount: float | None) -> str:
    if amount is None:
        return "-"
    return f"${amount:.2g}" if 0 < amount < 0.01 else f"${amount:,.2f}"
