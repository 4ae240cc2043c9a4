"""Batches, and the Merkle DAG that their parents form."""

from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from ledger.records.canonical import Record, new_record


class Batch(NamedTuple):
    """A batch record, and where its bytes lie in one segment."""

    id: str
    parents: Sequence[str]
    received_at: str
    more: bool
    start: int
    end: int


def batch_record(
    count: int, digest: str, parents: Iterable[str], received_at: str, *, more: bool
) -> Record:
    return new_record(
        "batch",
        count=count,
        digest=digest,
        parents=sorted(parents),
        received_at=received_at,
        more=more or None,
    )


def is_well_formed(record: Record) -> bool:
    parents = record.get("parents", [])
    return (
        isinstance(record.get("count"), int)
        and isinstance(record.get("digest"), str)
        and isinstance(record.get("received_at"), str)
        and isinstance(parents, list)
        and all(isinstance(parent, str) for parent in parents)
    )


def ancestry(
    batches: Mapping[str, Batch], heads: Iterable[str], without: Container[str] = ()
) -> set[str]:
    """The batches that the heads pin: themselves and all that they follow.

    The walk does not enter the batches `without`, as if the store lacked them.
    """
    reached: set[str] = set()
    frontier = list(heads)
    while frontier:
        batch_id = frontier.pop()
        if batch_id in batches and batch_id not in reached and batch_id not in without:
            reached.add(batch_id)
            frontier += batches[batch_id].parents
    return reached


def whole_appends(batches: Mapping[str, Batch], some: Iterable[str]) -> set[str]:
    """These batches, and the others of their appends: chains, all but the last marked `more`."""
    links = [
        {each.id, parent}
        for each in batches.values()
        for parent in each.parents
        if parent in batches and batches[parent].more
    ]
    chains = set(some)
    while more := [link for link in links if len(link & chains) == 1]:
        chains.update(*more)
    return chains


def latest_times(held: Mapping[str, Batch], batches: Collection[str]) -> dict[str, str]:
    """When each batch was written, as far as can be believed: never after one that follows it.

    Stored decisions replay through this.
    """
    latest: dict[str, str] = {}
    for follower in sorted(batches, key=lambda each: (held[each].received_at, each)):
        frontier = [follower]
        while frontier:
            if (batch := frontier.pop()) in batches and batch not in latest:
                latest[batch] = held[follower].received_at
                frontier += held[batch].parents
    believed = {each: time for each, time in latest.items() if time == held[each].received_at}
    # A clock that was ahead says nothing, so its batches go as early as they can have been.
    for batch in sorted(latest.keys() - believed, key=lambda each: (held[each].received_at, each)):
        parents = [believed[each] for each in held[batch].parents if each in believed]
        believed[batch] = max(parents, default=latest[batch])
    return believed


class History:
    """The batches that count. One marked `more` counts only once a later one follows it."""

    def __init__(self, found: Iterable[Batch]) -> None:
        every = {batch.id: batch for batch in found}
        landed = ancestry(every, (batch.id for batch in every.values() if not batch.more))
        self.batches = {batch_id: every[batch_id] for batch_id in landed}
        self.unfinished = every.keys() - landed
        parents = {parent for batch in self.batches.values() for parent in batch.parents}
        self.heads = sorted(landed - parents)
        self.absent = parents - landed
        """Parents that the store does not hold."""
