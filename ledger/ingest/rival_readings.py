"""When stores that read one file in two ways are merged, retract the older reading."""

from collections import defaultdict
from collections.abc import Iterator, Set

from ledger.errors import counted, warn
from ledger.ingest.duplicates import key_of, result_of
from ledger.ingest.rereading import deciding_flags, leg_of, marks_of, token_of
from ledger.query.imports import (
    AppendedTrial,
    StoredImport,
    appended_trials,
    imports_read_in_several_ways,
)
from ledger.query.reader import Reader
from ledger.records.canonical import Record
from ledger.records.retraction import retractions

_REASON = "another import read the same file in a newer way"

_Rivals = tuple[StoredImport, StoredImport]
"""The older reading, and the newer."""


def settle_readings(reader: Reader, held_before: Set[str]) -> None:
    """Looks at the imports that came in since the store held only those batches."""
    session = reader.session(quiet=True)
    by_appends: defaultdict[tuple[frozenset[str], ...], list[_Rivals]] = defaultdict(list)
    for older, newer in _rivals(imports_read_in_several_ways(session)):
        if not older.batches | newer.batches <= held_before:
            by_appends[older.batches, newer.batches].append((older, newer))
    superseded: set[str] = set()
    for appends, rivals in by_appends.items():
        old, new = (list(appended_trials(session, batches)) for batches in appends)
        superseded.update(_superseded(old, [each.record for each in new], rivals))
    if superseded:
        reader.store.append(retractions(_REASON, superseded))
        warn(
            f"retracted {counted(len(superseded), 'trial')}, as {_REASON}; "
            "push, so that the other stores follow"
        )


def _rivals(imports: list[StoredImport]) -> Iterator[_Rivals]:
    by_digest: defaultdict[str, list[StoredImport]] = defaultdict(list)
    for each in sorted(imports, key=_precedence):
        by_digest[each.record["digest"]].append(each)
    for same_file in by_digest.values():
        for place, older in enumerate(same_file):
            rivals = [each for each in same_file[place:] if _overrules(each.record, older.record)]
            if rivals and older.batches.isdisjoint(rivals[-1].batches):
                yield older, rivals[-1]


def _precedence(stored: StoredImport) -> tuple[int, int, str]:
    """It rests on the records alone, so that every store chooses alike."""
    record = stored.record
    return record.get("reader", 1), len(record.get("conventions", {})), record.get("reading", "")


def _overrules(newer: Record, older: Record) -> bool:
    """Only a file's first import into a store has a `reading`, and all its trials with it."""
    if "reading" not in newer or newer["reading"] == older.get("reading"):
        return False
    fields, older_fields = newer.get("fields", {}), older.get("fields", {})
    is_released = "reader" not in older
    return (
        deciding_flags(fields) == deciding_flags(older_fields)
        and leg_of(older_fields) in (None, leg_of(fields))
        and newer.get("mapping") == older.get("mapping")
        and (is_released or ("reading" in older and _is_changed(newer, older)))
    )


def _is_changed(newer: Record, older: Record) -> bool:
    """Whether the reader or the conventions explain the difference. A pass mark is a choice."""
    return newer.get("pass_mark") == older.get("pass_mark") and any(
        newer.get(name) != older.get(name) for name in ("reader", "conventions")
    )


def _superseded(old: list[AppendedTrial], new: list[Record], rivals: list[_Rivals]) -> list[str]:
    """The trials of the older append that are of these files, and have no twin in the newer."""
    results = {key_of(trial): result_of(trial) for trial in new}
    executions = {_execution(trial) for trial in new if "part" in trial}
    marked: defaultdict[str, int] = defaultdict(int)
    for trial in new:
        for mark in marks_of(trial):
            marked[mark] += 1
    # Where a trial was a duplicate, the newer append lacks it, and cannot say what is left over.
    tokens = {
        token_of(older.record)
        for older, newer in rivals
        if marked[token_of(newer.record)] == newer.record.get("trials", 0)
    }
    has_own_parts = all("part" not in newer.record.get("fields", {}) for _, newer in rivals)
    return [
        trial_id
        for trial_id, trial, _, is_retracted in old
        if not is_retracted
        and results.get(key_of(trial)) != result_of(trial)
        and (
            key_of(trial) in results
            or not tokens.isdisjoint(marks_of(trial))
            or (has_own_parts and _execution(trial) in executions)
        )
    ]


def _execution(trial: Record) -> tuple[object, ...]:
    return (*map(trial.get, ("run_id", "part", "case_id")),)
