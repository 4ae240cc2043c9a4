"""Which segments count in a bucket, and which batches each of them holds.

A bucket cannot rename, so a push commits by writing one index file that lists its segments.
Index files are merged as segments are packed: write the union, rewrite the token, delete.
"""

import os
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain

import orjson

from ledger.errors import StoreError
from ledger.records.canonical import digest
from ledger.records.values import is_whole_id
from ledger.sharing.cloud import THREADS, Objects
from ledger.sharing.endpoint import DamagedIndexError, listed_segment
from ledger.storage.segment import Segment

_INDEX, _TOKEN = ".index", ".pack-token"
_VERSION = 1
# Files are merged with those of like size, and the largest never, so no merge is large.
_MOST_FILES, _TIER_BYTES = 16, (2**12, 2**15, 2**18)
# A search holds one file in memory at a time.
_BATCHES_IN_A_FILE = 10_000


class Index:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._files: dict[str, list[Segment]] = {}

    @property
    def file_count(self) -> int:
        """At the last `read`."""
        return len(self._files)

    def read(self) -> list[Segment]:
        """Every listed segment."""
        while True:
            names = self._names()
            unread = list(names - self._files.keys())
            with suppress(FileNotFoundError), ThreadPoolExecutor(THREADS) as pool:
                self._files.update(zip(unread, pool.map(self._load, unread), strict=True))
                self._files = {name: self._files[name] for name in names}
                return _distinct(self._files.values())

    def read_others(self, done: set[str]) -> Iterator[list[Segment]]:
        """What each file lists that is not among those `done`, which are kept up to date."""
        while True:
            names = self._names()
            done &= names
            with suppress(FileNotFoundError):  # it was merged into one that is not listed here
                for name in sorted(names - done):
                    yield self._load(name)
                    done.add(name)
                return

    def survey(self) -> tuple[list[str], list[Segment]]:
        """The names of the damaged files, and what the others list."""
        damaged, listed = [], []
        for name in sorted(self._names()):
            try:
                listed += self._load(name)
            except DamagedIndexError:
                damaged.append(name)
        return damaged, listed

    def add(self, segments: Sequence[Segment]) -> None:
        # The nonce makes every file new, so that no merge can delete what another has just made.
        document = {"v": _VERSION, "nonce": os.urandom(16).hex(), "segments": segments}
        body = orjson.dumps(document, default=list)
        self._objects.put(f"{_INDEX}/{digest(body)}", body)

    def delete(self, names: Iterable[str]) -> None:
        """Newer files must list what these did."""
        self._objects.put(_TOKEN, os.urandom(16).hex().encode())
        self._objects.delete(f"{_INDEX}/{name}" for name in names)

    def rewrite(self, without: Set[str]) -> None:
        """Replace the files that were last read, and leave these segments out."""
        listed = _distinct(self._files.values())
        self._replace(self._files, [each for each in listed if each.name not in without])

    def merge_crowded(self) -> None:
        """Merge the files of one size, if they are too many. No other file is read."""
        tiers = defaultdict(list)
        for key, size in self._objects.sizes(_INDEX):
            if is_whole_id(name := key.removeprefix(f"{_INDEX}/")) and size < _TIER_BYTES[-1]:
                tiers[bisect(_TIER_BYTES, size)].append(name)
        names = max(tiers.values(), key=len, default=[])[: 4 * _MOST_FILES]
        if len(names) > _MOST_FILES:
            # If a file is gone, another pusher is merging them.
            with suppress(FileNotFoundError), ThreadPoolExecutor(THREADS) as pool:
                self._replace(names, _distinct(pool.map(self._load, names)))

    def _replace(self, names: Iterable[str], segments: Sequence[Segment]) -> None:
        # Credentials that may not delete must fail here, before they add a copy of everything.
        self._objects.delete([f"{_INDEX}/none"])
        for group in _grouped(segments):
            self.add(group)
        self.delete(names)

    def _names(self) -> set[str]:
        """From a listing that no merge disturbed."""
        while True:
            token = self._objects.get(_TOKEN)
            names = {key.removeprefix(f"{_INDEX}/") for key in self._objects.listing(_INDEX)}
            if self._objects.get(_TOKEN) == token:
                return set(filter(is_whole_id, names))

    def _load(self, name: str) -> list[Segment]:
        key = f"{_INDEX}/{name}"
        body, file = b"".join(self._objects.read(key)), f"{self._objects.address}/{key}"
        with suppress(ValueError, TypeError, LookupError):
            if digest(body) == name:
                document = orjson.loads(body)
                if document["v"] > _VERSION:
                    raise StoreError(f"{file} is of a newer format; upgrade evidence-ledger")
                return [listed_segment(*fields) for fields in document["segments"]]
        raise DamagedIndexError(
            f"{file} is damaged; `ledger push {self._objects.address} --mend` writes it again"
        )


def _distinct(files: Iterable[list[Segment]]) -> list[Segment]:
    by_name = {each.name: each for each in chain.from_iterable(files)}
    return [by_name[name] for name in sorted(by_name)]


def _grouped(segments: Iterable[Segment]) -> list[list[Segment]]:
    """The segments of each file. There is at least one."""
    groups: list[list[Segment]] = [[]]
    batches = 0
    for segment in segments:
        if batches >= _BATCHES_IN_A_FILE:
            groups.append([])
            batches = 0
        groups[-1].append(segment)
        batches += len(segment.batches)
    return groups
