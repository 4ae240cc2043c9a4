"""`push --mend`: check every file of a remote, and restore the faulty or record their loss."""

import tempfile
from collections.abc import Set
from contextlib import suppress
from pathlib import Path

import attrs

from ledger import progress
from ledger.errors import counted, warn
from ledger.records.canonical import digest
from ledger.records.retraction import retractions
from ledger.sharing import restore
from ledger.sharing.bucket import Bucket
from ledger.sharing.endpoint import (
    Endpoint,
    Folder,
    Inventory,
    UnsoundTransferError,
    path_of,
)
from ledger.sharing.git_remote import GitRemote
from ledger.sharing.transfer import Pushed, restarting, transfer
from ledger.storage.segment import PLAIN, DamagedSegmentError, Segment, checked, scan
from ledger.storage.store import Store
from ledger.verify.segments import check_segment


def mend_remote(store: Store, target: Endpoint, reason: str | None) -> Pushed:
    """Push too. What the store cannot restore is given up only for a `reason`."""
    return restarting(target, lambda: _Mending(store, target).run(reason))


class _Mending:
    def __init__(self, store: Store, target: Endpoint) -> None:
        self._store, self._target = store, target
        self._good = Folder(store)
        self._cited_blobs: set[str] = set()

    def run(self, reason: str | None) -> Pushed:
        mended = 0
        if isinstance(self._target, Bucket):
            mended = self._mend_index(self._target)
        elif isinstance(self._target, GitRemote):
            mended = self._target.mend_refs()
        held = self._checked_inventory()
        restored = restore.restore_segments(self._good, self._target, held)
        for name in restored:
            self._cited_blobs |= self._blobs_cited_by(self._read(name))
        faulty_blobs = self._faulty_blobs()
        restored |= restore.restore_blobs(self._good, self._target, faulty_blobs)
        pushed = transfer(self._good, self._target)
        now = self._target.inventory()
        damaged = held.faults.keys() & now.names
        segments = (damaged | now.faults.keys()) - restored
        blobs = faulty_blobs - restored - now.redacted
        absent = now.history.absent - now.excused
        if not (segments or blobs or absent):
            return attrs.evolve(pushed, mended=mended + len(restored))
        if reason is None:
            raise self._needs_a_copy(segments | blobs, absent)
        self._give_up(segments, blobs, reason)
        last = transfer(self._good, self._target)
        return attrs.evolve(
            last,
            files=pushed.files + last.files,
            batches=pushed.batches + last.batches,
            mended=mended + len(restored),
            lost=len(segments | blobs) or len(absent),
        )

    def _mend_index(self, bucket: Bucket) -> int:
        """List the sound segments that no index file lists, and delete damaged index files."""
        names = bucket.segment_names()
        damaged, listed = bucket.index.survey()
        found = []
        for name in sorted(names - {each.name for each in listed}):
            with suppress(DamagedSegmentError):
                found.append(scan(Path(name), self._read(name)))
        if not damaged:
            found = self._complete(found, listed)
        if damaged or found:
            bucket.index.add(found)
            bucket.index.delete(damaged)
        return len(damaged) or min(len(found), 1)

    def _complete(self, found: list[Segment], listed: list[Segment]) -> list[Segment]:
        """Leave out what a push, running or killed, has sent only in part."""
        redacted = Inventory([*listed, *found], {}).redacted
        blobs = self._target.blob_ids() | self._good.blob_ids() | redacted
        found = [each for each in found if self._blobs_cited_by(self._read(each.name)) <= blobs]
        known = self._good.inventory().history.batches.keys() | Inventory(listed, {}).history.absent
        while True:
            whole = Inventory([*listed, *found], {})
            absent = whole.history.absent - whole.excused - known
            kept = [
                each
                for each in found
                if all(absent.isdisjoint(batch.parents) for batch in each.batches)
            ]
            if kept == found:
                return found
            found = kept

    def _checked_inventory(self) -> Inventory:
        """An inventory for which every segment was read."""
        held = self._target.inventory()
        sound, faults, lost = [], dict(held.faults), list(held.lost)
        self._target.prefetch(held.names)
        for done, segment in enumerate(held.segments):
            progress.report("Checking segments", done, len(held.segments))
            try:
                self._cited_blobs |= self._blobs_cited_by(self._read(segment.name))
                sound.append(segment)
            except DamagedSegmentError as error:
                faults[segment.name] = error.cause
                lost.append(segment)
            except UnsoundTransferError:  # a git remote lists it, and has lost its commit
                faults[segment.name] = "is missing"
                lost.append(segment)
        return Inventory(sound, faults, lost)

    def _faulty_blobs(self) -> set[str]:
        redacted = self._target.inventory().redacted | self._good.inventory().redacted
        wanted = (self._cited_blobs | self._target.blob_ids()) - redacted
        self._target.prefetch(wanted)
        return {each for each in wanted if not restore.is_sound_blob(self._target, each)}

    def _read(self, name: str) -> bytes:
        return checked(Path(name), b"".join(self._target.read(name)))

    def _blobs_cited_by(self, plain: bytes) -> set[str]:
        with tempfile.TemporaryDirectory(prefix="ledger-") as scratch:
            path = Path(scratch, digest(plain) + PLAIN)
            path.write_bytes(plain)
            batches = check_segment(path).batches
        return {blob for _, contents in batches for blob in contents.cited_blobs}

    def _needs_a_copy(self, files: Set[str], absent: Set[str]) -> UnsoundTransferError:
        if files:
            what = f"{counted(len(files), 'faulty file')}, such as {path_of(min(files))}"
        else:
            batches = counted(len(absent), "missing batch", "missing batches")
            what = f"{batches}, such as {min(absent)}"
        return UnsoundTransferError(
            f"{self._target.address}: this store has no good copy of {what}; all else is mended. "
            "Mend from another store, or add --reason TEXT to give up what is lost, for good"
        )

    def _give_up(self, segments: Set[str], blobs: Set[str], reason: str) -> None:
        """Keep what is intact. The record is durable here before anything is deleted there."""
        for name in segments:
            if plain := b"".join(restore.intact_batches(self._target, name)):
                restore.replace_segment(self._target, digest(plain) + PLAIN, plain)
        now = self._target.inventory()
        left = Inventory([each for each in now.segments if each.name not in segments], {})
        # Nothing names a batch that had no successor, so the file's own hash is recorded too.
        absent = left.history.absent | {name[:64] for name in segments}
        absent -= left.excused | self._good.inventory().history.batches.keys()
        self._store.append(
            retractions(reason, absent, "absent") + retractions(reason, blobs, "blobs")
        )
        for blob_id in blobs:
            self._store.blobs.erase(blob_id)
        if segments:
            self._target.retire(segments)
        for name in sorted(segments | blobs):
            warn(f"gave up {path_of(name)}")
