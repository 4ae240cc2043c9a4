"""The fields that all trials share when we run them ourselves, as in `exec` or under pytest."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ledger.ingest.provenance import merge_fields, provenance_fields
from ledger.query.reader import Reader
from ledger.records.trial import clean_fields
from ledger.series.cited import Citations
from ledger.series.stamping import Stamper
from ledger.storage.draft import Draft


class RunFields:
    """Made before anything runs, so that bad fields cost no work and the tree is as it was."""

    def __init__(self, reader: Reader, given: Mapping[str, Any], made_in: Path | None) -> None:
        """With `made_in`, that folder's commit and identities and this CI run are recorded."""
        cleaned = clean_fields(given)
        Citations(reader).resolve(cleaned)
        # Shards and matrix legs share a CI run, so each session is a part of its own.
        token = os.urandom(16).hex()
        found = {"run_id": token, "part": token} | (provenance_fields(made_in) if made_in else {})
        self.fields = merge_fields(found, given)
        # A cited fixture or harness gives the identity, whatever the checkout holds.
        from_git = cleaned.keys().isdisjoint(("fixture", "harness"))
        self._stamper = Stamper.here(reader, made_in) if made_in and from_git else None
        with Draft(reader.store.layout) as probe:
            probe.add(b"\n")  # raises if the store cannot be written

    def trial(self, case_id: str, file: str | None = None) -> dict[str, Any]:
        """All that is known of a trial before it runs."""
        stamp = self._stamper.fields(case_id, file) if self._stamper else {}
        return {**stamp, **self.fields, "case_id": case_id}
