"""What `review` reports."""

from typing import Literal

import attrs

from ledger.pins.pin import TEXT_NAME, CheckedPin
from ledger.pins.review_runs import ValidationRun

Level = Literal["error", "warning", "notice"]


@attrs.frozen
class ReviewRemark:
    level: Level
    """Only an `error` fails the review. A `warning` is for the reviewer to judge."""
    message: str
    file: str | None = None
    """From the repository's root."""
    line: int | None = None


@attrs.frozen
class ReviewCheck:
    name: str
    summary: str
    remarks: list[ReviewRemark] = attrs.field(factory=list)
    status: Literal["ok", "attention", "failed"] = attrs.field(init=False)

    @status.default
    def _status(self) -> str:
        levels = {remark.level for remark in self.remarks}
        if "error" in levels:
            return "failed"
        return "attention" if "warning" in levels else "ok"


@attrs.frozen(kw_only=True)
class Review:
    ok: bool
    head: str
    base: str
    checks: list[ReviewCheck]
    pins: list[CheckedPin]
    runs: list[ValidationRun]
    """The runs recorded since the base, and any earlier one that is still current."""
    id: str | None = None
    """Its own record, if it was recorded."""


def remark_at(level: Level, message: str, document: str, line: int) -> ReviewRemark:
    if document == TEXT_NAME:
        return ReviewRemark(level, f"Line {line} of the description: {message}")
    return ReviewRemark(level, message, document, line)
