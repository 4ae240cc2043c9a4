"""Blobs: files in `objects/`, named by their BLAKE3."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from blake3 import blake3

from ledger.errors import NotFoundError, StoreError
from ledger.records.canonical import Record, new_record
from ledger.storage.files import PendingFile, file_chunks, file_hash, sync_folder, writing
from ledger.storage.layout import Layout


def blob_record(chunks: Iterable[bytes]) -> Record:
    """The record that gives a blob's id, its size, and its SHA-256, which most pins use."""
    import hashlib  # it loads OpenSSL, which most commands can do without

    ours, common, size = blake3(), hashlib.sha256(), 0
    for chunk in chunks:
        ours.update(chunk)
        common.update(chunk)
        size += len(chunk)
    return new_record("blob", blob=ours.hexdigest(), sha256=common.hexdigest(), size=size)


class Blobs:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def path(self, blob_id: str) -> Path:
        return self._layout.objects / blob_id[:2] / blob_id

    def starting_with(self, prefix: str) -> list[str]:
        """The ids of the blobs that are present. `prefix` is hex, two digits or more."""
        if len(prefix) == 64:
            return [prefix] if self.path(prefix).is_file() else []
        return sorted(path.name for path in self.path(prefix).parent.glob(f"{prefix}*"))

    def is_sound(self, blob_id: str) -> bool:
        try:
            return file_hash(self.path(blob_id)) == blob_id
        except OSError:
            return False

    def put(self, blob_id: str, chunks: Iterable[bytes]) -> None:
        """Store a blob durably. Writing it again mends a damaged copy."""
        with writing(self._layout.root), PendingFile(self._layout.temporary) as pending:
            hasher = blake3()
            for chunk in chunks:
                pending.file.write(chunk)
                hasher.update(chunk)
            if hasher.hexdigest() != blob_id:
                raise StoreError("a file changed while it was being stored; try again")
            pending.land(self.path(blob_id))

    def read(self, blob_id: str) -> Iterator[bytes]:
        """A blob's bytes, which are checked before the first is given."""
        path = self.path(blob_id)
        if not path.is_file():
            raise NotFoundError(f"the blob {blob_id} is not in the store: it was redacted or lost")
        if not self.is_sound(blob_id):
            raise StoreError(f"the blob {path} was changed after it was written")
        return file_chunks(path)

    def erase(self, blob_id: str) -> None:
        path = self.path(blob_id)
        with writing(self._layout.root):
            for copy in self._layout.gathered(blob_id):
                copy.unlink(missing_ok=True)
            if path.exists():
                path.unlink(missing_ok=True)
                sync_folder(path.parent)
