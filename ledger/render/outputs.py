"""Lay out the outputs of one case, for the terminal and the page alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from ledger.records.spelling import printable, short_id
from ledger.records.trial import TEXTS

Row = Mapping[str, Any]


class CaseOutputs(NamedTuple):
    case_id: str
    move: str | None
    headings: list[str]
    """One for each arm."""
    parts: dict[str, list[str]]
    """By name, a text for each arm, or just one where the arms were asked the same."""


def by_case(rows: Iterable[Row], most_chars: int | None) -> Iterator[CaseOutputs]:
    for case_id, grouped in groupby(rows, itemgetter("case_id")):
        arms = list(grouped)
        parts = {}
        for name in (*TEXTS, "message"):
            texts = [arm[name] or "" for arm in arms]
            if name in ("input", "target") and len(set(texts)) == 1:
                texts = texts[:1]
            if any(texts):
                parts[name] = [inert(_cut(text, most_chars)) for text in texts]
        yield CaseOutputs(case_id, arms[0].get("move"), list(map(_heading, arms)), parts)


def has_texts(rows: Sequence[Row]) -> bool:
    return any(row[name] is not None for row in rows for name in TEXTS)


def inert(text: str) -> str:
    """The text in its lines, with nothing that could act on a terminal."""
    return "\n".join(map(printable, text.replace("\r\n", "\n").expandtabs(4).split("\n")))


def _heading(arm: Row) -> str:
    who = f"{short_id(arm['arm'])}: " if arm["arm"] else ""
    return printable(f"{who}{arm['outcome']} ({short_id(arm['trial'])})")


def _cut(text: str, most: int | None) -> str:
    """From the middle, since an answer is often at the end."""
    if most is None or len(text) <= most:
        return text
    return f"{text[: most // 2]}\n[… {len(text) - most:,} characters …]\n{text[-(most // 2) :]}"
