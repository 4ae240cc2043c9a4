"""A segment: one file of `log/`, named by the hash of its plain bytes."""

import io
import re
import stat
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import orjson
from blake3 import blake3

from ledger.errors import StoreError
from ledger.records import retraction
from ledger.records.batch import Batch, is_well_formed
from ledger.records.canonical import LINE_BODY, Record, digest, frame, line_id

MAX_SEGMENT_BYTES = 48 * 2**20
PLAIN, COMPRESSED = ".jsonl", ".jsonl.zst"

is_segment_name = re.compile(r"[0-9a-f]{64}\.jsonl(\.zst)?").fullmatch


class DamagedSegmentError(StoreError):
    """A segment is not what its name says. `ledger verify` finds the line."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"the segment {self.path} {self.cause}; `ledger verify` says more"


class Segment(NamedTuple):
    name: str
    batches: Sequence[Batch]
    redacted: Sequence[str] = ()
    """The blobs that its retractions erase."""
    excused: Sequence[str] = ()
    """The batches and records whose absence its retractions explain."""

    @property
    def batch_ids(self) -> set[str]:
        return {batch.id for batch in self.batches}

    @property
    def size(self) -> int:
        """The length of the segment's plain bytes."""
        return self.batches[-1].end


def read_unchecked(path: Path) -> bytes:
    """A segment's plain bytes. Raises `FileNotFoundError` if a packer took it."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # opening a pipe would hang
            raise DamagedSegmentError(path, "cannot be read: it is no regular file")
        with path.open("rb") as file:
            data = file.read(min(MAX_SEGMENT_BYTES, status.st_size))
    except FileNotFoundError:
        if path.is_symlink():
            raise DamagedSegmentError(path, "is a broken link") from None
        raise
    except OSError as error:
        raise DamagedSegmentError(path, f"cannot be read: {error.strerror}") from None
    return plain_bytes(path, data)


def plain_bytes(path: Path, data: bytes) -> bytes:
    if path.name.endswith(COMPRESSED):
        data = _decompress(path, data)
    if len(data) >= MAX_SEGMENT_BYTES:
        raise DamagedSegmentError(path, "is over the limit of 48 MiB")
    return data


def read_checked(path: Path) -> bytes:
    return _as_named(path, read_unchecked(path))


def checked(path: Path, stored: bytes) -> bytes:
    """The plain bytes of a file that was read from elsewhere."""
    return _as_named(path, plain_bytes(path, stored))


def _as_named(path: Path, data: bytes) -> bytes:
    if digest(data) != path.name[:64]:
        raise DamagedSegmentError(path, "was changed after it was written")
    return data


def scan(path: Path, data: bytes) -> Segment:
    """Find a segment's batches and check their digests, without parsing every line."""
    batches, start = [], 0
    for line_start, line, record in _lines_of_kind("batch", data):
        lines_digest = blake3(memoryview(data)[start:line_start]).hexdigest()
        if not is_well_formed(record) or record["digest"] != lines_digest:
            raise DamagedSegmentError(path, "holds a batch that was changed")
        batches.append(batch_at(line_id(line), record, start, line_start + len(line)))
        start = batches[-1].end
    if start != len(data) or not batches:
        raise DamagedSegmentError(path, "does not end with a batch record")
    found = (record for _, _, record in _lines_of_kind("retraction", data))
    known = [each for each in found if each.get("v") == 1 and retraction.is_well_formed(each)]
    redacted = [blob for each in known for blob in each.get("blobs", ())]
    excused = [absent for each in known for absent in each.get("absent", ())]
    return Segment(path.name, batches, redacted, excused)


def batch_at(batch_id: str, record: Record, start: int, end: int) -> Batch:
    parents, more = record.get("parents", ()), bool(record.get("more"))
    return Batch(batch_id, parents, record["received_at"], more, start, end)


def compress(data: bytes) -> bytes:
    packed: bytes = _zstd().compress(data, level=9)
    return packed


def _lines_of_kind(kind: str, data: bytes) -> Iterator[tuple[int, bytes, Record]]:
    end, mark = 0, f'"kind":"{kind}"'.encode()
    while (found := data.find(mark, end)) >= 0:
        start, end = data.rfind(b"\n", 0, found) + 1, data.find(b"\n", found) + 1
        if not end:
            return
        line = data[start:end]
        body = line[:-1][LINE_BODY]
        try:
            record = orjson.loads(body)
        except orjson.JSONDecodeError:
            continue
        # The words may also stand in a trial's labels.
        if isinstance(record, dict) and record.get("kind") == kind and frame(body) == line:
            yield start, line, record


def _decompress(path: Path, data: bytes) -> bytes:
    zstd = _zstd()
    try:
        with zstd.ZstdFile(io.BytesIO(data)) as file:
            plain: bytes = file.read(MAX_SEGMENT_BYTES)
    except (zstd.ZstdError, EOFError) as error:
        raise DamagedSegmentError(path, f"cannot be decompressed: {error}") from None
    return plain


def _zstd() -> ModuleType:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd
