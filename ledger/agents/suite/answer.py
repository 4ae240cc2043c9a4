"""The agent's own account. It can fail a trial, and never passes one."""

import re
from typing import Self

import attrs

from ledger.agents.harness.chat import as_text, json_object

_WORD = re.compile(r"[a-z0-9][a-z0-9_.-]{0,39}").fullmatch


@attrs.frozen(kw_only=True)
class Answer:
    """Only single words and a number are kept, so that no prose is stored through it."""

    diagnosis: str | None = None
    status: str | None = None
    """`fixed`, `declined` or `failed`."""
    confidence: float | None = None

    @classmethod
    def read(cls, content: bytes | None) -> Self:
        """What is absent or malformed reads as not said."""
        said = json_object((content or b"").decode("utf-8-sig", "replace"))
        number = said.get("confidence")
        is_share = isinstance(number, int | float) and 0 <= number <= 1
        return cls(
            diagnosis=_word(said.get("diagnosis")),
            status=_word(said.get("status")),
            confidence=float(number or 0) if is_share else None,
        )


def _word(value: object) -> str | None:
    word = as_text(value).strip().lower()
    return word if _WORD(word) else None
