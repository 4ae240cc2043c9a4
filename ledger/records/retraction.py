"""Retractions: these records no longer count, and why."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from ledger.errors import InputError
from ledger.records.canonical import Record, new_record
from ledger.records.values import clean_message, is_whole_id

# Keeps one record well under the size limit.
_MOST_TARGETS = 100_000


def retractions(reason: str, targets: Iterable[str], field: str = "records") -> list[Record]:
    """As many records as it takes to name the targets: `records`, `blobs` or `absent` batches.

    The nonce lets a record be retracted again after its first retraction was withdrawn.
    """
    why = clean_message(reason)
    if why is None:
        raise InputError("a retraction needs a reason")
    ordered = sorted(set(targets))
    return [
        new_record(
            "retraction",
            nonce=os.urandom(16).hex(),
            reason=why,
            **{field: ordered[start : start + _MOST_TARGETS]},
        )
        for start in range(0, len(ordered), _MOST_TARGETS)
    ]


def is_well_formed(record: Record) -> bool:
    targets = [record.get(field, []) for field in ("records", "blobs", "absent")]
    are_ids = all(isinstance(ids, list) and all(map(is_whole_id, ids)) for ids in targets)
    return record.get("v") != 1 or (are_ids and isinstance(record.get("reason"), str))


def withdrawn(retracted_by: Mapping[str, Sequence[str]]) -> set[str]:
    """The retractions that no longer hold, given the retractions that name each one."""

    @cache
    def holds(retraction_id: str) -> bool:
        # Ids are hashes, so there can be no cycle.
        return not any(map(holds, retracted_by.get(retraction_id, ())))

    return {retraction_id for retraction_id in retracted_by if not holds(retraction_id)}
