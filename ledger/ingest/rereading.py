"""Find what an earlier import of a file stored, though the file may now read otherwise.

Readers get corrected, so reading the file again need not give the same keys. The other trials
are found in the append that holds the `import` record, by the marks that they bear of their file.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath

import attrs

from ledger.config import structure
from ledger.errors import counted, warn
from ledger.formats.base import Doubts
from ledger.ingest.conventions import Conventions
from ledger.ingest.duplicates import TrialIndex, key_of, result_of
from ledger.ingest.rows import Reading, read_trials
from ledger.ingest.staging import Staging
from ledger.ingest.stored_rows import trials_of
from ledger.query.imports import AppendedTrial, StoredImport, appended_trials
from ledger.query.reader import Reader
from ledger.records.canonical import Record
from ledger.records.trial import KEY, RESULT, SUBJECT

READERS_VERSION = 2
"""Raise it in a release that reads some file otherwise. Of two readings, the later one holds."""

_MOST_NAMED = 3

Part = tuple[str, str | None]
"""A `run_id` and a `part`."""


def token_of(record: Record) -> str:
    return str(record.get("token", record["digest"]))


def deciding_flags(fields: Record) -> Record:
    """The flags that bear on a trial's key or result."""
    return {name: fields[name] for name in (*KEY, *RESULT) if name in fields}


def leg_of(fields: Record) -> str | None:
    leg: str | None = fields.get("labels", {}).get("leg")
    return leg


def marks_of(trial: Record) -> set[str]:
    """Where a trial may bear its file's token."""
    return {trial.get("run_id", ""), trial.get("part", "").partition(":")[0]}


def under_conventions_of(record: Record, reading: Reading) -> Reading:
    """The reading with the options, such as `name_by`, of the import in `record`."""
    conventions = structure(Conventions, record.get("conventions", {}))
    name_by = frozenset(conventions.name_by)
    options = attrs.evolve(reading.options, name_by=name_by, doubts=Doubts())
    return attrs.evolve(reading, options=options, conventions=conventions, relation=None)


def trials_in(reading: Reading) -> Iterator[Record]:
    for chunk in read_trials(reading):
        yield from trials_of(chunk)


@attrs.define(eq=False)
class Footprint:
    """What a file gives as it is read today, and the earlier imports of it."""

    reading: Reading
    earlier: Sequence[StoredImport]
    results: dict[bytes, bytes] = attrs.field(factory=dict)
    """By key."""
    cases: defaultdict[Part, set[str]] = attrs.field(factory=lambda: defaultdict(set))
    subjects: set[str] = attrs.field(factory=set)

    def add(self, trial: Record) -> None:
        self.results[key_of(trial)] = result_of(trial)
        self.cases[_part(trial)].add(trial["case_id"])
        self.subjects.add(_subject(trial))

    def add_former_names(self) -> None:
        """Know its cases also by the ids that the options of the earlier imports gave them."""
        for stored in self.earlier:
            then = under_conventions_of(stored.record, self.reading)
            if then.conventions != self.reading.conventions:
                for trial in trials_in(then):
                    self.cases[_part(trial)].add(trial["case_id"])

    @property
    def runs(self) -> set[str]:
        return {run for run, _ in self.cases}

    @property
    def token(self) -> str:
        return self.reading.token if self.earlier[0].record.get("dated") else self.reading.own_token

    def owns(self, trial: AppendedTrial) -> bool:
        """Whether an earlier import stored this trial for this file."""
        return any(
            self._is_from(each, trial.record)
            for each in self.earlier
            if trial.batch in each.batches
        )

    def _is_from(self, stored: StoredImport, trial: Record) -> bool:
        # Some formats take the model from the file's name, so equal content may be another file.
        names = {PurePath(each).name for each in (stored.record["name"], self.reading.source.name)}
        if len(names) > 1 and _subject(trial) not in self.subjects:
            return False
        if self.token in marks_of(trial):
            return True
        cases = self.cases.get(_part(trial), set())
        has_own_part = "part" in trial and "part" not in self.reading.fields
        return bool(cases) and (stored.is_alone or (has_own_part and trial["case_id"] in cases))


def trials_left(
    reader: Reader, footprints: Sequence[Footprint]
) -> Iterator[tuple[Footprint, AppendedTrial]]:
    """The trials that the earlier imports of these files appended, in one query."""
    by_mark: defaultdict[str | Part, list[Footprint]] = defaultdict(list)
    for footprint in footprints:
        by_mark[footprint.token].append(footprint)
        for part in footprint.cases:
            by_mark[part].append(footprint)
    batches = {batch for each in footprints for stored in each.earlier for batch in stored.batches}
    marks = {mark for each in footprints for mark in (each.token, *each.runs)}
    for trial in appended_trials(reader.session(quiet=True), batches, marks):
        borne: list[str | Part] = [*marks_of(trial.record), _part(trial.record)]
        for footprint in {each for mark in borne for each in by_mark.get(mark, ())}:
            if footprint.owns(trial):
                yield footprint, trial


class Repeats:
    """Files that come again under the same flags. However they now read, they are duplicates."""

    def __init__(self, reader: Reader, index: TrialIndex) -> None:
        self._reader, self._index = reader, index
        self._positions: dict[Footprint, range] = {}

    def note(
        self, reading: Reading, earlier: list[StoredImport], positions: range, summary: str
    ) -> None:
        """`positions` are those of the file's staged trials, and `summary` is its `reading`."""
        if earlier and all(each.record.get("reading") != summary for each in earlier):
            # A copy, which holds nothing that a format has cached.
            reading = attrs.evolve(reading, source=attrs.evolve(reading.source))
            self._positions[Footprint(reading, earlier)] = positions

    def changed(self, staging: Staging) -> list[range]:
        """The positions of the files that now read differently, of which it warns."""
        if not self._positions:
            return []
        footprints = list(self._positions)
        for number, trial in staging.trials_at(list(self._positions.values())):
            footprints[number].add(trial)
        for footprint in footprints:
            footprint.add_former_names()
        stored: set[Footprint] = set()
        different: set[Footprint] = set()
        for footprint, left in trials_left(self._reader, footprints):
            stored.add(footprint)
            if not left.is_retracted and key_of(left.record) not in footprint.results:
                different.add(footprint)
        self._index.load(staging.runs)
        changed = [
            each
            for each in footprints
            if each in different or (self._has_news(each) and self._is_stored(each, stored))
        ]
        if changed:
            _warn_of_changes([each.reading.source.name for each in changed])
        return [self._positions[each] for each in changed]

    def _has_news(self, footprint: Footprint) -> bool:
        return any(
            all(each.result != result for each in self._index.under(key))
            for key, result in footprint.results.items()
        )

    def _is_stored(self, footprint: Footprint, stored: set[Footprint]) -> bool:
        return footprint in stored or any(map(self._index.under, footprint.results))


def _warn_of_changes(names: list[str]) -> None:
    named = ", ".join(names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        named += f" and {counted(len(names) - _MOST_NAMED, 'more file')}"
    warn(
        f"{named}: imported before, and now reads differently, through a corrected reader or other "
        "options; the stored trials stay, and --replace corrects them"
    )


def _part(trial: Record) -> Part:
    return trial.get("run_id", ""), trial.get("part")


def _subject(trial: Record) -> str:
    return repr([*map(trial.get, SUBJECT)])
