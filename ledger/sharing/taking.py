"""Take all or part of a remote into a store, and keep its shallow mark true."""

import re
import tempfile
from collections.abc import Callable, Iterable, Set
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import attrs

from ledger.errors import warn
from ledger.records.batch import whole_appends
from ledger.records.canonical import digest
from ledger.records.times import parse_time, spell_time
from ledger.sharing.endpoint import Endpoint, Folder, Inventory, mark_of, open_segment, path_of
from ledger.sharing.hinting import KEYING_KINDS
from ledger.sharing.hints import Hint, read_hints
from ledger.sharing.transfer import (
    Part,
    Pushed,
    check_undamaged,
    in_threads,
    restarting,
    transfer,
    transfer_part,
    transfer_present,
)
from ledger.storage.files import writing
from ledger.storage.segment import Segment
from ledger.storage.shallow import Shallow, read_mark, write_mark
from ledger.storage.store import Store

_LASTING_KINDS = "|".join(["quarantine", "rename", "retraction", *KEYING_KINDS])
# A segment is too large for what a job takes of it, if it wastes this much and so many times that.
_WASTED_BYTES, _WASTED_TIMES = 2**18, 3

may_last = re.compile(f'"kind":"({_LASTING_KINDS})"'.encode()).search
"""Whether these lines may hold a record that bears on trials which came long after it."""


def take_all(store: Store, source: Endpoint) -> Pushed:
    mark, theirs = read_mark(store.layout), mark_of(source)
    if theirs and (mark or not store.survey().segments):
        return restarting(source, lambda: _take_shallow_store(store, source, mark, theirs))
    had_gaps = mark and store.survey().history.absent
    moved = transfer(source, Folder(store))
    if mark:
        snapshot = store.survey()
        gaps = snapshot.history.absent.difference(*(each.excused for each in snapshot.segments))
        others = [each for each in mark.remotes if each != address_hash(source)]
        # The same remote under another address shows itself by filling every gap.
        is_whole = not others or (had_gaps and not gaps and len(mark.remotes) == 1)
        write_mark(store.layout, None if is_whole else attrs.evolve(mark, remotes=others))
    return moved


def take_recent(store: Store, source: Endpoint, since: datetime) -> Pushed:
    """What arrived from that time on, and the older records that bear on it."""
    mark = read_mark(store.layout)
    if mark and mark.since:  # so that no gap opens after an earlier pull
        since = min(since, parse_time(mark.since))

    def attempt() -> Pushed:
        hints = [each for each in read_hints(source).of_main.values() if each.is_usable]
        offered, held = source.inventory(), Folder(store).inventory()
        batches = offered.history.batches
        lacking = batches.keys() - held.history.batches.keys()
        older = {each for each in lacking if parse_time(batches[each].received_at) < since}
        if older and not mark and held.segments:
            warn("--since is passed over: a whole store stays whole; pull into a new one")
        if not older or mark_of(source) or (not mark and held.segments):
            return take_all(store, source)
        check_undamaged(source, offered, held)
        if hints:
            lasting = older & {batch for each in hints for batch in [*each.batches, *each.keyings]}
        else:
            lasting = sift(source, offered, older, may_last)
        wanted = whole_appends(batches, lacking - older | lasting) & lacking
        _mark(store, source, since=spell_time(since))
        part = Part(offered, wanted, redacted=offered.redacted | held.redacted)
        return transfer_part(source, Folder(store), part).counts

    return restarting(source, attempt)


def take_hinted(store: Store, source: Endpoint, hint: Hint) -> Pushed:
    """The batches and baselines that a hint names, with no look at the index if it is right."""
    held = store.survey().history.batches.keys()
    wanted = hint.batches.keys() - held
    blobs = {blob for blob in hint.baselines.values() if not store.blobs.path(blob).is_file()}
    with tempfile.TemporaryDirectory(prefix="ledger-") as scratch, suppress(FileNotFoundError):
        copy = _download(source, {hint.batches[each] for each in wanted} | blobs, Path(scratch))
        offered = copy.inventory()
        if wanted <= offered.history.batches.keys():
            # The job pushes these again, apart, and so spares the next one.
            buried = {b for each in offered.segments for b in _buried(each, wanted)}
            _mark(store, source, hinted=hint.batches.keys() - buried)
            part = Part(offered, wanted, blobs=blobs, with_cited=False)
            return transfer_part(copy, Folder(store), part).counts
    return take_listed(store, source, wanted, blobs=blobs, are_hinted=False)


def take_listed(
    store: Store,
    source: Endpoint,
    batches: Set[str],
    *,
    blobs: Set[str] = frozenset(),
    are_hinted: bool = True,
) -> Pushed:
    """These batches, wherever the index lists them. If one is not there, the whole remote."""

    def attempt() -> Pushed:
        offered = source.inventory()
        if batches - offered.history.batches.keys() - offered.excused:
            return take_all(store, source)
        return take_offered(store, source, offered, batches, blobs=blobs, are_hinted=are_hinted)

    return restarting(source, attempt)


def take_offered(
    store: Store,
    source: Endpoint,
    offered: Inventory,
    batches: Set[str],
    *,
    blobs: Set[str] = frozenset(),
    are_hinted: bool = True,
) -> Pushed:
    listed = offered.history.batches
    wanted = whole_appends(listed, batches & listed.keys()) - store.survey().history.batches.keys()
    _mark(store, source, hinted=wanted if are_hinted else ())
    part = Part(offered, wanted, blobs=source.blobs_among(blobs), with_cited=False)
    return transfer_part(source, Folder(store), part).counts


def sift(
    source: Endpoint, offered: Inventory, batches: Set[str], test: Callable[[bytes], object]
) -> set[str]:
    """Those of the batches whose lines pass a test. They are downloaded, and not kept."""

    def passing(job: tuple[Segment, set[str]]) -> list[str]:
        segment, share = job
        plain = open_segment(source, segment, b"".join(source.read(segment.name)))
        return [b.id for b in segment.batches if b.id in share and test(plain[b.start : b.end])]

    shares = list(offered.cover(batches))
    source.prefetch(segment.name for segment, _ in shares)
    found = in_threads("Searching segments", passing, shares, [each for each, _ in shares])
    return {batch for each in found for batch in each}


def address_hash(remote: Endpoint) -> str:
    return digest(remote.address.encode())[:16]


def _mark(
    store: Store, source: Endpoint, *, since: str | None = None, hinted: Iterable[str] = ()
) -> None:
    """Before any part lands, so that no kill leaves a part that passes for the whole."""
    store.ensure()
    old = read_mark(store.layout) or Shallow()
    remotes = sorted({*old.remotes, address_hash(source)})
    new = Shallow(remotes=remotes, since=since or old.since, hinted=sorted({*old.hinted, *hinted}))
    write_mark(store.layout, new)


def _take_shallow_store(
    store: Store, source: Endpoint, mark: Shallow | None, theirs: Shallow
) -> Pushed:
    """Such as one that a job left. This store comes to lack what that one does."""
    check_undamaged(source, source.inventory(), Folder(store).inventory())  # before it is marked
    store.ensure()
    ours = mark or theirs
    remotes, hinted = {*ours.remotes, *theirs.remotes}, {*ours.hinted, *theirs.hinted}
    write_mark(store.layout, attrs.evolve(ours, remotes=sorted(remotes), hinted=sorted(hinted)))
    return transfer_present(source, Folder(store))


def _download(source: Endpoint, names: Set[str], folder: Path) -> Folder:
    """These files as a store of their own, which can list the batches that they hold."""

    def copy(name: str) -> None:
        path, stored = folder / path_of(name), b"".join(source.read(name))
        with writing(folder):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(stored)

    source.prefetch(names)
    in_threads("Fetching", copy, sorted(names))
    return Folder(Store(folder, create=True, cached=False), source.address)


def _buried(segment: Segment, wanted: Set[str]) -> set[str]:
    """The wanted batches of a segment that is mostly others."""
    share = [batch for batch in segment.batches if batch.id in wanted]
    used = sum(batch.end - batch.start for batch in share)
    is_wasteful = segment.size - used > max(_WASTED_BYTES, _WASTED_TIMES * used)
    return {batch.id for batch in share} if is_wasteful else set()
