"""Records other than trials, with their blobs, gathered before any is stored."""

from collections.abc import Iterable, Iterator, Set
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from pathlib import Path

import attrs

from ledger import progress
from ledger.errors import warn
from ledger.query.lookup import present_ids
from ledger.query.reader import Reader
from ledger.records.canonical import Record, new_record, record_id
from ledger.records.environment import mask_secrets, secret_values, variables_in
from ledger.records.scrub import holds_token, scrub_prose
from ledger.records.values import clean_name
from ledger.storage.blobs import blob_record
from ledger.storage.files import file_chunks
from ledger.storage.store import Store

_WRITERS = 32


@attrs.define
class Additions:
    """Records, and the blobs that must be durable before them."""

    records: dict[str, Record] = attrs.field(factory=dict)
    blobs: dict[str, Path | bytes] = attrs.field(factory=dict)

    def record(self, record: Record) -> str:
        new_id = record_id(record)
        self.records[new_id] = record
        return new_id

    def blob(self, content: Path | bytes) -> str:
        record = blob_record(_watched_for_tokens(content))
        self.record(record)
        self.blobs[record["blob"]] = content
        return str(record["blob"])

    def kept_file(self, path: Path) -> str:
        """A result file as a blob: byte for byte, but for the environment's secrets."""
        if not _holds_secret(path):
            return self.blob(path)
        text = path.read_bytes().decode(errors="surrogateescape")
        return self.blob(mask_secrets(text).encode(errors="surrogateescape"))

    def imported_prompt(self, name: str, text: str) -> str:
        blob = self.blob(scrub_prose(text).encode(errors="replace"))
        return self.record(new_record("prompt", name=clean_name(name[:200]), text=blob))

    def imported_text(self, text: str) -> str:
        """A blob of what was asked or said, without credentials."""
        encodable = text.encode(errors="replace").decode()
        return self.blob(scrub_prose(mask_secrets(encodable)).encode())

    def update(self, other: "Additions") -> None:
        self.records |= other.records
        self.blobs |= other.blobs

    def redacted(self, reader: Reader) -> set[str]:
        return reader.store.redacted() & self.blobs.keys() if self.blobs else set()

    def put(self, store: Store, blob_ids: Set[str]) -> None:
        def put_one(blob_id: str) -> None:
            if not store.blobs.is_sound(blob_id):
                store.blobs.put(blob_id, _chunks(self.blobs[blob_id]))

        # Most of the time goes on waiting for the disk, which can sync many files at once.
        with ThreadPoolExecutor(_WRITERS) as pool:
            each = pool.map if len(blob_ids) > _WRITERS else map
            for done, _ in enumerate(each(put_one, sorted(blob_ids))):
                progress.report("Storing files", done, len(blob_ids))

    def land_blobs(self, reader: Reader) -> list[Record]:
        """Store the blobs, bar redacted ones, and give the records that the store lacks."""
        if not self.records:
            return []
        reader.store.ensure()
        self.put(reader.store, self.blobs.keys() - self.redacted(reader))
        if reader.is_empty() or self._are_imports_of_new_files(reader.store):
            return list(self.records.values())
        present = present_ids(reader.session(quiet=True), self.records)
        return [record for each, record in self.records.items() if each not in present]

    def _are_imports_of_new_files(self, store: Store) -> bool:
        digests = [each["digest"] for each in self.records.values() if each["kind"] == "import"]
        return len(digests) == len(self.records) and not store.may_hold("digest", digests)


def _chunks(content: Path | bytes) -> Iterable[bytes]:
    return [content] if isinstance(content, bytes) else file_chunks(content)


def _holds_secret(path: Path) -> bool:
    if not secret_values():
        return False
    # Two chunks at a time, as a value may lie across their border.
    pairs = pairwise(chain([b""], file_chunks(path)))
    return any(variables_in(before + after) for before, after in pairs)


def _watched_for_tokens(content: Path | bytes) -> Iterator[bytes]:
    warned = False
    for chunk in _chunks(content):
        if not warned and (holds_token(chunk.decode("latin-1")) or variables_in(chunk)):
            warned = True
            name = content if isinstance(content, Path) else "the text"
            warn(f"{name} seems to hold a credential; `ledger retract --blob` can erase it")
        yield chunk
