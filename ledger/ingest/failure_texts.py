"""Keep the full text of failures as blobs: few enough that a ruined run stays cheap to store."""

from collections.abc import Container

from ledger.records.canonical import Record
from ledger.records.signature import signature
from ledger.records.trial import FAILURE_TEXT
from ledger.records.values import clean_failure_text, clean_message
from ledger.storage.blobs import blob_record
from ledger.storage.store import Store

_MOST_TEXTS = 100
# The other places are saved for new kinds of failure, so that one outage cannot take them all.
_MOST_OF_ANY_KIND = 50


class FailureTexts:
    """The texts of one import, or of one pytest session."""

    def __init__(self) -> None:
        self._kept = 0
        self._signatures: set[str] = set()
        self.waiting: dict[str, tuple[Record, bytes]] = {}
        """The record and bytes of each blob that is yet to be stored."""

    def take(self, row: Record) -> str | None:
        """Take the text out of a row. Gives the id of its blob, if it is to be kept."""
        text = row.pop(FAILURE_TEXT, None)
        is_failure = row.get("outcome") in ("failed", "ungradable")
        if not (is_failure and isinstance(text, str)) or self._kept >= _MOST_TEXTS:
            return None
        message = row["message"] if isinstance(row.get("message"), str) else ""
        kind = signature(message)
        if self._kept >= _MOST_OF_ANY_KIND and kind in self._signatures:
            return None
        full = clean_failure_text(text)
        if full.lstrip() in (clean_message(message) or ""):
            return None
        self._kept += 1
        self._signatures.add(kind)
        record = blob_record([content := full.encode()])
        self.waiting[record["blob"]] = record, content
        return str(record["blob"])

    def land(self, store: Store, cited: Container[str]) -> list[Record]:
        """Store the blobs that are cited, bar redacted ones, and give their records."""
        if not (wanted := [each for each in self.waiting if each in cited]):
            return []
        store.ensure()
        # No query, so that a failing test does not load DuckDB into pytest.
        redacted = {blob for segment in store.survey().segments for blob in segment.redacted}
        for blob_id in wanted:
            if blob_id not in redacted and not store.blobs.is_sound(blob_id):
                store.blobs.put(blob_id, [self.waiting[blob_id][1]])
        return [self.waiting[each][0] for each in wanted]
