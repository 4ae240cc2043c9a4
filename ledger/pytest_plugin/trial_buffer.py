"""Trials on their way to the store, written in batches so that a test costs no fsync."""

from collections import Counter
from typing import Any

from ledger.ingest.additions import Additions
from ledger.ingest.failure_texts import FailureTexts
from ledger.query.reader import Reader
from ledger.records.canonical import record_line
from ledger.records.trial import FAILURE_TEXT, clean_fields, trial_line
from ledger.series.cited import Citations
from ledger.storage.store import Draft


class TrialBuffer:
    """A session's `part` is its own, so no trial needs the check for duplicates."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._citations = Citations(reader)
        self._lines: list[bytes] = []
        self._prompts = Additions()
        self._prompt_ids: dict[str, str] = {}
        self._texts = FailureTexts()
        self.outcomes: Counter[str] = Counter()

    @property
    def waiting(self) -> int:
        return len(self._lines)

    def add(self, fields: dict[str, Any]) -> None:
        if (text := fields.pop("prompt_text", None)) is not None:
            if text not in self._prompt_ids:
                self._prompt_ids[text] = self._prompts.imported_prompt("prompt", text)
            fields["prompt"] = self._prompt_ids[text]
        if blob_id := self._texts.take(fields):
            fields["artifacts"] = {FAILURE_TEXT: blob_id}
        # `clean_fields` takes its slow way where a field is `None`.
        trial = clean_fields({name: item for name, item in fields.items() if item is not None})
        self._citations.stamp(trial)
        self._lines.append(trial_line(trial))
        self.outcomes[trial["outcome"]] += 1

    def write(self) -> None:
        """If this fails, the trials wait for the next time."""
        if not self._lines:
            return
        others = self._prompts.land_blobs(self._reader)
        others += self._texts.land(self._reader.store, self._texts.waiting)
        with Draft(self._reader.store.layout) as draft:
            draft.add(b"".join([*map(record_line, others), *self._lines]))
            self._reader.store.commit(draft)
        self._lines, self._prompts = [], Additions()
        self._texts.waiting.clear()
