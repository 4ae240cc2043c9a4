"""Tell new trials from duplicates (the same key and result) and conflicts (another result)."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import attrs
import orjson
from blake3 import blake3

from ledger.errors import ConflictError, shown
from ledger.query import lookup
from ledger.query.reader import Reader
from ledger.query.runs import trials_in_runs
from ledger.records.canonical import LINE_BODY, Record, line_id
from ledger.records.trial import RESULT, key_bytes, result_bytes
from ledger.storage.catalog import list_log
from ledger.storage.segment import PLAIN, is_segment_name, read_checked

_MOST_CATCH_UP_BYTES = 2**20
_MOST_REMEMBERED = 200_000


def key_of(trial: Record) -> bytes:
    return blake3(key_bytes(trial)).digest(16)


def result_of(trial: Record) -> bytes:
    return blake3(result_bytes(trial)).digest(16)


class StoredTrial(NamedTuple):
    result: bytes
    id: str
    retracted: bool


class TrialIndex:
    """The stored trials of some runs, by key. It loads whole runs, as `run_id` is in the key.

    Between appends it reads small new segments itself, so that a runner which appends one
    numbered trial at a time looks its run up once, not once for each trial.
    """

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._by_key: dict[bytes, tuple[StoredTrial, ...]] = {}
        self._runs: set[str] = set()
        self._segments: set[str] = set()

    def is_empty(self) -> bool:
        return not self._by_key

    def under(self, key: bytes) -> tuple[StoredTrial, ...]:
        return self._by_key.get(key, ())

    def unretracted_ids(self, key: bytes) -> list[str]:
        return [each.id for each in self.under(key) if not each.retracted]

    def record(self, trial_id: str) -> Record:
        return lookup.find(self._reader.session(quiet=True), trial_id).record

    def load(self, runs: Iterable[str]) -> None:
        """Get up to date on these runs. The empty name stands for trials without one."""
        segments = set(filter(is_segment_name, list_log(self._reader.store.layout)))
        if not (self._runs and self._catch_up(segments)):
            self._by_key, self._runs = {}, set()
        self._segments = segments
        wanted = set(runs) - self._runs
        if wanted and segments and ("" in wanted or self._reader.store.may_hold("run_id", wanted)):
            for trial_id, trial, retracted in trials_in_runs(
                self._reader.session(quiet=True), wanted
            ):
                self._add(trial_id, trial, retracted)
        self._runs |= wanted

    def _catch_up(self, segments: set[str]) -> bool:
        """Read the new segments. False where only a query can tell what they change."""
        if self._segments - segments or len(self._by_key) > _MOST_REMEMBERED:
            return False
        for name in segments - self._segments:
            path = self._reader.store.layout.log / name
            try:
                if not name.endswith(PLAIN) or path.stat().st_size > _MOST_CATCH_UP_BYTES:
                    return False
                data = read_checked(path)
            except FileNotFoundError:
                return False
            for line in data.split(b"\n")[:-1]:
                record = orjson.loads(line[LINE_BODY])
                if record["kind"] == "retraction" or record.get("more"):
                    return False
                if record["kind"] == "trial" and record.get("run_id", "") in self._runs:
                    self._add(line_id(line), record, retracted=False)
        return True

    def _add(self, trial_id: str, trial: Record, retracted: bool) -> None:
        key, result = key_of(trial), result_of(trial)
        stored = self.under(key)
        if all(each.id != trial_id for each in stored):
            # A twin of a retracted trial is that same trial.
            retracted |= any(each.retracted and each.result == result for each in stored)
            self._by_key[key] = (*stored, StoredTrial(result, trial_id, retracted))


@attrs.define(kw_only=True)
class DuplicateFilter:
    """Looks at one append's trials in turn, each known by its position, and keeps count."""

    index: TrialIndex
    where: Callable[[int], str]
    """Names the file and place of the trial at a position."""
    replacing: set[bytes] | None = None
    """If given, new trials win conflicts, and stored trials under these keys must go
    unless they come again."""
    duplicates: int = 0
    stay_retracted: int = 0
    revived: int = 0
    to_revive: set[str] = attrs.field(factory=set)
    _displaced: set[str] = attrs.field(factory=set, init=False)
    _first: dict[bytes, tuple[int, bytes, str]] = attrs.field(factory=dict, init=False)

    def original_id(self, position: int, line: bytes, may_repeat: bool) -> str | None:
        """The id of the stored or earlier trial that this line duplicates, if there is one."""
        trial = orjson.loads(line[:-1][LINE_BODY])
        key, result = key_of(trial), result_of(trial)
        if self.replacing:
            self.replacing.discard(key)
        if key in self._first:
            first_position, first_result, first_id = self._first[key]
            if result != first_result:
                raise self._conflict_within(position, trial, first_position)
            self.duplicates += 1
            return first_id
        stored_id = self._stored_id(position, trial, key, result)
        if may_repeat:
            self._first[key] = (position, result, stored_id or line_id(line))
        return stored_id

    def to_retract(self) -> set[str]:
        """The stored trials that are replaced. Ask once every new trial has been seen."""
        return self._displaced.union(*map(self.index.unretracted_ids, self.replacing or ()))

    def _stored_id(self, position: int, trial: Record, key: bytes, result: bytes) -> str | None:
        stored = self.index.under(key)
        twins = [each for each in stored if each.result == result]
        rivals = [each.id for each in stored if each.result != result and not each.retracted]
        if self.replacing is not None:
            self._displaced.update(rivals)
        elif rivals and not twins:
            raise self._conflict_with_store(position, trial, rivals[0])
        if not twins:
            return None
        if self.replacing is not None and twins[0].retracted:
            self.to_revive.update(each.id for each in twins)
            self.revived += 1
        else:
            self.duplicates += 1
            if twins[0].retracted:
                self.stay_retracted += 1
        return min(each.id for each in twins)

    def _conflict_within(self, position: int, trial: Record, first_position: int) -> ConflictError:
        return ConflictError(
            f"{self.where(position)}: the trial of {shown(trial['case_id'], 200)} has the same "
            f"key as {self.where(first_position)}, and another result. If both ran, tell them "
            "apart by run_id, part, repetition or retry"
        )

    def _conflict_with_store(self, position: int, trial: Record, rival_id: str) -> ConflictError:
        rival = self.index.record(rival_id)
        differences = ", ".join(
            f"{name} is {shown(rival.get(name))} there and {shown(trial.get(name))} here"
            for name in RESULT
            if rival.get(name) != trial.get(name)
        )
        return ConflictError(
            f"{self.where(position)}: the trial of {shown(trial['case_id'], 200)} conflicts with "
            f"the stored trial {rival_id[:12]}: {differences}. If this is another execution, give "
            "it its own --run-id or --attempt; to correct the store, use --replace or `retract`"
        )
