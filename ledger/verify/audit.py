"""The checks that span segments."""

from array import array
from collections.abc import Iterator
from typing import NamedTuple

from ledger import progress
from ledger.errors import shown
from ledger.records.batch import Batch
from ledger.records.canonical import Record
from ledger.records.retraction import withdrawn
from ledger.records.trial import repeated
from ledger.records.values import is_whole_id
from ledger.storage.blobs import blob_record
from ledger.storage.catalog import Snapshot
from ledger.storage.files import file_chunks
from ledger.storage.store import Store
from ledger.verify.problems import IntegrityProblem
from ledger.verify.segments import BatchContents


class LocatedRecord(NamedTuple):
    """A record, and where it first stood."""

    id: str
    record: Record
    batch: Batch
    file: str
    is_alone: bool
    """Whether its batch holds nothing else."""


class Audit:
    def __init__(
        self, store: Store, snapshot: Snapshot, contents: dict[str, BatchContents]
    ) -> None:
        self._store, self._history, self.contents = store, snapshot.history, contents
        self._records = {k: v for each in contents.values() for k, v in each.others.items()}
        self._retractions = self._of_kind("retraction")
        self.blob_count = 0
        self.present_blobs = {path.name for path in store.layout.objects.glob("??/*")}
        self.redacted_blobs = {
            blob for each in self._retractions.values() for blob in each.get("blobs", ())
        }

    def has_repeated_keys(self) -> bool:
        hashes = array("Q")
        for each in self.contents.values():
            hashes += each.key_hashes
        return bool(repeated(hashes))

    def unretracted(self, kind: str) -> list[LocatedRecord]:
        """Oldest first. Retracting a decision or a signature takes back its claim."""
        retracted = {
            each for record in self._retractions_in_force() for each in record.get("records", ())
        }
        found: dict[str, LocatedRecord] = {}
        for batch in sorted(self._history.batches.values(), key=lambda b: (b.received_at, b.id)):
            held = self.contents[batch.id]
            for record_id, record in held.others.items():
                if record["kind"] == kind and record_id not in retracted:
                    landed = LocatedRecord(record_id, record, batch, held.file, held.count == 1)
                    found.setdefault(record_id, landed)
        return list(found.values())

    def missing_heads(self, heads: list[str]) -> Iterator[IntegrityProblem]:
        for head in heads:
            if not any(batch_id.startswith(head) for batch_id in self.contents):
                message = "the pinned head is not in the store: history was dropped or rewritten"
                yield IntegrityProblem("missing_head", message, record=head)

    def absences(self) -> Iterator[IntegrityProblem]:
        explained = self._explained_absences()
        remedy = "fetch it, or say why it is absent with `ledger retract --absent ID --reason`"
        for batch_id, held in self.contents.items():
            for parent in self._history.batches[batch_id].parents:
                if parent in self._history.absent and parent not in explained:
                    why = f"the batch is missing, though batch {batch_id} here follows it; {remedy}"
                    yield IntegrityProblem("missing_batch", why, held.file, record=parent)
                    explained.add(parent)
            for cited, citing in held.cited_records.items():
                if cited not in self._records and cited not in explained:
                    why = f"the record is missing, though trial {citing} here cites it; {remedy}"
                    yield IntegrityProblem("missing_record", why, held.file, record=cited)
                    explained.add(cited)

    def blobs(self) -> Iterator[IntegrityProblem]:
        cited = {k: v for each in self.contents.values() for k, v in each.cited_blobs.items()}
        stated = {str(each.get("blob")): each for each in self._of_kind("blob").values()}
        due = cited.keys() - self._explained_absences()
        every = sorted(due.union(filter(is_whole_id, self.present_blobs)))
        for done, blob_id in enumerate(every):
            progress.report("Verifying blobs", done, len(every))
            if fault := self._blob_fault(blob_id, stated.get(blob_id)):
                file = f"objects/{blob_id[:2]}/{blob_id}"
                yield IntegrityProblem(*fault, file, record=cited.get(blob_id))

    def _blob_fault(self, blob_id: str, stated: Record | None) -> tuple[str, str] | None:
        redacted = blob_id in self.redacted_blobs
        if not is_whole_id(blob_id):
            return "malformed_record", f"{shown(blob_id)} is not the id of a blob"
        try:
            found = blob_record(file_chunks(self._store.blobs.path(blob_id)))
        except OSError as error:
            return None if redacted else ("missing_blob", f"the blob is missing: {error.strerror}")
        self.blob_count += 1
        if redacted:
            return "redacted_blob", "a redacted blob is present; run `ledger retract --blob` again"
        if found["blob"] != blob_id:
            return "changed_blob", "the blob was changed after it was written"
        if stated and any(stated.get(name) != found[name] for name in ("sha256", "size")):
            return "changed_blob", "the blob's SHA-256 or size is not what its record says"
        return None

    def _explained_absences(self) -> set[str]:
        return {
            absent for each in self._retractions_in_force() for absent in each.get("absent", ())
        }

    def _retractions_in_force(self) -> list[Record]:
        retracted_by: dict[str, list[str]] = {}
        for retraction_id, record in self._retractions.items():
            for target in self._retractions.keys() & record.get("records", ()):
                retracted_by.setdefault(target, []).append(retraction_id)
        undone = withdrawn(retracted_by)
        return [record for each, record in self._retractions.items() if each not in undone]

    def _of_kind(self, kind: str) -> dict[str, Record]:
        return {k: v for k, v in self._records.items() if v["kind"] == kind and v.get("v") == 1}
