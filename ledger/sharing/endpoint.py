"""What a transfer needs of the two places between which it copies, and a folder as one."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from ledger.errors import StoreError, counted, shown, warn
from ledger.records.batch import Batch, History
from ledger.records.values import is_whole_id
from ledger.storage.catalog import list_log
from ledger.storage.files import file_chunks, write_durably, writing
from ledger.storage.incoming import IncomingFiles
from ledger.storage.pack import retire, sweep_temporaries
from ledger.storage.segment import DamagedSegmentError, Segment, checked, is_segment_name, scan
from ledger.storage.shallow import Shallow, read_mark
from ledger.storage.store import Store

_BATCH_TYPES = [str, list, str, bool, int, int]


class UnsoundTransferError(StoreError):
    """What one endpoint offers would not verify at the other, and none of it was taken."""


class AbsentRemoteError(StoreError):
    """Nothing has been pushed to this address yet."""


class DamagedIndexError(StoreError):
    """What lists the segments of a bucket or a git repository cannot be read."""


class Inventory:
    """The segments that count in one place, at one moment."""

    def __init__(
        self, segments: Sequence[Segment], faults: Mapping[str, str], lost: Sequence[Segment] = ()
    ) -> None:
        self.segments = segments
        self.faults = faults
        """What is wrong with each segment that cannot be used, by name."""
        self.lost = lost
        """What those segments held, where that is known."""
        self.names = {segment.name for segment in segments}
        self.history = History(batch for segment in segments for batch in segment.batches)
        self.redacted = {blob for segment in segments for blob in segment.redacted}
        self.excused = {absent for segment in segments for absent in segment.excused}

    @cached_property
    def places(self) -> dict[str, str]:
        """The smallest segment that holds each batch."""
        largest_first = sorted(self.segments, key=lambda segment: -segment.size)
        return {batch.id: segment.name for segment in largest_first for batch in segment.batches}

    def cover(self, batch_ids: Iterable[str]) -> Iterator[tuple[Segment, set[str]]]:
        """Few segments that hold these batches, each with the batches to take from it."""
        wanted = set(batch_ids)

        def most_useful_first(segment: Segment) -> tuple[int, int, str]:
            return -len(segment.batch_ids & wanted), segment.size, segment.name

        for segment in sorted(self.segments, key=most_useful_first):
            if share := segment.batch_ids & wanted:
                wanted -= share
                yield segment, share


class Delivery(Protocol):
    """Files on their way in, by their bare names. None counts before `commit`."""

    def recover(self, name: str) -> Path | None:
        """A local copy that an earlier transfer left, if any. It is delivered unless dropped."""

    def add(self, name: str, chunks: Iterable[bytes]) -> None: ...

    def drop(self, name: str) -> None: ...

    def commit(
        self, segments: Sequence[Segment], erase: Set[str], baselines: Set[str] = frozenset()
    ) -> None:
        """`baselines` are the only blobs that jobs fetch. A git remote keeps the others apart."""


class Endpoint(Protocol):
    """A store's folder, a bucket or a git repository. Threads may read and deliver at once."""

    address: str

    def inventory(self) -> Inventory: ...

    def blob_ids(self) -> set[str]: ...

    def blobs_among(self, blob_ids: Set[str]) -> set[str]: ...

    def known_blobs_among(self, blob_ids: Set[str]) -> set[str]:
        """It may miss some, where finding them would cost an inventory."""

    def prefetch(self, names: Iterable[str]) -> None:
        """These files are about to be read. A git remote fetches them all at once."""

    def read(self, name: str) -> Iterator[bytes]:
        """Raises `FileNotFoundError` if the file was packed away or erased meanwhile.

        A job reads the files that hints name, and asks for no inventory first.
        """

    def delivery(self) -> Delivery:
        """A job delivers with no inventory either, so this must not cost one."""

    def hints(self, topics: Collection[str]) -> dict[str, bytes]:
        """The hints on these topics, by name: `TOPIC/LEAF`, both of `a-z`, `0-9` and `-`.

        A hint is small, disposable and never changed. Only `sharing.hints` knows what it says.
        """

    def hint_names(self) -> list[str]:
        """Of every topic. Only a search of the whole remote asks."""

    def write_hint(self, name: str, body: bytes, files: Set[str]) -> None:
        """`files` are the segments and blobs, all delivered by now, that its readers will read."""

    def delete_hints(self, names: Collection[str]) -> None:
        """Some may be gone already."""

    def retire(self, names: Set[str]) -> None:
        """Delete segments that others there supersede."""


def path_of(name: str) -> str:
    """Where the segment or blob of this name lies in a store."""
    return f"objects/{name[:2]}/{name}" if is_whole_id(name) else f"log/{name}"


def name_at(path: str) -> str | None:
    """The segment or blob that lies at this path in a store, if any can."""
    name = path.rpartition("/")[2]
    is_named_well = is_whole_id(name) or is_segment_name(name)
    return name if is_named_well and path_of(name) == path else None


def listed_segment(
    name: str, batches: list[Any], redacted: list[str], excused: list[str]
) -> Segment:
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


def refusal(endpoint: Endpoint, name: str, cause: str) -> UnsoundTransferError:
    return UnsoundTransferError(
        f"{endpoint.address}/{path_of(name)} {cause}, so nothing was transferred. To mend it, "
        f"run `ledger push {endpoint.address} --mend` in a store that has a sound copy"
    )


def open_segment(endpoint: Endpoint, segment: Segment, stored: bytes) -> bytes:
    """A segment's plain bytes, if they are what its name and the endpoint's listing say."""
    path = Path(segment.name)
    try:
        plain = checked(path, stored)
        found = scan(path, plain)
    except DamagedSegmentError as error:
        raise refusal(endpoint, segment.name, error.cause) from None
    if _outline(found) != _outline(segment):
        raise refusal(endpoint, segment.name, "does not hold the batches that it is listed with")
    return plain


def blobs_at(address: str, paths: Iterable[str]) -> set[str]:
    """The blobs among the paths of a store's files. Warns of paths that no store would hold."""
    names = {path: name_at(path) for path in paths}
    if strays := sorted(path for path, name in names.items() if not name and "/." not in path):
        warn(
            f"{address}: passed over {counted(len(strays), 'file')} that no store would hold, "
            f"such as {shown(strays[0], 100)}"
        )
    return {name for name in names.values() if name and is_whole_id(name)}


def _outline(segment: Segment) -> list[object]:
    return [batch._replace(parents=tuple(batch.parents)) for batch in segment.batches]


def _files_in(folder: Path) -> list[Path]:
    """As the listing has them: a second look would pass over one that has just gone."""
    try:
        with os.scandir(folder) as entries:
            return [Path(each) for each in entries if each.is_file(follow_symlinks=False)]
    except (FileNotFoundError, NotADirectoryError):
        return []


def _hint_name(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"


class Folder:
    """A store's folder as an endpoint: this store, or a remote that is a store too."""

    def __init__(self, store: Store, address: str | None = None) -> None:
        self._store, self.layout = store, store.layout
        self.address = address or str(store.layout.root)

    def inventory(self) -> Inventory:
        snapshot = self._store.survey()
        return Inventory(snapshot.segments, {e.path.name: e.cause for e in snapshot.damage})

    def blob_ids(self) -> set[str]:
        paths = [f"log/{name}" for name in list_log(self.layout)]
        paths += (f"objects/{at.parent.name}/{at.name}" for at in self.layout.objects.glob("*/*"))
        return self.blobs_among(blobs_at(self.address, paths))

    def blobs_among(self, blob_ids: Set[str]) -> set[str]:
        return {each for each in blob_ids if self._store.blobs.path(each).is_file()}

    known_blobs_among = blobs_among

    def prefetch(self, names: Iterable[str]) -> None:
        pass

    def read(self, name: str) -> Iterator[bytes]:
        try:
            yield from file_chunks(self.layout.root / path_of(name))
        except FileNotFoundError:
            raise
        except OSError as error:
            raise refusal(self, name, f"cannot be read: {error.strerror}") from None

    def delivery(self) -> "_FolderDelivery":
        sweep_temporaries(self.layout)
        return _FolderDelivery(self._store)

    def hints(self, topics: Collection[str]) -> dict[str, bytes]:
        folder = self.layout.hints
        while True:
            try:
                files = [path for topic in topics for path in _files_in(folder / topic)]
                return {_hint_name(path): path.read_bytes() for path in files}
            except FileNotFoundError:
                continue  # a newer one has taken its place
            except OSError as error:
                raise StoreError(f"{folder}: cannot be read: {error.strerror}") from None

    def hint_names(self) -> list[str]:
        return list(map(_hint_name, self.layout.hints.glob("*/*")))

    def write_hint(self, name: str, body: bytes, files: Set[str]) -> None:
        with writing(self.layout.root):
            write_durably(self.layout.hints / name, body, self.layout.temporary)

    def delete_hints(self, names: Collection[str]) -> None:
        for path in map(self.layout.hints.joinpath, names):
            with writing(self.layout.root):
                path.unlink(missing_ok=True)
            with suppress(OSError):
                path.parent.rmdir()

    def retire(self, names: Set[str]) -> None:
        with writing(self.layout.root):
            retire(self.layout, names)


def mark_of(endpoint: Endpoint) -> Shallow | None:
    """Only a folder can be shallow."""
    return read_mark(endpoint.layout) if isinstance(endpoint, Folder) else None


class _FolderDelivery(IncomingFiles):
    def __init__(self, store: Store) -> None:
        super().__init__(store.layout)
        self._store = store

    def commit(
        self, segments: Sequence[Segment], erase: Set[str], baselines: Set[str] = frozenset()
    ) -> None:
        self._store.ensure()
        self.land(erase)
