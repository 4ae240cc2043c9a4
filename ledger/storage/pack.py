"""Join small segments into large ones, without a lock.

Why no batch can be lost: a source is deleted only when a durable file of another name holds
strictly more batches, or is its compressed form. That order has no cycle, so however many
packers race, the greatest file that holds a batch is never deleted.
"""

import shutil
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter

import attrs

from ledger import progress
from ledger.records.batch import Batch
from ledger.records.canonical import digest
from ledger.storage import segment as segments
from ledger.storage.catalog import Snapshot
from ledger.storage.files import remove, sync_folder, write_durably, writing
from ledger.storage.layout import Layout
from ledger.storage.segment import COMPRESSED, MAX_SEGMENT_BYTES, PLAIN, Segment

# Joining more to a segment this large would add a near copy of it to git's history.
LARGE_BYTES = 16 * 2**20
_ABANDONED_AFTER_S = 24 * 3600


@attrs.define
class _Group:
    """Segments that become one."""

    members: list[Segment] = attrs.field(factory=list)
    batches: dict[str, Batch] = attrs.field(factory=dict)
    size: int = 0

    def add(self, segment: Segment) -> None:
        self.members.append(segment)
        for batch in segment.batches:
            if batch.id not in self.batches:
                self.batches[batch.id] = batch
                self.size += batch.end - batch.start


def pack_segments(layout: Layout, sources: Iterable[Segment], *, compress: bool = False) -> None:
    groups = _plan(sources)
    with writing(layout.root):
        for done, group in enumerate(groups):
            progress.report("Packing", done, len(groups))
            # A source that has gone was taken by another packer, which keeps its batches.
            with suppress(FileNotFoundError):
                _pack_group(layout, group, compress)


def sweep_temporaries(layout: Layout) -> None:
    """Delete what killed writers left behind, once no writer can still be at work on it."""
    with suppress(OSError):
        for path in layout.temporary.iterdir():
            if path.stat().st_mtime < time.time() - _ABANDONED_AFTER_S:
                if path.is_dir() and not path.is_symlink():
                    # Renamed first, so that no transfer can commit half of it.
                    shutil.rmtree(path.rename(path.with_name(f"swept{path.name}")))
                else:
                    remove(path)


def superseded(sources: Iterable[Segment], by: Iterable[Segment]) -> dict[str, str]:
    """The names of the sources that may be deleted, each with the segment that takes its place."""
    holders: defaultdict[str, list[tuple[str, set[str]]]] = defaultdict(list)
    for segment in by:
        held = segment.batch_ids
        for batch_id in held:
            holders[batch_id].append((segment.name, held))
    return {
        source.name: name
        for source in sources
        for name, held in holders.get(source.batches[0].id, ())
        if source.batch_ids < held or source.name + ".zst" == name
    }


def retire(layout: Layout, names: Iterable[str]) -> None:
    """Delete segments that durable files supersede."""
    layout.disturb_listings()
    for name in names:
        remove(layout.log / name)
    sync_folder(layout.log)


def _plan(sources: Iterable[Segment]) -> list[_Group]:
    groups: list[_Group] = []
    group_of: dict[str, _Group] = {}
    filling = None
    for segment in sorted(sources, key=lambda each: (each.batches[0].received_at, -each.size)):
        group = group_of.get(segment.batches[0].id)
        if group is None or any(batch.id not in group.batches for batch in segment.batches):
            small = segment.size < LARGE_BYTES
            if small and filling and filling.size + segment.size < MAX_SEGMENT_BYTES:
                group = filling
            else:
                group = _Group()
                groups.append(group)
                filling = group if small else filling
        group.add(segment)
        group_of.update(dict.fromkeys((batch.id for batch in segment.batches), group))
    return groups


def _pack_group(layout: Layout, group: _Group, compress: bool) -> None:
    compress = compress or any(member.name.endswith(COMPRESSED) for member in group.members)
    suffix = COMPRESSED if compress else PLAIN
    if len(group.members) == 1 and group.members[0].name.endswith(suffix):
        return
    data = _joined(layout, group)
    name = digest(data) + suffix
    # Written even if the name is there already: that file may be damaged, or not yet durable.
    write_durably(
        layout.log / name, segments.compress(data) if compress else data, layout.temporary
    )
    retire(layout, superseded(group.members, [Segment(name, list(group.batches.values()))]))


def _joined(layout: Layout, group: _Group) -> bytes:
    for member in group.members:
        if member.batch_ids == group.batches.keys():
            return segments.read_checked(layout.log / member.name)
    snapshot = Snapshot(layout, group.members, [])
    lines = {batch.id: data for batch, data in snapshot.read(group.batches)}
    # One order for one set of batches, so that two packers write the same file.
    ordered = sorted(group.batches.values(), key=attrgetter("received_at", "id"))
    return b"".join(lines[batch.id] for batch in ordered)
