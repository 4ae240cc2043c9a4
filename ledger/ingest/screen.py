"""What the store already holds under a trial's key."""

from collections.abc import Iterable
from typing import NamedTuple

import orjson
from blake3 import blake3

from ledger.query import lookup
from ledger.query.engine import one_of
from ledger.query.reader import Reader
from ledger.records.canonical import LINE_BODY, Record, line_id
from ledger.records.trial import key_bytes, result_bytes
from ledger.storage.catalog import list_log
from ledger.storage.segment import PLAIN, is_segment_name, read_checked

_MOST_CATCH_UP_BYTES = 2**20
_MOST_REMEMBERED = 200_000


class Held(NamedTuple):
    result: bytes
    id: str
    retracted: bool


def key_of(trial: Record) -> bytes:
    return blake3(key_bytes(trial)).digest(16)


def result_of(trial: Record) -> bytes:
    return blake3(result_bytes(trial)).digest(16)


class Screen:
    """Knows whole runs, as `run_id` is part of the key.

    Between appends it reads small new segments itself, so that a runner which appends one
    numbered trial at a time pays for a query once in each run, not once in each trial.
    """

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._held: dict[bytes, tuple[Held, ...]] = {}
        self._runs: set[str] = set()
        self._segments: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._held)

    def held(self, key: bytes) -> tuple[Held, ...]:
        return self._held.get(key, ())

    def counts(self, key: bytes) -> bool:
        return any(not each.retracted for each in self.held(key))

    def record(self, trial_id: str) -> Record:
        return lookup.find(self._reader.session(), trial_id).record

    def load(self, runs: Iterable[str]) -> None:
        """Get up to date on these runs. The empty name stands for trials without one."""
        segments = set(filter(is_segment_name, list_log(self._reader.store.layout)))
        if not (self._runs and self._catch_up(segments)):
            self._held, self._runs = {}, set()
        self._segments = segments
        wanted = set(runs) - self._runs
        if wanted and segments:
            for record_id, body, retracted in self._reader.session().stream(_query(wanted)):
                self._note(record_id, orjson.loads(body), retracted)
        self._runs |= wanted

    def _catch_up(self, segments: set[str]) -> bool:
        """Read what is new. False where only a query can tell how things stand."""
        if self._segments - segments or len(self._held) > _MOST_REMEMBERED:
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
                    self._note(line_id(line), record, False)
        return True

    def _note(self, record_id: str, trial: Record, retracted: bool) -> None:
        key, result = key_of(trial), result_of(trial)
        held = self.held(key)
        if all(each.id != record_id for each in held):
            # A twin of a retracted trial is that same trial.
            retracted |= any(each.retracted and each.result == result for each in held)
            self._held[key] = (*held, Held(result, record_id, retracted))


def _query(runs: set[str]) -> str:
    in_runs = one_of("run_id", runs) + (" OR run_id IS NULL" if "" in runs else "")
    return (
        "SELECT id, record,"
        " id IN (SELECT id FROM internal.standing WHERE standing = 'retracted')"
        f" FROM internal.lines WHERE is_trial AND ({in_runs})"
    )
