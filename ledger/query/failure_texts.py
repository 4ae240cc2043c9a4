"""Read back what helps to debug a failure: its full text, and the address of its job."""

import re
from collections.abc import Mapping
from typing import Any

from ledger.errors import NotFoundError, StoreError, warn
from ledger.query.retractions import redactions
from ledger.query.session import Session
from ledger.records.canonical import Record
from ledger.records.trial import FAILURE_TEXT, JOB_URL
from ledger.records.values import MAX_FAILURE_CHARS, abridged
from ledger.storage.blobs import Blobs

_WEB_ADDRESS = re.compile(r"https?://[^\s<>\\`\"]+").fullmatch


class TextReader:
    def __init__(self, session: Session, blobs: Blobs) -> None:
        self._blobs, self._redacted = blobs, redactions(session)

    def read(self, blob_id: str | None) -> str | None:
        """`None` for a blob that is redacted, even if a merge has brought its file back."""
        if blob_id is None or blob_id in self._redacted:
            return None
        try:
            content = next(self._blobs.read(blob_id), b"")
        except NotFoundError:
            return None
        except StoreError as error:
            warn(str(error))
            return None
        return abridged(content.decode(errors="replace"), MAX_FAILURE_CHARS)

    def of_trials(self, records: Mapping[str, Record]) -> dict[str, str]:
        """The text of each of these records that has one."""
        texts = {each: self.read(text_blob(record)) for each, record in records.items()}
        return {each: text for each, text in texts.items() if text}


def text_blob(trial: Record) -> str | None:
    return _member(trial.get("artifacts"), FAILURE_TEXT)


def job_url(trial: Record) -> str | None:
    return web_address(_member(trial.get("labels"), JOB_URL))


def web_address(label: str | None) -> str | None:
    """Anyone can set a label, so only an http(s) URL is taken for a job's."""
    return label if label and _WEB_ADDRESS(label) else None


def _member(members: Any, name: str) -> str | None:
    value = members.get(name) if isinstance(members, dict) else None
    return value if isinstance(value, str) else None
