"""The `import` records of the files at hand: find the stored ones, and make the new."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from ledger.ingest.rereading import (
    READERS_VERSION,
    deciding_flags,
    leg_of,
)
from ledger.ingest.rows import Reading
from ledger.query.imports import StoredImport, imports_with
from ledger.query.reader import Reader
from ledger.records.canonical import Record, new_record, record_id
from ledger.records.values import clean_name
from ledger.sources.encoding import decoded_again, other_decodings
from ledger.sources.source import Source


class FileSummary(NamedTuple):
    """What reading a file showed."""

    trials: int
    dated: bool
    reading: str
    """A digest of its keys and of the counts of its outcomes."""


class ImportRecords:
    def __init__(self, reader: Reader, *, replace: bool, leg: str | None) -> None:
        """`leg` is the user's word that these files are no other leg's."""
        self._reader, self.replace, self.leg = reader, replace, leg
        self.by_digest: dict[str, list[Record]] = defaultdict(list)
        self._names: list[str] = []
        self.stored: dict[str, StoredImport] = {}
        """By the record's id."""

    def look_up(self, sources: list[Source], scratch: Path, encoding: str | None) -> list[Source]:
        """The sources, but one whose code page is only guessed is decoded as it was before."""
        if self._reader.is_empty():
            return sources
        decodings = [other_decodings(source, scratch) for source in sources]
        digests = [*(each.digest for each in sources), *chain.from_iterable(decodings)]
        self._names = list(map(recorded_name, sources))
        if self._reader.store.may_hold("digest", digests):
            self.by_digest = self._stored_by("digest", digests)
        return [
            self._as_known(source, others, scratch, encoding) if others else source
            for source, others in zip(sources, decodings, strict=True)
        ]

    @cached_property
    def by_name(self) -> dict[str, list[Record]]:
        """Asked for late, as every run of a suite has the same names, and few imports care."""
        return self._stored_by("name", self._names) if self._names else defaultdict(list)

    def is_repeat(self, reading: Reading) -> bool:
        """Whether this content was imported before with these fields, and is not corrected now."""
        earlier = [] if self.replace else self.by_digest[reading.source.digest]
        return any(each.get("fields", {}) == reading.fields for each in earlier)

    def repeated_by(self, reading: Reading) -> list[StoredImport]:
        """The imports of this file with the same deciding flags. A correction repeats none."""
        options = reading.options
        return [
            self.stored[record_id(record)]
            for record in self.by_digest[reading.source.digest]
            if not self.replace
            and deciding_flags(record.get("fields", {})) == deciding_flags(reading.fields)
            and record.get("mapping", {}) == options.mapping
            # The first release did not record a pass mark.
            and ("reader" not in record or record.get("pass_mark") == options.pass_mark)
        ]

    def new_import_record(
        self, reading: Reading, summary: FileSummary, blob: str | None
    ) -> Record | None:
        """The record of this import, unless the store has it, under this path or another."""
        source = reading.source
        record = new_record(
            "import",
            name=recorded_name(source),
            digest=source.digest,
            format=reading.format,
            token=reading.token if reading.token != source.digest else None,
            dated=summary.dated or None,
            fields=reading.fields,
            mapping=dict(reading.options.mapping),
            blob=blob,
            reader=READERS_VERSION,
            pass_mark=reading.options.pass_mark,
            conventions=reading.conventions.as_record(),
        )
        earlier = self.by_digest[source.digest]
        # A correction is recorded, so that the trials of its append can be found in their turn.
        is_known = any(_is_same_import(record, each) for each in earlier)
        reads_alike = any(each.get("reading") == summary.reading for each in earlier)
        if is_known and (reads_alike or not self.replace):
            return None
        flags = deciding_flags(reading.fields)
        is_first = all(deciding_flags(each.get("fields", {})) != flags for each in earlier)
        if is_first and not self.replace:
            record |= {"reading": summary.reading, "trials": summary.trials}
        return record

    def _stored_by(
        self, field: Literal["name", "digest"], values: Iterable[str]
    ) -> dict[str, list[Record]]:
        found = defaultdict(list)
        for stored in imports_with(self._reader.session(quiet=True), field, values):
            self.stored[stored.id] = stored
            if not self.leg or leg_of(stored.record.get("fields", {})) in (None, self.leg):
                found[stored.record[field]].append(stored.record)
        return found

    def _as_known(
        self, source: Source, decodings: dict[str, str], scratch: Path, encoding: str | None
    ) -> Source:
        """An import of these bytes in any code page is an import of this file."""
        known = [record for each in (source.digest, *decodings) for record in self.by_digest[each]]
        records = [each.record for each in self.stored.values() if each.record in known]
        if records and not encoding and (last := decodings.get(records[-1]["digest"])):
            source = decoded_again(source, last, scratch)
        self.by_digest[source.digest] = records
        return source


def recorded_name(source: Source) -> str:
    """The path from the working folder; the rest of an absolute one is nobody's business."""
    path = Path(source.name)
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    return clean_name(path.as_posix()[-1000:]) or "-"


def _is_same_import(record: Record, other: Record) -> bool:
    names = ["digest", "format", "token", "fields", "mapping", "blob", "conventions"]
    if "reader" in other:
        names.append("pass_mark")
    return all(record.get(name) == other.get(name) for name in names)
