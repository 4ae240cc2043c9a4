"""Check every line of one segment, trusting nothing."""

import io
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import attrs
import orjson
from blake3 import blake3

from ledger.errors import InputError
from ledger.records import bulk, retraction
from ledger.records.batch import Batch, is_well_formed
from ledger.records.canonical import (
    BODY_OF_WHOLE_LINE,
    Record,
    canonical_bytes,
    digest,
    frame,
    line_id,
)
from ledger.records.trial import CITED_KINDS, OUTCOMES, key_hash
from ledger.records.values import is_whole_id
from ledger.series.cited import CITING_FIELDS
from ledger.storage.segment import DamagedSegmentError, batch_at, read_unchecked
from ledger.verify.problems import IntegrityProblem

_NAMING_BLOBS = ("fixture", "prompt", "harness", "blob", "import", "baseline", "outputs")

_MOST_PROBLEMS = 20
_BLOCK_BYTES = 2**16


@attrs.define
class BatchContents:
    """What the checks across segments need to know of one batch."""

    file: str
    count: int = 0
    key_hashes: "array[int]" = attrs.field(factory=lambda: array("Q"))
    others: dict[str, Record] = attrs.field(factory=dict)
    """The records that are not trials, by id."""
    cited_records: dict[str, str] = attrs.field(factory=dict)
    """Each cited id, and one record that cites it."""
    cited_blobs: dict[str, str] = attrs.field(factory=dict)


@attrs.define
class CheckedSegment:
    name: str
    batches: list[tuple[Batch, BatchContents]] = attrs.field(factory=list)
    problems: list[IntegrityProblem] = attrs.field(factory=list)


class LocatedRecord(NamedTuple):
    """A record, and where it first stood."""

    id: str
    record: Record
    batch: Batch
    file: str
    is_alone: bool
    """Whether its batch holds nothing else."""


def check_segment(path: Path) -> CheckedSegment:
    checker = _Checker(path.name)
    try:
        checker.check(read_unchecked(path))
    except DamagedSegmentError as error:
        checker.report("changed_segment", f"the file {error.cause}")
    return checker.checked


class _Checker:
    def __init__(self, name: str) -> None:
        self.checked = CheckedSegment(name)
        self._file = f"log/{name}"
        self._contents = BatchContents(self._file)
        self._explained = False
        """Whether a damaged line already explains why the open batch will not match."""

    def report(
        self, kind: str, message: str, line: int | None = None, record: str | None = None
    ) -> None:
        if len(self.checked.problems) < _MOST_PROBLEMS:
            self.checked.problems.append(IntegrityProblem(kind, message, self._file, line, record))

    def check(self, data: bytes) -> None:
        name = self.checked.name[:64]
        is_as_named = digest(data) == name
        if not is_as_named and digest(mended := data.replace(b"\r\n", b"\n")) == name:
            cause = "its line ends were converted to CRLF; see the store's .gitattributes"
            self.report("changed_segment", cause)
            data = mended
        start, first_line, number, line = 0, 1, 0, b""
        for number, line, offset in self._lines_to_look_at(data):
            record = self._parse(line, number)
            if record is None:
                self._explained = True
            elif record["kind"] == "trial":
                self._trial(record, line, number)
            elif record["kind"] == "batch":
                lines = memoryview(data)[start:offset]
                self._batch(record, line, number, lines, number - first_line, start)
                start, first_line = offset + len(line), number + 1
            else:
                self._other(record, line, number)
        if (start < len(data) or not data) and not self._explained:
            message = "the file was cut, or lost its last line: no batch record ends it"
            self.report("cut_segment", message, number or None, line_id(line) or None)
        elif not is_as_named and not self.checked.problems:
            message = "its bytes do not match its name: it lost whole batches, or was renamed"
            self.report("changed_segment", message)

    def _lines_to_look_at(self, data: bytes) -> Iterator[tuple[int, bytes, int]]:
        """Each with its number and offset. Blocks of sound trials are settled here, at once."""
        stream, number, offset = io.BytesIO(data), 0, 0
        while block := stream.readlines(_BLOCK_BYTES):
            # The last block must end in a batch record, and so is never one of those.
            if stream.tell() < len(data) and (trials := bulk.sound_trials(block)):
                names = set().union(*trials)
                self._contents.key_hashes += bulk.key_hashes(trials, names)
                if not names.isdisjoint(CITING_FIELDS):
                    for trial, line in zip(trials, block, strict=True):
                        self._note_citations(trial, line)
                number, offset = number + len(block), stream.tell()
                continue
            for line in block:
                number += 1
                yield number, line, offset
                offset += len(line)

    def _parse(self, line: bytes, number: int) -> Record | None:
        body = line[BODY_OF_WHOLE_LINE]
        if frame(body) != line:
            stated = line_id(line)
            cut = not line.endswith(b"\n")
            cause = "the line is cut short" if cut else "the line was changed"
            kind = "cut_segment" if cut else "changed_record"
            message = f"{cause}: its record hashes to {digest(body)}"
            self.report(kind, message, number, stated if is_whole_id(stated) else None)
            return None
        try:
            record: Record = orjson.loads(body)
            # Other spellings, such as a repeated key, could read differently in another parser.
            canonical = orjson.dumps(record, option=orjson.OPT_SORT_KEYS) == body
            if (canonical or canonical_bytes(record) == body) and type(record["kind"]) is str:
                return record
        except (ValueError, TypeError, KeyError, InputError):
            pass
        self._malformed("not a record in canonical JSON", line, number)
        return None

    def _trial(self, trial: Record, line: bytes, number: int) -> None:
        if trial.get("v") != 1:
            return
        if trial.get("outcome") not in OUTCOMES or type(trial.get("case_id")) is not str:
            self._malformed("a trial needs a case_id and a known outcome", line, number)
            return
        self._contents.key_hashes.append(key_hash(trial))
        self._note_citations(trial, line)

    def _note_citations(self, trial: Record, line: bytes) -> None:
        if not trial.keys().isdisjoint(CITING_FIELDS):
            for kind in CITED_KINDS:
                if kind in trial:
                    self._contents.cited_records.setdefault(str(trial[kind]), line_id(line))
            self._cite_blobs(_values(trial.get("artifacts")), line_id(line))

    def _other(self, record: Record, line: bytes, number: int) -> None:
        if record["kind"] == "retraction" and not retraction.is_well_formed(record):
            self._malformed("a retraction needs a reason, and lists of ids", line, number)
            return
        record_id = line_id(line)
        self._contents.others[record_id] = record
        if record["kind"] in _NAMING_BLOBS:
            entries = [record, *_values(record.get("files"))]
            blobs = [entry.get("blob") for entry in entries if isinstance(entry, dict)]
            self._cite_blobs([record.get("text"), *blobs], record_id)

    def _cite_blobs(self, blob_ids: list[object], record_id: str) -> None:
        for blob_id in filter(None, blob_ids):
            self._contents.cited_blobs.setdefault(str(blob_id), record_id)

    def _batch(
        self, record: Record, line: bytes, number: int, lines: memoryview, count: int, start: int
    ) -> None:
        if not is_well_formed(record):
            self._malformed("a batch needs count, digest and received_at", line, number)
            return
        matches = (count, blake3(lines).hexdigest()) == (record["count"], record["digest"])
        if not matches and not self._explained:
            message = (
                f"the batch was written with {record['count']} lines and now has {count}"
                if count != record["count"]
                else "the batch's lines were replaced or reordered"
            )
            self.report("changed_batch", message, number, line_id(line))
        self._contents.count = count
        batch = batch_at(line_id(line), record, start, start + len(lines) + len(line))
        self.checked.batches.append((batch, self._contents))
        self._contents, self._explained = BatchContents(self._file), False

    def _malformed(self, cause: str, line: bytes, number: int) -> None:
        self.report("malformed_record", cause, number, line_id(line))


def _values(mapping: object) -> list[object]:
    return list(mapping.values()) if isinstance(mapping, dict) else []
