"""Stored values as people read them. No stored record holds these spellings."""

import re
from collections.abc import Mapping
from typing import Any

from ledger.records.trial import SUBJECT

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


def percent(share: float | None) -> str:
    """Never 0% or 100% unless exactly so."""
    if share is None:
        return "-"
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


def subject(row: Mapping[str, Any]) -> str:
    """`small cli=2.1 os=linux`"""
    params = [f"{name}={value}" for name, value in row["params"].items()]
    others = [
        f"{name.removesuffix('_version')}={short_id(row[name])}"
        for name in SUBJECT
        if name not in ("model", "params") and row[name]
    ]
    return " ".join(filter(None, [row["model"], *params, *others]))
