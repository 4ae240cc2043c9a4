"""The pins of the documents that a change touches."""

import posixpath
from collections.abc import Iterator

from ledger.pins.documents import Document, is_document
from ledger.pins.given import TEXT_NAME, given_documents, tree_document
from ledger.pins.pin import CheckedPin, tally
from ledger.pins.scope import Scope
from ledger.pull_request.change import Change
from ledger.pull_request.result import Level, ReviewCheck, ReviewRemark
from ledger.series.registry import MANIFEST


def changed_documents(scope: Scope, change: Change, text: str | bytes | None) -> Iterator[Document]:
    for path in change.paths:
        # The harness's manifest has a check of its own.
        is_wanted = is_document(path) and posixpath.basename(path) != MANIFEST
        if is_wanted and (document := tree_document(scope.tree, path, path)):
            yield document
    yield from given_documents(scope, (), text)


def check_pins(pins: list[CheckedPin], *, strict: bool) -> ReviewCheck:
    """Most unchecked pins are of no file at all, so they are only counted."""
    remarks = []
    for pin in pins:
        if pin.fails(strict=strict) or pin.status == "missing":
            level: Level = "error" if pin.fails(strict=strict) else "warning"
            of_target = f" of {pin.target}" if pin.target else ""
            status = "a mismatch" if pin.status == "mismatch" else pin.status
            message = f"The pin {_brief(pin.pin)}{of_target} is {status}: {pin.note}."
            remarks.append(remark_at(level, message, pin.file, pin.line))
    return ReviewCheck("pins", tally(pins) if pins else "No pins in what changed", remarks)


def remark_at(level: Level, message: str, document: str, line: int) -> ReviewRemark:
    if document == TEXT_NAME:
        return ReviewRemark(level, f"Line {line} of the description: {message}")
    return ReviewRemark(level, message, document, line)


def _brief(text: str) -> str:
    return text if len(text) <= 20 else f"{text[:16]}…"
