"""Stage trials so that each counts once, and no two collapse into one."""

from array import array
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, MutableSequence, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

import attrs
import orjson

from ledger import progress
from ledger.errors import warn
from ledger.ingest.duplicates import DuplicateFilter, TrialIndex
from ledger.records.canonical import BODY_OF_WHOLE_LINE, Record, record_line
from ledger.records.environment import variables_in
from ledger.records.trial import (
    repeated,
)
from ledger.sources.source import Place
from ledger.storage.store import Draft, Store

CHUNK_TRIALS = 10_000


@attrs.define
class Chunk:
    """Checked trials as stored lines, with what it takes to rule out duplicates unread."""

    origin: str
    lines: bytes = b""
    hashes: "array[int]" = attrs.field(factory=lambda: array("Q"))
    """A short hash of each trial's key."""
    places: MutableSequence[Place] = attrs.field(factory=list)
    runs: set[str] = attrs.field(factory=set)
    """The runs in which the store may already hold one of these keys."""


class Staging(ExitStack):
    """`add` chunks, `drop_duplicates`, then `commit`. Until then nothing is stored."""

    def __init__(self, store: Store, index: TrialIndex, dry_run_in: Path | None = None) -> None:
        """With `dry_run_in`, lines wait in that folder, and the store is not touched."""
        super().__init__()
        self._store, self._index, self._folder = store, index, dry_run_in
        self._draft = self._new_draft()
        self._hashes = array("Q")
        self._unmasked: set[str] = set()
        self._chunks: list[tuple[int, str, MutableSequence[Place]]] = []
        self.runs: set[str] = set()
        """The runs whose stored trials are compared with the staged ones."""

    def add(self, chunk: Chunk) -> None:
        for name in sorted(variables_in(chunk.lines) - self._unmasked):
            self._unmasked.add(name)
            warn(
                f"the value of {name} is in a field that is never masked, such as case_id or "
                "params; if it is a secret, rotate it"
            )
        self._draft.add(chunk.lines)
        self._chunks.append((self.count, chunk.origin, chunk.places))
        self._hashes += chunk.hashes
        self.runs |= chunk.runs

    @property
    def count(self) -> int:
        """How many trials were staged, duplicates included."""
        return len(self._hashes)

    def first_trials(self, count: int) -> list[Record]:
        lines = islice(self._draft.lines(), count)
        return [orjson.loads(line[BODY_OF_WHOLE_LINE]) for line in lines]

    def cited_among(self, blob_ids: Collection[str]) -> set[str]:
        """Those of these blobs that the staged trials name."""
        lines = (line for line in self._draft.lines() if b'"artifacts":' in line)
        trials = (orjson.loads(line[BODY_OF_WHOLE_LINE]) for line in lines)
        cited = {each for trial in trials for each in trial.get("artifacts", {}).values()}
        return cited.intersection(blob_ids)

    def trials_at(self, stretches: Sequence[range]) -> Iterator[tuple[int, Record]]:
        """The trials at these ascending positions, each with the index of its stretch."""
        lines, done = iter(self._draft.lines()), 0
        for number, stretch in enumerate(stretches):
            for line in islice(lines, stretch.start - done, stretch.stop - done):
                yield number, orjson.loads(line[BODY_OF_WHOLE_LINE])
            done = stretch.stop

    def drop_duplicates(
        self,
        *,
        replacing: set[bytes] | None = None,
        ids: list[str] | None = None,
        known: Iterable[range] = (),
    ) -> DuplicateFilter:
        """Raises `ConflictError` for a conflict. In `ids`, a duplicate gets its original's id.

        The trials at the `known` positions are duplicates, whatever they hold.
        """
        dropped = set(chain.from_iterable(known))
        found = DuplicateFilter(index=self._index, where=self._where, replacing=replacing)
        repeated_hashes = repeated(self._hashes)
        if self.runs:
            self._index.load(self.runs)
        against_store = bool(self.runs) and not self._index.is_empty()
        found.duplicates += len(dropped)
        if not (repeated_hashes or against_store or dropped):
            return found
        staged, self._draft = self._draft, self._new_draft()
        kept = []
        for position, line in enumerate(staged.lines()):
            if position in dropped:
                continue
            original_id, may_repeat = None, self._hashes[position] in repeated_hashes
            if against_store or may_repeat:
                original_id = found.original_id(position, line, may_repeat)
            if original_id is None:
                kept.append(line)
            elif ids:
                ids[position] = original_id
            if position % CHUNK_TRIALS == 0:
                progress.report("Looking for duplicates", position, self.count)
                self._draft.add(b"".join(kept))
                kept.clear()
        self._draft.add(b"".join(kept))
        staged.close()
        return found

    def commit(self, others: Sequence[Record] = ()) -> None:
        """Write the trials, and any other records, as one append."""
        if others:
            self._draft.add(b"".join(map(record_line, others)))
        self._store.commit(self._draft)

    def _new_draft(self) -> Draft:
        return self.enter_context(Draft(self._store.layout, self._folder))

    def _where(self, position: int) -> str:
        chunk_number = bisect_right(self._chunks, position, key=itemgetter(0)) - 1
        start, origin, places = self._chunks[chunk_number]
        place = places[position - start]
        where = f"line {place}" if isinstance(place, int) else place
        return ": ".join(filter(None, [origin, where])) or "append"
