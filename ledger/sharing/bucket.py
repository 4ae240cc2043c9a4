"""A bucket as an endpoint of a transfer: a store's files, and an index of them."""

from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from tempfile import SpooledTemporaryFile

from ledger.errors import StoreError, shown
from ledger.records.values import is_whole_id
from ledger.sharing.bucket_index import Index
from ledger.sharing.cloud import THREADS, Objects
from ledger.sharing.endpoint import AbsentRemoteError, Inventory, blobs_at, path_of
from ledger.storage.catalog import until_settled
from ledger.storage.layout import NEW_SETTINGS, are_settings_cut, parse_settings
from ledger.storage.segment import MAX_SEGMENT_BYTES, Segment, is_segment_name

_SETTINGS, _HINTS = "ledger.toml", ".hints"
# For more blobs than this, one listing is quicker than a request for each.
_MOST_ASKED = 256
_IN_MEMORY_BYTES = 8 * 2**20


class Bucket:
    def __init__(self, address: str, *, create: bool = False) -> None:
        self._objects = Objects(address)
        self.index = Index(self._objects)
        self.address = self._objects.address
        settings = self._objects.get(_SETTINGS)
        if create and (settings is None or are_settings_cut(settings)):
            settings = self._create()
        if settings is None:
            # If there is no such bucket, listing it fails in the server's own words.
            next(self._objects.listing(), None)
            raise AbsentRemoteError(f"no store at {self.address}; `ledger push` makes one")
        parse_settings(settings, f"{self.address}/{_SETTINGS}")

    def inventory(self) -> Inventory:
        return until_settled(self._look, lambda seen: seen.history.absent | seen.faults.keys())

    def blob_ids(self) -> set[str]:
        return blobs_at(self.address, self._objects.listing("objects"))

    def blobs_among(self, blob_ids: Set[str]) -> set[str]:
        if len(blob_ids) > _MOST_ASKED:
            return self.blob_ids() & blob_ids
        with ThreadPoolExecutor(THREADS) as pool:
            sizes = pool.map(self._objects.size, map(path_of, blob_ids))
            return {each for each, size in zip(blob_ids, sizes, strict=True) if size is not None}

    known_blobs_among = blobs_among

    def prefetch(self, names: Iterable[str]) -> None:
        pass

    def read(self, name: str) -> Iterator[bytes]:
        return self._objects.read(path_of(name))

    def delivery(self) -> "Bucket":
        """Files go straight to their places, as none counts until the index lists it."""
        return self

    def hints(self, topics: Collection[str]) -> dict[str, bytes]:
        while True:
            keys = [key for topic in topics for key in self._objects.listing(f"{_HINTS}/{topic}")]
            with suppress(FileNotFoundError), ThreadPoolExecutor(THREADS) as pool:
                bodies = pool.map(b"".join, map(self._objects.read, keys))
                return dict(zip(map(_hint_name, keys), bodies, strict=True))

    def hint_names(self) -> list[str]:
        return list(map(_hint_name, self._objects.listing(_HINTS)))

    def write_hint(self, name: str, body: bytes, files: Set[str]) -> None:
        self._objects.put(f"{_HINTS}/{name}", body)

    def delete_hints(self, names: Collection[str]) -> None:
        self._objects.delete(f"{_HINTS}/{name}" for name in names)

    def recover(self, name: str) -> None:
        return None

    def add(self, name: str, chunks: Iterable[bytes]) -> None:
        # Read to the end first: that is where a file that fails its check says so.
        with SpooledTemporaryFile(_IN_MEMORY_BYTES) as copy:
            for chunk in chunks:
                copy.write(chunk)
            size = copy.tell()
            # A push that was killed may have sent this segment already.
            if is_whole_id(name) or self._objects.size(path_of(name)) != size:
                copy.seek(0)
                self._objects.put(path_of(name), copy if size > MAX_SEGMENT_BYTES else copy.read())

    def drop(self, name: str) -> None:
        self._objects.delete([path_of(name)])

    def commit(
        self, segments: Sequence[Segment], erase: Set[str], baselines: Set[str] = frozenset()
    ) -> None:
        if segments:
            self.index.add(segments)
        # After the commit, so that no puller meets a gap without the record that explains it.
        self._objects.delete(map(path_of, erase))
        if segments:
            with suppress(StoreError):  # the push has landed; merging only saves others time
                self.index.merge_crowded()

    def retire(self, names: Set[str]) -> None:
        self._objects.delete(map(path_of, names))
        self.index.rewrite(without=names)

    def segment_names(self) -> set[str]:
        """Whether the index lists them or not."""
        names = (key.removeprefix("log/") for key in self._objects.listing("log"))
        return set(filter(is_segment_name, names))

    def _look(self) -> Inventory:
        # In this order, a listed segment that is not found was deleted, and is not on its way.
        listed = self.index.read()
        names = self.segment_names()
        if names and not self.index.file_count:
            raise StoreError(
                f"{self.address} has no index: it was lost, or `ledger push` did not fill the "
                "bucket. `ledger push --mend` writes one"
            )
        present = [segment for segment in listed if segment.name in names]
        held = {batch.id for segment in present for batch in segment.batches}
        lost = [segment for segment in listed if not segment.batch_ids <= held]
        return Inventory(present, {segment.name: "is missing" for segment in lost}, lost)

    def _create(self) -> bytes:
        """Safe to race: every maker writes the same settings."""
        for key in self._objects.listing():
            if key == _SETTINGS or key.startswith(("log/", "objects/")):
                break  # another push is ahead, or the settings alone were lost
            if not key.startswith("."):
                raise StoreError(
                    f"cannot make a store at {self.address}: it holds other files, such as "
                    f"{shown(key, 100)}; choose another prefix"
                )
        self.index.add([])
        self._objects.put(_SETTINGS, NEW_SETTINGS.encode())
        return NEW_SETTINGS.encode()


def _hint_name(key: str) -> str:
    return key.removeprefix(f"{_HINTS}/")
