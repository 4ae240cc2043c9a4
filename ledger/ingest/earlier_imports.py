"""What earlier imports of a file mean for this one: a repeat, a mistake, or a correction."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import attrs
import orjson

from ledger.errors import InputError, warn
from ledger.formats.table.columns import outcome_column
from ledger.ingest.duplicates import TrialIndex, key_of
from ledger.ingest.rows import Reading, read_trials
from ledger.query.lookup import imports_of
from ledger.query.reader import Reader
from ledger.query.runs import trials_with_token
from ledger.records.canonical import LINE_BODY, Record, new_record
from ledger.records.trial import JOB_URL, SUBJECT
from ledger.records.values import clean_name
from ledger.sources.source import Source


class TrialKeys(NamedTuple):
    """The keys of the trials that an import stores, and the runs that they are in."""

    keys: set[bytes]
    runs: set[str]


class EarlierImports:
    """An `import` record keeps its flags, so reading the file again finds the trials it left."""

    def __init__(
        self, reader: Reader, index: TrialIndex, sources: list[Source], *, replace: bool
    ) -> None:
        self._reader, self._index, self._replace = reader, index, replace
        self._by_digest: dict[str, list[Record]] = defaultdict(list)
        self._by_name: dict[str, list[Record]] = defaultdict(list)
        self._copies: Counter[str] = Counter()
        self.replaced = TrialKeys(set(), set())
        """With `replace`, the stored trials that the files reconciled so far supersede."""
        if sources and not reader.is_empty():
            names, digests = map(_recorded_name, sources), (each.digest for each in sources)
            for _, record in imports_of(reader.session(quiet=True), names, digests):
                self._by_digest[record["digest"]].append(record)
                self._by_name[record["name"]].append(record)

    def reconcile(self, reading: Reading) -> Reading:
        """The reading under the token that its file had before. Refuses what would count twice."""
        digest = reading.source.digest
        related = self._to_replace(reading) if self._replace else self._by_digest[digest]
        token = _token(related[0]) if related else digest
        self._copies[token] += 1
        reading = attrs.evolve(reading, token=token, copy=self._copies[token])
        if self._replace:
            self._supersede(reading, related)
        elif related:
            reading = _as_first_read(reading, related)
            self._check_repeat(reading, related)
        return reading

    def is_repeat(self, reading: Reading) -> bool:
        """Whether this content was imported before with these fields, and is not corrected now."""
        earlier = [] if self._replace else self._by_digest[reading.source.digest]
        return any(each.get("fields", {}) == reading.fields for each in earlier)

    def new_import_record(self, reading: Reading, dated: bool, blob: str | None) -> Record | None:
        """The record of this import, unless the store has it, under this path or another."""
        source = reading.source
        record = new_record(
            "import",
            name=_recorded_name(source),
            digest=source.digest,
            format=reading.format,
            token=reading.token if reading.token != source.digest else None,
            dated=dated or None,
            fields=reading.fields,
            mapping=dict(reading.options.mapping),
            blob=blob,
        )
        earlier = self._by_digest[source.digest]
        is_known = any(record | {"name": each["name"]} == each for each in earlier)
        return None if is_known else record

    def warn_of_edit(self, reading: Reading) -> None:
        """For rows that are known only by their file's digest, which any edit changes."""
        name = _recorded_name(reading.source)
        if self._replace or name == "-" or self._by_digest[reading.source.digest]:
            return
        alike = [
            record
            for record in _of_same_outcomes(self._by_name[name], reading)
            if record.get("fields", {}) == reading.fields
        ]
        if alike:
            warn(
                f"{reading.source.name} was imported before with other content, and this counts "
                "as another run. If it is that file with rows added or edited, "
                f"`ledger retract --run {_token(alike[-1])[:12]} --reason edited` takes the "
                "old rows out; next time, --replace does both at once"
            )

    def _to_replace(self, reading: Reading) -> list[Record]:
        """Imports of this content; if it is new, of what the path last held in this run."""
        run_id = reading.fields.get("run_id")
        same_name = self._by_name[_recorded_name(reading.source)]
        same_content = self._by_digest[reading.source.digest]
        if same_content:
            dated = same_content if same_content[0].get("dated") else []
            chosen = _in_run(same_content, run_id) or dated
        else:
            chosen = _in_run(same_name, run_id)[-1:]
        if not chosen:
            return []
        # Edits of one file share a token, and any of them may be the one whose trials count.
        edits = _in_run(same_name, chosen[-1].get("fields", {}).get("run_id"))
        token = _token(chosen[-1])
        return chosen + [each for each in edits if _token(each) == token and each not in chosen]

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
        keys = _read_keys(reading).keys if remapped else set()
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
        then = attrs.evolve(reading, fields=fields, token=_token(record))
        if record["digest"] == reading.source.digest:
            options = attrs.evolve(
                reading.options, mapping=record.get("mapping", {}), given=frozenset(fields)
            )
            if options.pass_mark is None and options.mapping != reading.options.mapping:
                # Its scores may have needed a pass mark. Any will do: no key depends on it.
                options = attrs.evolve(options, pass_mark=1.0)
            then = attrs.evolve(then, format=record["format"], options=options)
        found = _read_keys(then)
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


def _read_keys(reading: Reading) -> TrialKeys:
    found = TrialKeys(set(), set())
    for chunk in read_trials(reading):
        found.runs.update(chunk.runs)
        lines = chunk.lines.split(b"\n")[:-1]
        found.keys.update(key_of(orjson.loads(line[LINE_BODY])) for line in lines)
    return found


def _of_same_outcomes(records: list[Record], reading: Reading) -> list[Record]:
    """The imports that took their outcomes from the same column."""
    column = outcome_column(reading.options.mapping)
    return [each for each in records if outcome_column(each.get("mapping", {})) == column]


def _recorded_name(source: Source) -> str:
    """The path from the working folder; the rest of an absolute one is nobody's business."""
    path = Path(source.name)
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    return clean_name(path.as_posix()[-1000:]) or "-"


def _token(record: Record) -> str:
    return str(record.get("token", record["digest"]))


def _in_run(records: list[Record], run_id: str | None) -> list[Record]:
    return [record for record in records if record.get("fields", {}).get("run_id") == run_id]


def _subject(fields: Record) -> Record:
    return {name: fields[name] for name in SUBJECT if name in fields}


def _subject_of(record: Record) -> Record:
    return _subject(record.get("fields", {}))


def _spelt(subject: Record) -> str:
    return ", ".join(f"{name} {item!r}" for name, item in subject.items()) or "its own subject"
