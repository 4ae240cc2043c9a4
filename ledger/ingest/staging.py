"""One append of trials, in which each counts once and no two collapse into one."""

from array import array
from bisect import bisect_right
from collections.abc import MutableSequence
from contextlib import ExitStack
from pathlib import Path

import attrs
import orjson

from ledger import progress
from ledger.ingest.screen import Screen
from ledger.ingest.sieve import Sieve
from ledger.query.reader import Reader
from ledger.records.canonical import LINE_BODY, Record, line_id, record_line
from ledger.records.trial import repeated
from ledger.sources.source import Place
from ledger.storage.draft import Draft

CHUNK_TRIALS = 10_000


@attrs.define
class Chunk:
    """Checked trials as stored lines, with what it takes to screen them unread."""

    origin: str
    lines: bytes = b""
    hashes: "array[int]" = attrs.field(factory=lambda: array("Q"))
    places: MutableSequence[Place] = attrs.field(factory=list)
    runs: set[str] = attrs.field(factory=set)
    """The runs in which the store may already hold one of these keys."""


class Staging(ExitStack):
    """Stage chunks, `sift` them against the store, then `commit`. Until then nothing is stored."""

    def __init__(self, reader: Reader, screen: Screen, rehearse_in: Path | None = None) -> None:
        """With `rehearse_in`, lines wait in that folder, and the store is not touched."""
        super().__init__()
        self._reader, self._screen, self._folder = reader, screen, rehearse_in
        self._draft = self._new_draft()
        self._hashes = array("Q")
        self._chunks: list[tuple[int, str, MutableSequence[Place]]] = []
        self.runs: set[str] = set()

    def add(self, chunk: Chunk) -> None:
        self._draft.add(chunk.lines)
        self._chunks.append((len(self._hashes), chunk.origin, chunk.places))
        self._hashes += chunk.hashes
        self.runs |= chunk.runs

    @property
    def count(self) -> int:
        """How many trials were staged, duplicates included."""
        return len(self._hashes)

    def sift(self, *, replacing: set[bytes] | None = None, ids: list[str] | None = None) -> Sieve:
        """Drop duplicates and refuse conflicts. In `ids`, a duplicate gets its original's id."""
        sieve = Sieve(screen=self._screen, where=self._where, replacing=replacing)
        suspects = repeated(self._hashes)
        if self.runs:
            self._screen.load(self.runs)
        against_store = bool(self.runs and self._screen)
        if not suspects and not against_store:
            return sieve
        staged, self._draft = self._draft, self._new_draft()
        kept = []
        for index, line in enumerate(staged.lines()):
            standing, may_repeat = None, self._hashes[index] in suspects
            if against_store or may_repeat:
                trial = orjson.loads(line[:-1][LINE_BODY])
                standing = sieve.standing_id(index, line_id(line), trial, may_repeat)
            if standing is None:
                kept.append(line)
            elif ids:
                ids[index] = standing
            if index % CHUNK_TRIALS == 0:
                progress.report("Looking for duplicates", index, self.count)
                self._draft.add(b"".join(kept))
                kept.clear()
        self._draft.add(b"".join(kept))
        staged.close()
        return sieve

    def commit(self, others: list[Record] | None = None) -> None:
        """Land the trials, and any other records, as one append."""
        if others:
            self._draft.add(b"".join(map(record_line, others)))
        self._reader.store.commit(self._draft)

    def _new_draft(self) -> Draft:
        return self.enter_context(Draft(self._reader.store.layout, self._folder))

    def _where(self, index: int) -> str:
        position = bisect_right(self._chunks, index, key=lambda chunk: chunk[0]) - 1
        start, origin, places = self._chunks[position]
        place = places[index - start]
        where = f"line {place}" if isinstance(place, int) else place
        return ": ".join(filter(None, [origin, where])) or "append"
