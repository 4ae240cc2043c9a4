"""Append the trials that a program hands over."""

import os
from array import array
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from ledger.errors import InputError, shown, warn
from ledger.ingest.additions import Additions
from ledger.ingest.duplicates import TrialIndex
from ledger.ingest.frames import plain_fields, rows_of
from ledger.ingest.loose_blobs import LooseBlobs
from ledger.ingest.staging import CHUNK_TRIALS, Chunk, Staging
from ledger.query.reader import Reader
from ledger.records.canonical import Record, line_id
from ledger.records.environment import SecretCheck, reread_environment
from ledger.records.trial import (
    FIELDS,
    NUMBERING,
    Trial,
    TrialLike,
    clean_fields,
    key_hash,
    trial_line,
)
from ledger.series.cited import CITING_FIELDS, Citations


class _Encoded(NamedTuple):
    line: bytes
    fields: Record
    is_numbered: bool
    """Whether the store may hold its key already. Any other trial is given a part of its own."""
    place: str | None


class Appender:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._index = TrialIndex(reader)
        self._citations = Citations(reader)
        self._secrets = SecretCheck()
        self.loose_blobs = LooseBlobs(reader)

    def append(self, trial: TrialLike) -> str:
        """As `extend`, for one trial."""
        carried = self._begin()
        encoded = self._encode(trial, None, carried)
        if encoded.is_numbered or carried.blobs or self._secrets.finds_one(encoded.line):
            return self._stage([_chunk([encoded])], carried)[0]
        # Staging would find nothing to drop, store or warn of, and takes a third of the time.
        self._reader.store.append_lines(encoded.line)
        return line_id(encoded.line)

    def extend(self, trials: Iterable[TrialLike]) -> list[str]:
        """Append as one batch. A duplicate's id is that of the trial already stored."""
        carried = self._begin()
        return self._stage(self._chunks(trials, carried), carried)

    def _begin(self) -> Additions:
        """Forget what may have changed since the last append."""
        reread_environment()
        self._citations.names.clear()
        return Additions()

    def _chunks(self, trials: Iterable[TrialLike], carried: Additions) -> Iterator[Chunk]:
        remaining = enumerate(rows_of(trials), 1)
        while some := list(islice(remaining, CHUNK_TRIALS)):
            yield _chunk([self._encode(each, f"trial {number}", carried) for number, each in some])

    def _stage(self, chunks: Iterable[Chunk], carried: Additions) -> list[str]:
        ids: list[str] = []
        with Staging(self._reader.store, self._index) as staging:
            for chunk in chunks:
                staging.add(chunk)
                ids += map(line_id, chunk.lines.splitlines())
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

    def _encode(self, trial: TrialLike, place: str | None, carried: Additions) -> _Encoded:
        try:
            given = self._citations.by_id(_fields_of(trial))
            fields = _cleaned(given, carried)
            if not fields.keys().isdisjoint(CITING_FIELDS):
                # A row that was read from the store may cite what was erased since.
                is_stored = "artifacts" in fields and "id" in given
                fileless = self._reader.store.redacted() if is_stored else carried.blobs
                self._citations.resolve(fields, fileless)
                self._citations.stamp(fields)
            is_numbered = not fields.keys().isdisjoint(NUMBERING)
            if not is_numbered:
                fields["part"] = os.urandom(16).hex()
            return _Encoded(trial_line(fields), fields, is_numbered, place)
        except InputError as error:
            raise (InputError(f"{place}: {error}") if place else error) from None


def _chunk(trials: list[_Encoded]) -> Chunk:
    return Chunk(
        origin="",
        lines=b"".join(each.line for each in trials),
        hashes=array("Q", [key_hash(each.fields) for each in trials]),
        places=[each.place for each in trials],
        runs={each.fields.get("run_id", "") for each in trials if each.is_numbered},
    )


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
