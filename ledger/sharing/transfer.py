"""Copy to an endpoint the batches and blobs that it lacks: all of them, or none."""

import tempfile
from collections.abc import Callable, Iterator, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

import attrs
import tenacity
from blake3 import blake3

from ledger import progress
from ledger.errors import ShallowStoreError, StoreError, counted
from ledger.records.canonical import digest
from ledger.records.values import is_whole_id
from ledger.sharing.endpoint import (
    Endpoint,
    Inventory,
    UnsoundTransferError,
    mark_of,
    open_segment,
    refusal,
)
from ledger.storage.files import file_hash
from ledger.storage.pack import superseded
from ledger.storage.segment import COMPRESSED, PLAIN, Segment, compress, scan
from ledger.verify.segments import BatchContents, check_segment

Job = TypeVar("Job")
Result = TypeVar("Result")

_MOST_TRIES = 50
_THREADS, _THREADS_FOR_LARGE, _LARGE_BYTES = 8, 2, 4 * 2**20


@attrs.frozen(kw_only=True)
class Pushed:
    files: int
    """Segments and blobs that were sent."""
    batches: int
    """How many the remote lacked."""
    erased: int
    """Redacted blobs that were deleted there."""
    replaced: int
    """With `pack`, the remote's segments that packed ones took the place of."""
    mended: int = 0
    """With `mend`, the remote's damaged or missing files that were written again."""
    lost: int = 0
    """With `mend` and a reason, the files or batches whose absence was recorded."""


class Part(NamedTuple):
    """What goes to or from a shallow store, whose batches may lack their parents."""

    offered: Inventory
    batches: Set[str]
    blobs: Set[str] = frozenset()
    """They are sent without asking whether the target has them."""
    with_cited: bool = True
    """Whether the blobs that the batches cite go too."""
    redacted: Set[str] = frozenset()


class SentPart(NamedTuple):
    counts: Pushed
    places: dict[str, str]
    """The segment that holds each batch at the target."""


class _Sent(NamedTuple):
    segment: Segment
    cited_blobs: set[str]
    baselines: set[str]
    """The blobs of the baselines in it."""


def transfer(source: Endpoint, target: Endpoint, *, repack: bool = False) -> Pushed:
    """With `repack`, the source's packed segments also take the place of the target's."""
    return restarting(source, lambda: _Transfer(source, target, source.inventory()).run(repack))


def transfer_part(source: Endpoint, target: Endpoint, part: Part) -> SentPart:
    """The target is asked for no inventory."""
    return _Transfer(source, target, part.offered).run_part(part)


def transfer_present(source: Endpoint, target: Endpoint) -> Pushed:
    """All that a source has, which may lack parents of its batches and blobs that they cite."""
    offered, held = source.inventory(), target.inventory()
    check_undamaged(source, offered, held)
    part = Part(
        offered,
        offered.history.batches.keys() - held.history.batches.keys(),
        blobs=source.blob_ids() - target.blob_ids(),
        with_cited=False,
        redacted=held.redacted,
    )
    return transfer_part(source, target, part).counts


def restarting(source: Endpoint, attempt: Callable[[], Result]) -> Result:
    """Begin again whenever a file that was listed has since been packed away or erased."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(FileNotFoundError),
        stop=tenacity.stop_after_attempt(_MOST_TRIES),
    )
    try:
        return retrying(attempt)
    except tenacity.RetryError:
        raise StoreError(
            f"{source.address}: its files keep vanishing while they are read"
        ) from None


def check_undamaged(source: Endpoint, offered: Inventory, held: Inventory) -> None:
    """Damage may hide batches, unless the other side holds that very file."""
    if damaged := offered.faults.keys() - held.names:
        name = min(damaged)
        raise refusal(source, name, offered.faults[name])


class _Transfer:
    def __init__(self, source: Endpoint, target: Endpoint, offered: Inventory) -> None:
        self._source, self._target, self._offered = source, target, offered
        self._delivery = target.delivery()
        self._baselines: set[str] = set()

    @cached_property
    def _held(self) -> Inventory:
        return self._target.inventory()

    @cached_property
    def _wanted(self) -> set[str]:
        return self._offered.history.batches.keys() - self._held.history.batches.keys()

    def run_part(self, part: Part) -> SentPart:
        segments, cited = self._copy_segments(list(self._offered.cover(part.batches)))
        newly_redacted = {blob for segment in segments for blob in segment.redacted}
        redacted = newly_redacted.union(part.redacted)
        blobs = set(part.blobs) - redacted
        if part.with_cited:
            available = self._source.blobs_among(set(filter(is_whole_id, cited - redacted - blobs)))
            self._check_cited(cited - redacted - blobs - available)
            # A baseline goes in any case, so that it lies beside its record.
            blobs |= available - self._target.known_blobs_among(available - self._baselines)
        self._copy_blobs(blobs)
        erased = self._target.blobs_among(newly_redacted)
        self._delivery.commit(segments, erased, self._baselines)
        files = len(segments) + len(blobs)
        counts = Pushed(files=files, batches=len(part.batches), erased=len(erased), replaced=0)
        return SentPart(counts, Inventory(segments, {}).places)

    def run(self, repack: bool) -> Pushed:
        check_undamaged(self._source, self._offered, self._held)
        self._check_parents()
        segments, cited = self._copy_segments(self._shares(repack))
        # Only a record can erase a blob; the source's word for it will not do.
        redacted = self._held.redacted.union(*(segment.redacted for segment in segments))
        available = self._source.blob_ids() - redacted
        self._check_cited(cited - redacted - available)
        blobs = available - self._target.blobs_among(available)
        self._copy_blobs(blobs)
        erased = self._commit(segments, blobs, redacted)
        retired = self._retire() if repack else 0
        files = len(segments) + len(blobs)
        return Pushed(files=files, batches=len(self._wanted), erased=erased, replaced=retired)

    def _check_parents(self) -> None:
        offered, held = self._offered, self._held
        batches = offered.history.batches
        parents = {parent for each in self._wanted for parent in batches[each].parents}
        absent = (parents & offered.history.absent) - held.history.batches.keys()
        unexplained = absent - held.history.absent - held.excused - offered.excused
        if mark_of(self._source) and (unexplained or not held.segments):
            raise ShallowStoreError(store=self._source.address)
        if unexplained:
            raise UnsoundTransferError(
                f"{self._source.address} lacks {counted(len(unexplained), 'batch', 'batches')} of "
                f"its history, and so does {self._target.address}: nothing was transferred. Fetch "
                f"that first, explain it with `ledger retract --absent {min(unexplained)}`, or "
                f"run `ledger push {self._source.address} --mend`"
            )

    def _shares(self, repack: bool) -> list[tuple[Segment, set[str]]]:
        """The segments to read, each with the batches to send of it."""
        offered, held = self._offered, self._held
        sendable = [each for each in offered.segments if _all_count(each, offered)]
        names = set(held.faults)  # a sound copy mends a damaged one
        if repack:
            names |= set(superseded(held.segments, sendable).values()) - held.names
        whole = [(each, each.batch_ids) for each in sendable if each.name in names]
        return whole + list(offered.cover(self._wanted.difference(*(ids for _, ids in whole))))

    def _copy_segments(
        self, shares: list[tuple[Segment, set[str]]]
    ) -> tuple[list[Segment], set[str]]:
        """Gives them as they are at the target, and the blobs that they cite."""
        self._source.prefetch(segment.name for segment, _ in shares)
        sent = in_threads("Copying segments", self._copy_segment, shares, [s for s, _ in shares])
        self._baselines.update(*(each.baselines for each in sent))
        return [each.segment for each in sent], {b for each in sent for b in each.cited_blobs}

    def _copy_segment(self, job: tuple[Segment, set[str]]) -> _Sent:
        segment, share = job
        is_whole = share == segment.batch_ids
        recovered = self._recovered(segment) if is_whole else None
        stored = recovered or b"".join(self._source.read(segment.name))
        plain, name = open_segment(self._source, segment, stored), segment.name
        contents = self._checked_contents(segment, plain, share)
        if not is_whole:
            plain = b"".join(plain[b.start : b.end] for b in segment.batches if b.id in share)
            name = digest(plain) + name[64:]
            stored = compress(plain) if name.endswith(COMPRESSED) else plain
        if not recovered:
            self._delivery.add(name, [stored])
        records = (record for each in contents for record in each.others.values())
        return _Sent(
            scan(Path(name), plain),
            cited_blobs={blob for each in contents for blob in each.cited_blobs},
            baselines={str(each.get("blob")) for each in records if each["kind"] == "baseline"},
        )

    def _recovered(self, segment: Segment) -> bytes | None:
        if path := self._delivery.recover(segment.name):
            with suppress(OSError, StoreError):
                stored = path.read_bytes()
                open_segment(self._source, segment, stored)
                return stored
        return None

    def _checked_contents(
        self, segment: Segment, plain: bytes, share: set[str]
    ) -> list[BatchContents]:
        """Check every line as `verify` does: a bad one could never be taken out again."""
        with tempfile.TemporaryDirectory(prefix="ledger-") as scratch:
            path = Path(scratch, segment.name[:64] + PLAIN)
            try:
                path.write_bytes(plain)
            except OSError as error:
                raise StoreError(f"cannot write to {scratch}: {error.strerror}") from None
            found = check_segment(path)
        if found.problems:
            problem = found.problems[0]
            cause = f"does not verify at line {problem.line} ({problem.message})"
            raise refusal(self._source, segment.name, cause)
        return [contents for batch, contents in found.batches if batch.id in share]

    def _check_cited(self, unavailable: set[str]) -> None:
        lacking = unavailable - self._target.blobs_among(set(filter(is_whole_id, unavailable)))
        if lacking and self._source.inventory().redacted - self._offered.redacted:
            raise FileNotFoundError  # the record that explains it has only just landed
        if lacking:
            raise UnsoundTransferError(
                f"{self._source.address} lacks the blob {min(lacking)[:64]}, which its records "
                f"name, so nothing was transferred. `ledger push {self._source.address} --mend` "
                "sends it there again, or redacts it"
            )

    def _copy_blobs(self, blobs: set[str]) -> None:
        self._source.prefetch(blobs)
        in_threads("Copying blobs", self._copy_blob, sorted(blobs))

    def _copy_blob(self, blob_id: str) -> None:
        if path := self._delivery.recover(blob_id):
            with suppress(OSError):
                if file_hash(path) == blob_id:
                    return
        self._delivery.add(blob_id, self._checked_blob(blob_id))

    def _checked_blob(self, blob_id: str) -> Iterator[bytes]:
        hasher = blake3()
        for chunk in self._source.read(blob_id):
            hasher.update(chunk)
            yield chunk
        if hasher.hexdigest() != blob_id:
            raise refusal(self._source, blob_id, "was changed after it was written")

    def _commit(self, segments: list[Segment], blobs: set[str], redacted: set[str]) -> int:
        """A redaction may reach the target while its blob is on the way: look before and after."""
        for blob_id in self._redacted_now(blobs):
            self._delivery.drop(blob_id)
        present = self._target.blobs_among(redacted)
        self._delivery.commit(segments, present, self._baselines)
        newly = {blob for segment in segments for blob in segment.redacted}
        if late := self._target.blobs_among(newly | self._redacted_now(blobs)):
            self._target.delivery().commit([], late)
        return len(present | late)

    def _redacted_now(self, blobs: set[str]) -> set[str]:
        return blobs & self._target.inventory().redacted if blobs else set()

    def _retire(self) -> int:
        held = self._target.inventory()
        ours = [each for each in held.segments if each.name in self._offered.names]
        names = superseded(held.segments, [each for each in ours if _all_count(each, held)])
        if names:
            self._target.retire(names.keys())
        return len(names)


def _all_count(segment: Segment, inventory: Inventory) -> bool:
    """An unfinished append's writer may yet take its segments back."""
    return inventory.history.unfinished.isdisjoint(segment.batch_ids)


def in_threads(
    stage: str, work: Callable[[Job], Result], jobs: Sequence[Job], segments: Sequence[Segment] = ()
) -> list[Result]:
    """There are fewer threads if the `segments` that the jobs hold in memory are large."""
    are_large = any(segment.size > _LARGE_BYTES for segment in segments)
    results: list[Result] = []
    pool = ThreadPoolExecutor(_THREADS_FOR_LARGE if are_large else _THREADS)
    try:
        for result in pool.map(work, jobs):
            results.append(result)
            progress.report(stage, len(results), len(jobs))
    finally:
        pool.shutdown(cancel_futures=True)
    return results
