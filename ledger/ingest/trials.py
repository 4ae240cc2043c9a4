"""Append trials that a program hands over."""

import os
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from ledger.errors import InputError, shown, warn
from ledger.ingest.duplicates import TrialIndex
from ledger.ingest.staging import CHUNK_TRIALS, Chunk, Staging
from ledger.query.reader import Reader
from ledger.records.canonical import line_id
from ledger.records.trial import NUMBERING, Trial, clean_fields, key_hash, trial_fields, trial_line
from ledger.series.cited import CITING_FIELDS, Citations

TrialLike = Trial | Mapping[str, Any]


class Appender:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._index = TrialIndex(reader)
        self._citations = Citations(reader)

    def extend(self, trials: Iterable[TrialLike], *, numbered_errors: bool = True) -> list[str]:
        """Append as one batch. A duplicate's id is that of the trial already stored."""
        ids: list[str] = []
        remaining = enumerate(trials, 1)
        with Staging(self._reader.store, self._index) as staging:
            while some := list(islice(remaining, CHUNK_TRIALS)):
                chunk, lines = Chunk(""), []
                for number, trial in some:
                    lines.append(self._encode(trial, chunk, number if numbered_errors else None))
                chunk.lines = b"".join(lines)
                staging.add(chunk)
                ids += map(line_id, lines)
            with self._reader.store.lock:
                found = staging.drop_duplicates(ids=ids)
                staging.commit()
        if found.duplicates:
            retracted = " (and retracted)" if found.stay_retracted else ""
            warn(f"{found.duplicates:,} of {len(ids):,} trials were already stored{retracted}")
        return ids

    def _encode(self, trial: TrialLike, chunk: Chunk, number: int | None) -> bytes:
        place = f"trial {number}" if number else None
        try:
            fields = clean_fields(_fields_of(trial))
            if not fields.keys().isdisjoint(CITING_FIELDS):
                self._citations.resolve(fields)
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


def _fields_of(trial: TrialLike) -> Mapping[str, Any]:
    if isinstance(trial, Trial):
        return trial_fields(trial)
    if isinstance(trial, Mapping):
        return trial
    raise InputError(f"expected a Trial, got {shown(trial)}")
