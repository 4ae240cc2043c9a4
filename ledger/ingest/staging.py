"""Append trials so that each counts once, and no two collapse into one."""

import os
from array import array
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping, MutableSequence, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import attrs
import orjson

from ledger import progress
from ledger.errors import InputError, shown, warn
from ledger.ingest.additions import Additions
from ledger.ingest.duplicates import DuplicateFilter, TrialIndex
from ledger.ingest.frames import plain_fields, rows_of
from ledger.ingest.loose_blobs import LooseBlobs
from ledger.query.reader import Reader
from ledger.records.canonical import BODY_OF_WHOLE_LINE, Record, line_id, record_line
from ledger.records.environment import reread_environment, variables_in
from ledger.records.trial import (
    FIELDS,
    NUMBERING,
    Trial,
    clean_fields,
    key_hash,
    repeated,
    trial_line,
)
from ledger.series.cited import CITING_FIELDS, Citations
from ledger.sources.source import Place
from ledger.storage.store import Draft, Store

CHUNK_TRIALS = 10_000
TrialLike = Trial | Mapping[str, Any]


@attrs.define
class Chunk:
    """Checked trials as stored lines, with what it takes to rule out duplicates unread."""

    origin: str
    lines: bytes = b""
    hashes: "array[int]" = attrs.field(factory=lambda: array("Q"))
    """A short hash of each trial's key."""
    places: MutableSequence[Place] = attrs.field(factory=list)
    runs: set[str] = attrs.field(factory=set)
    """The runs in which the store may already hold one of these keys."""


class Staging(ExitStack):
    """`add` chunks, `drop_duplicates`, then `commit`. Until then nothing is stored."""

    def __init__(self, store: Store, index: TrialIndex, dry_run_in: Path | None = None) -> None:
        """With `dry_run_in`, lines wait in that folder, and the store is not touched."""
        super().__init__()
        self._store, self._index, self._folder = store, index, dry_run_in
        self._draft = self._new_draft()
        self._hashes = array("Q")
        self._unmasked: set[str] = set()
        reread_environment()
        self._chunks: list[tuple[int, str, MutableSequence[Place]]] = []
        self.runs: set[str] = set()
        """The runs whose stored trials are compared with the staged ones."""

    def add(self, chunk: Chunk) -> None:
        for name in sorted(variables_in(chunk.lines) - self._unmasked):
            self._unmasked.add(name)
            warn(
                f"the value of {name} is in a field that is never masked, such as case_id or "
                "params; if it is a secret, rotate it"
            )
        self._draft.add(chunk.lines)
        self._chunks.append((self.count, chunk.origin, chunk.places))
        self._hashes += chunk.hashes
        self.runs |= chunk.runs

    @property
    def count(self) -> int:
        """How many trials were staged, duplicates included."""
        return len(self._hashes)

    def first_trials(self, count: int) -> list[Record]:
        lines = islice(self._draft.lines(), count)
        return [orjson.loads(line[BODY_OF_WHOLE_LINE]) for line in lines]

    def cited_among(self, blob_ids: Collection[str]) -> set[str]:
        """Those of these blobs that the staged trials name."""
        lines = (line for line in self._draft.lines() if b'"artifacts":' in line)
        trials = (orjson.loads(line[BODY_OF_WHOLE_LINE]) for line in lines)
        cited = {each for trial in trials for each in trial.get("artifacts", {}).values()}
        return cited.intersection(blob_ids)

    def trials_at(self, stretches: Sequence[range]) -> Iterator[tuple[int, Record]]:
        """The trials at these ascending positions, each with the index of its stretch."""
        lines, done = iter(self._draft.lines()), 0
        for number, stretch in enumerate(stretches):
            for line in islice(lines, stretch.start - done, stretch.stop - done):
                yield number, orjson.loads(line[BODY_OF_WHOLE_LINE])
            done = stretch.stop

    def drop_duplicates(
        self,
        *,
        replacing: set[bytes] | None = None,
        ids: list[str] | None = None,
        known: Iterable[range] = (),
    ) -> DuplicateFilter:
        """Raises `ConflictError` for a conflict. In `ids`, a duplicate gets its original's id.

        The trials at the `known` positions are duplicates, whatever they hold.
        """
        dropped = set(chain.from_iterable(known))
        found = DuplicateFilter(index=self._index, where=self._where, replacing=replacing)
        repeated_hashes = repeated(self._hashes)
        if self.runs:
            self._index.load(self.runs)
        against_store = bool(self.runs) and not self._index.is_empty()
        found.duplicates += len(dropped)
        if not (repeated_hashes or against_store or dropped):
            return found
        staged, self._draft = self._draft, self._new_draft()
        kept = []
        for position, line in enumerate(staged.lines()):
            if position in dropped:
                continue
            original_id, may_repeat = None, self._hashes[position] in repeated_hashes
            if against_store or may_repeat:
                original_id = found.original_id(position, line, may_repeat)
            if original_id is None:
                kept.append(line)
            elif ids:
                ids[position] = original_id
            if position % CHUNK_TRIALS == 0:
                progress.report("Looking for duplicates", position, self.count)
                self._draft.add(b"".join(kept))
                kept.clear()
        self._draft.add(b"".join(kept))
        staged.close()
        return found

    def commit(self, others: Sequence[Record] = ()) -> None:
        """Write the trials, and any other records, as one append."""
        if others:
            self._draft.add(b"".join(map(record_line, others)))
        self._store.commit(self._draft)

    def _new_draft(self) -> Draft:
        return self.enter_context(Draft(self._store.layout, self._folder))

    def _where(self, position: int) -> str:
        chunk_number = bisect_right(self._chunks, position, key=itemgetter(0)) - 1
        start, origin, places = self._chunks[chunk_number]
        place = places[position - start]
        where = f"line {place}" if isinstance(place, int) else place
        return ": ".join(filter(None, [origin, where])) or "append"


class Appender:
    """Stages and commits the trials that a program hands over."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._index = TrialIndex(reader)
        self._citations = Citations(reader)
        self.loose_blobs = LooseBlobs(reader)

    def extend(self, trials: Iterable[TrialLike], *, numbered_errors: bool = True) -> list[str]:
        """Append as one batch. A duplicate's id is that of the trial already stored."""
        ids: list[str] = []
        remaining, carried = enumerate(rows_of(trials), 1), Additions()
        self._citations.names.clear()
        with Staging(self._reader.store, self._index) as staging:
            while some := list(islice(remaining, CHUNK_TRIALS)):
                chunk, lines = Chunk(""), []
                for number, trial in some:
                    place = f"trial {number}" if numbered_errors else None
                    lines.append(self._encode(trial, chunk, place, carried))
                chunk.lines = b"".join(lines)
                staging.add(chunk)
                ids += map(line_id, lines)
            with self._reader.store.lock:
                found = staging.drop_duplicates(ids=ids)
                self._commit(staging, carried)
        if found.duplicates:
            retracted = " (and retracted)" if found.stay_retracted else ""
            warn(f"{found.duplicates:,} of {len(ids):,} trials were already stored{retracted}")
        return ids

    def _commit(self, staging: Staging, carried: Additions) -> None:
        """A duplicate's blobs are not stored, and a redacted blob is only cited."""
        if not carried.blobs:
            staging.commit()
            return
        cited = staging.cited_among(carried.blobs)
        if barred := cited & carried.redacted(self._reader):
            warn(f"the blob {min(barred)} was redacted, and is not stored again")
        with self.loose_blobs.landing(carried, cited - barred) as records:
            staging.commit(records)

    def _encode(
        self, trial: TrialLike, chunk: Chunk, place: str | None, carried: Additions
    ) -> bytes:
        try:
            given = self._citations.by_id(_fields_of(trial))
            fields = _cleaned(given, carried)
            if not fields.keys().isdisjoint(CITING_FIELDS):
                # A row that was read from the store may cite what was erased since.
                is_stored = "artifacts" in fields and "id" in given
                fileless = self._reader.store.redacted() if is_stored else carried.blobs
                self._citations.resolve(fields, fileless)
                self._citations.stamp(fields)
            if fields.keys().isdisjoint(NUMBERING):
                fields["part"] = os.urandom(16).hex()
            else:
                chunk.runs.add(fields.get("run_id", ""))
            line = trial_line(fields)
        except InputError as error:
            raise (InputError(f"{place}: {error}") if place else error) from None
        chunk.hashes.append(key_hash(fields))
        chunk.places.append(place)
        return line


def _cleaned(given: Mapping[str, Any], carried: Additions) -> Record:
    """Plain fields are the quick case. An artifact that is bytes goes into `carried`."""
    try:
        return clean_fields(given)
    except (InputError, TypeError, ValueError):  # pandas and numpy refuse to be compared
        fields = plain_fields(given)
    if isinstance(artifacts := fields.get("artifacts"), dict):
        fields["artifacts"] = {
            name: carried.blob(each) if isinstance(each, bytes) else each
            for name, each in artifacts.items()
        }
    return clean_fields(fields)


def _fields_of(trial: TrialLike) -> Mapping[str, Any]:
    if isinstance(trial, Trial):
        return {name: value for name in FIELDS if (value := getattr(trial, name)) is not None}
    if isinstance(trial, Mapping):
        return trial
    raise InputError(f"expected a Trial, got {shown(trial)}")
