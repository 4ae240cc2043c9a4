"""Check a test's notes, and send them to the recorder on its reports.

This runs where the test does, which under xdist is a worker: it never writes to the store.
"""

from collections.abc import Generator
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson
import pytest

from ledger.errors import InputError, LedgerError, shown
from ledger.ingest.provenance import merge_fields
from ledger.pytest_plugin.notes import TrialNotes
from ledger.query.reader import Reader
from ledger.records.canonical import encode_prepared
from ledger.records.trial import MAX_TRIAL_BYTES, clean_fields
from ledger.series.cited import Citations
from ledger.storage.store import Store

NOTES = pytest.StashKey[TrialNotes]()


class Annotator:
    def __init__(self, store: Path) -> None:
        self._store = store

    def joined(self, notes: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
        """The notes with these fields added, as plain JSON values. A bad one fails the test."""
        __tracebackhide__ = True
        try:
            return self._checked(notes, given)
        except LedgerError as error:
            problem = f"ledger_trial: {error}"
        pytest.fail(problem)

    def notes_for(self, item: pytest.Item) -> TrialNotes:
        item.stash[NOTES] = TrialNotes(self.joined)
        return item.stash[NOTES]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        # Attributes of a report travel with it from an xdist worker.
        report = yield
        if call.excinfo:
            vars(report)["ledger_exception"] = call.excinfo.typename
        if NOTES in item.stash:
            vars(report)["ledger_notes"] = item.stash[NOTES]._fields
            if call.when == "teardown":
                del item.stash[NOTES]
        return report

    def _checked(self, notes: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
        text = given.pop("prompt_text", None)
        if text is not None and not isinstance(text, str):
            raise InputError(f"prompt_text: expected text, got {shown(text)}")
        if text is not None and given.get("prompt"):
            raise InputError("give either prompt or prompt_text")
        fields = merge_fields(notes, clean_fields(self._citations.by_id(given)))
        earlier_text = fields.pop("prompt_text", None)
        if text is not None:
            fields.pop("prompt", None)
        elif given.get("prompt"):
            self._citations.resolve(fields)
        else:
            text = earlier_text
        # Half the limit, which leaves room for the fields that the recorder adds.
        if len(body := encode_prepared(fields)) > MAX_TRIAL_BYTES // 2:
            raise InputError(f"{len(body):,} bytes of notes are too many for one trial")
        plain: dict[str, Any] = orjson.loads(body)
        clean_fields(plain)  # joined maps can pass a limit that each kept to
        if text is not None:
            plain["prompt_text"] = text.encode(errors="replace").decode()
        return plain

    @cached_property
    def _citations(self) -> Citations:
        return Citations(Reader(Store(self._store)))
