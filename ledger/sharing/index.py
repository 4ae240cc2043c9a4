"""A bucket's index: which segments count there, and which batches each of them holds.

A bucket cannot rename, so a push commits by writing one index file that lists its segments.
Index files are merged as segments are packed: write the union, rewrite the token, delete.
"""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import orjson

from ledger.errors import StoreError
from ledger.records.batch import Batch
from ledger.records.canonical import digest
from ledger.records.values import is_whole_id
from ledger.sharing.s3 import Objects
from ledger.storage.segment import Segment, is_segment_name

_FOLDER, _TOKEN = ".index", ".pack-token"
_VERSION = 1
_READERS = 16
_BATCH_TYPES = [str, list, str, bool, int, int]


class Index:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._files: dict[str, list[Segment]] = {}

    @property
    def file_count(self) -> int:
        return len(self._files)

    def read(self) -> list[Segment]:
        """Every listed segment, from a listing that no merge disturbed."""
        while True:
            token = self._objects.get(_TOKEN)
            names = {key.removeprefix(f"{_FOLDER}/") for key in self._objects.listing(_FOLDER)}
            if self._objects.get(_TOKEN) != token:
                continue
            names = set(filter(is_whole_id, names))
            unread = list(names - self._files.keys())
            with suppress(FileNotFoundError), ThreadPoolExecutor(_READERS) as pool:
                self._files.update(zip(unread, pool.map(self._load, unread), strict=True))
                self._files = {name: self._files[name] for name in names}
                return self._segments()

    def add(self, segments: Iterable[Segment]) -> None:
        # The nonce makes every file new, so that no merge can delete what another has just made.
        document = {"v": _VERSION, "nonce": os.urandom(16).hex(), "segments": list(segments)}
        body = orjson.dumps(document, default=list)
        self._objects.put(f"{_FOLDER}/{digest(body)}", body)

    def merge(self, without: Iterable[str] = ()) -> None:
        """Put one file in the place of those that were last read."""
        # Credentials that may not delete must fail here, before they add a copy of everything.
        self._objects.delete([f"{_FOLDER}/none"])
        left_out = set(without)
        self.add(segment for segment in self._segments() if segment.name not in left_out)
        self._objects.put(_TOKEN, os.urandom(16).hex().encode())
        self._objects.delete(f"{_FOLDER}/{name}" for name in self._files)

    def _segments(self) -> list[Segment]:
        by_name = {each.name: each for listed in self._files.values() for each in listed}
        return [by_name[name] for name in sorted(by_name)]

    def _load(self, name: str) -> list[Segment]:
        key = f"{_FOLDER}/{name}"
        body, file = b"".join(self._objects.read(key)), f"{self._objects.address}/{key}"
        with suppress(ValueError, TypeError, LookupError):
            if digest(body) == name:
                document = orjson.loads(body)
                if document["v"] > _VERSION:
                    raise StoreError(f"{file} is of a newer format; upgrade evidence-ledger")
                return [_segment(*fields) for fields in document["segments"]]
        raise StoreError(
            f"{file} is damaged. Delete it, and push again from a store that has its batches"
        )


def _segment(name: str, batches: list[Any], redacted: list[str], excused: list[str]) -> Segment:
    """Raises `ValueError` or `TypeError` unless every field is what a push would write."""
    is_sound = (
        is_segment_name(name)
        and batches
        and all(list(map(type, batch)) == _BATCH_TYPES for batch in batches)
        and all(type(parent) is str for batch in batches for parent in batch[1])
        and all(map(is_whole_id, [*redacted, *excused]))
    )
    if not is_sound:
        raise ValueError(name)
    return Segment(name, list(map(Batch._make, batches)), redacted, excused)
