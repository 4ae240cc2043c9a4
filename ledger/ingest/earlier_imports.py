"""What earlier imports of a file mean for this one: a repeat, a mistake, or a correction."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import attrs

from ledger.errors import InputError, warn
from ledger.formats.table.columns import outcome_column
from ledger.ingest.duplicates import TrialIndex, key_of
from ledger.ingest.import_records import ImportRecords, recorded_name
from ledger.ingest.rereading import (
    Footprint,
    token_of,
    trials_in,
    trials_left,
    under_conventions_of,
)
from ledger.ingest.rows import Reading
from ledger.query.reader import Reader
from ledger.query.runs import trials_with_token
from ledger.records.canonical import Record, digest, record_id
from ledger.records.trial import JOB_URL, SUBJECT


class TrialKeys(NamedTuple):
    """The keys of the trials that an import stores, and the runs that they are in."""

    keys: set[bytes]
    runs: set[str]


class EarlierImports:
    """An `import` record keeps its flags, so reading the file again finds the trials it left."""

    def __init__(self, reader: Reader, index: TrialIndex, records: ImportRecords) -> None:
        self._reader, self._index, self._records = reader, index, records
        self._replace, self._leg = records.replace, records.leg
        self._copies: Counter[str] = Counter()
        self.replaced = TrialKeys(set(), set())
        """With `replace`, the stored trials that the files reconciled so far supersede."""

    def reconcile(self, reading: Reading) -> Reading:
        """The reading under the token that its file had before. Refuses what would count twice."""
        token = reading.source.digest
        related = self._to_replace(reading) if self._replace else self._records.by_digest[token]
        if same := _in_run(related, reading.fields.get("run_id")) if self._leg else related:
            token = token_of(same[0])
        elif self._leg:
            token = digest(f"{token} {self._leg}".encode())
        self._copies[token] += 1
        reading = attrs.evolve(reading, token=token, copy=self._copies[token])
        if self._replace:
            self._supersede(reading, related)
        elif related:
            reading = _as_first_read(reading, related)
            self._check_repeat(reading, related)
        return reading

    def warn_of_edit(self, reading: Reading) -> None:
        """For rows that are known only by their file's digest, which any edit changes."""
        name = recorded_name(reading.source)
        if self._replace or name == "-" or self._records.by_digest[reading.source.digest]:
            return
        alike = [
            record
            for record in _of_same_outcomes(self._records.by_name[name], reading)
            if record.get("fields", {}) == reading.fields
        ]
        if alike:
            warn(
                f"{reading.source.name} was imported before with other content, and this counts "
                "as another run. If it is that file with rows added or edited, "
                f"`ledger retract --run {token_of(alike[-1])[:12]} --reason edited` takes the "
                "old rows out; next time, --replace does both at once"
            )

    def _to_replace(self, reading: Reading) -> list[Record]:
        """Imports of this content; if it is new, of what the path last held in this run."""
        run_id = reading.fields.get("run_id")
        same_name = self._records.by_name[recorded_name(reading.source)]
        same_content = self._records.by_digest[reading.source.digest]
        if same_content:
            dated = same_content if same_content[0].get("dated") else []
            chosen = _in_run(same_content, run_id) or dated
        else:
            chosen = _in_run(same_name, run_id)[-1:]
        if not chosen:
            return []
        # Edits of one file share a token, and any of them may be the one whose trials count.
        edits = _in_run(same_name, chosen[-1].get("fields", {}).get("run_id"))
        token = token_of(chosen[-1])
        return chosen + [each for each in edits if token_of(each) == token and each not in chosen]

    def _check_repeat(self, reading: Reading, earlier: list[Record]) -> None:
        """Refuse a dated file under a second subject; warn where a repeat may be a mistake."""
        name, dated = reading.source.name, earlier[0].get("dated")
        run_id, subject = reading.fields.get("run_id"), _subject(reading.fields)
        # In a sheet with a column for each model, other columns hold other executions.
        earlier = _of_same_outcomes(earlier, reading)
        for record in earlier:
            before = _subject_of(record)
            if (
                dated
                and before != subject
                and self._any_counts(self._keys_left_by(reading, record))
            ):
                raise InputError(
                    f"{name}: this file was imported before with {_spelt(before)}, and one "
                    "execution cannot have two subjects; to correct that import, use --replace"
                )
        same_run = [each for each in _in_run(earlier, run_id) if _subject_of(each) == subject]
        self._refuse_remapping(reading, same_run)
        if same_run and not dated:
            warn(
                f"{name} is identical to a file imported before, and holds no time or id; "
                "if it comes from another run, name that run with --run-id"
            )
        elif dated and earlier and not _in_run(earlier, run_id):
            warn(f"{name} was imported before as another run; its trials now count twice")

    def _refuse_remapping(self, reading: Reading, earlier: list[Record]) -> None:
        """A mapping that gives rows other keys would store the same executions again."""
        remapped = [each for each in earlier if each.get("mapping", {}) != reading.options.mapping]
        keys = set(map(key_of, trials_in(reading))) if remapped else set()
        for record in remapped:
            before = self._keys_left_by(reading, record)
            if before.keys.isdisjoint(keys) and self._any_counts(before):
                raise InputError(
                    f"{reading.source.name}: this file was imported before with another --map, "
                    "and its rows would count twice; to correct that import, use --replace"
                )

    def _supersede(self, reading: Reading, earlier: list[Record]) -> None:
        """Note the trials that a corrected import of this file replaces."""
        earlier = _of_same_outcomes(earlier, reading) or earlier
        left = [(_subject_of(record), self._keys_left_by(reading, record)) for record in earlier]
        counting = [(subject, found) for subject, found in left if self._any_counts(found)]
        new_subject, subjects = _subject(reading.fields), [subject for subject, _ in counting]
        own = [(subject, found) for subject, found in counting if subject == new_subject]
        if not own and any(subject != subjects[0] for subject in subjects):
            raise InputError(
                f"{reading.source.name}: it stands under several subjects, so --replace cannot "
                "tell which to correct; retract the wrong trials and import it again"
            )
        for _, found in own or counting:
            self.replaced.keys.update(found.keys)
            self.replaced.runs.update(found.runs)

    def _any_counts(self, found: TrialKeys) -> bool:
        self._index.load(found.runs)
        return any(map(self._index.unretracted_ids, found.keys))

    def _keys_left_by(self, reading: Reading, record: Record) -> TrialKeys:
        """The keys that the import in `record` stored, from reading the file with its flags."""
        fields = record.get("fields", {})
        then = attrs.evolve(
            under_conventions_of(record, reading), fields=fields, token=token_of(record)
        )
        if record["digest"] == reading.source.digest:
            options = attrs.evolve(
                then.options, mapping=record.get("mapping", {}), given=frozenset(fields)
            )
            if options.pass_mark is None and options.mapping != reading.options.mapping:
                # Its scores may have needed a pass mark. Any will do: no key depends on it.
                options = attrs.evolve(options, pass_mark=1.0)
            then = attrs.evolve(then, format=record["format"], options=options)
        footprint = Footprint(then, [self._records.stored[record_id(record)]])
        for trial in trials_in(then):
            footprint.add(trial)
        found = TrialKeys(set(footprint.results), footprint.runs)
        for _, left in trials_left(self._reader, [footprint]):
            found.keys.add(key_of(left.record))
            found.runs.add(left.record.get("run_id", ""))
        if record["digest"] != reading.source.digest:
            found.keys.update(map(key_of, self._marked_by(then.token, found.runs, fields)))
        return found

    def _marked_by(self, token: str, runs: set[str], fields: Record) -> Iterator[Record]:
        """Stored trials that bear a file's token: rows that an edit removed are among them."""
        subject = _subject(fields)
        params = subject.pop("params", {})
        for trial in trials_with_token(self._reader.session(quiet=True), token, runs):
            same_params = params.items() <= trial.get("params", {}).items()
            if same_params and all(trial.get(name) == item for name, item in subject.items()):
                yield trial


def _as_first_read(reading: Reading, earlier: list[Record]) -> Reading:
    """A repeat stays one, though the release that first read the file found less with `--here`."""
    now, labels = reading.fields, dict(reading.fields.get("labels", {}))
    labels.pop("leg", None)
    labels.pop(JOB_URL, None)
    for record in earlier:
        then = record.get("fields", {})
        lacked_system = (
            labels.get("ci") in ("circleci", "azure")
            and "ci" not in then.get("labels", {})
            and record.get("dated")
            and then.get("run_id") in (None, now.get("run_id"))
            and then.get("commit_sha") == now.get("commit_sha")
            and _subject(then) == _subject(now)
        )
        if lacked_system or then == now | {"labels": labels}:
            options = attrs.evolve(reading.options, given=frozenset(then))
            return attrs.evolve(reading, fields=then, options=options)
    return reading


def _of_same_outcomes(records: list[Record], reading: Reading) -> list[Record]:
    """The imports that took their outcomes from the same column."""
    column = outcome_column(reading.options.mapping)
    return [each for each in records if outcome_column(each.get("mapping", {})) == column]


def _in_run(records: list[Record], run_id: str | None) -> list[Record]:
    return [record for record in records if record.get("fields", {}).get("run_id") == run_id]


def _subject(fields: Record) -> Record:
    return {name: fields[name] for name in SUBJECT if name in fields}


def _subject_of(record: Record) -> Record:
    return _subject(record.get("fields", {}))


def _spelt(subject: Record) -> str:
    return ", ".join(f"{name} {item!r}" for name, item in subject.items()) or "its own subject"
