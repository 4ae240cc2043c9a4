"""What earlier imports of a file mean for this one."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import attrs
import orjson

from ledger.errors import InputError, warn
from ledger.formats.table.columns import outcome_column
from ledger.ingest.chunks import read_chunks
from ledger.ingest.rows import Reading
from ledger.ingest.screen import Screen, key_of
from ledger.query import lookup
from ledger.query.engine import literal, literal_rows, one_of
from ledger.query.reader import Reader
from ledger.records.canonical import LINE_BODY, Record
from ledger.records.trial import SUBJECT
from ledger.sources.source import Source


class Footprint(NamedTuple):
    """The trials that one import left."""

    keys: set[bytes]
    runs: set[str]


class EarlierImports:
    """An `import` record keeps its flags, so reading the file again finds the trials it left."""

    def __init__(self, reader: Reader, screen: Screen, files: Iterable[tuple[str, str]]) -> None:
        """`files` gives the recorded name and the digest of each file that is to be imported."""
        self._reader, self._screen = reader, screen
        self._by_digest: dict[str, list[Record]] = {}
        self._by_name: dict[str, list[Record]] = {}
        if not reader.is_empty():
            wanted = literal_rows(text for file in files for text in file)
            either = " OR ".join(
                f"json_extract_string(record, '{field}') IN {wanted}"
                for field in ("name", "digest")
            )
            for _, record in lookup.of_kind(reader.session(), "import", where=either):
                self._by_digest.setdefault(record["digest"], []).append(record)
                self._by_name.setdefault(record["name"], []).append(record)

    def of_content(self, source: Source) -> list[Record]:
        return self._by_digest.get(source.digest, [])

    def to_replace(self, source: Source, name: str, run_id: str | None) -> list[Record]:
        """Imports of this content; if it is new, of what the path last held in this run."""
        same_content = self.of_content(source)
        if same_content:
            dated = same_content if same_content[0].get("dated") else []
            chosen = _in_run(same_content, run_id) or dated
        else:
            chosen = _in_run(self._by_name.get(name, []), run_id)[-1:]
        # Edits of one file share a token, and any of them may be the one that stands.
        related = [
            record
            for record in self._by_name.get(name, [])
            for each in chosen[-1:]
            if token_of(record) == token_of(each) and _run_flag(record) == _run_flag(each)
        ]
        return chosen + [record for record in related if record not in chosen]

    def check_repeat(self, reading: Reading) -> None:
        """Refuse a dated file under a second subject; warn where a repeat may be a mistake."""
        earlier, name = self.of_content(reading.source), reading.source.name
        run_id, subject = reading.fields.get("run_id"), _subject(reading.fields)
        dated = bool(earlier and earlier[0].get("dated"))
        # In a sheet with a column for each model, other columns hold other executions.
        earlier = _of_same_outcomes(earlier, reading)
        for record in earlier if dated else ():
            before = _subject(record.get("fields", {}))
            if before != subject and self._counts(self._footprint(reading, record)):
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

    def warn_of_edit(self, reading: Reading, name: str) -> None:
        """For rows that are known only by their file's digest, which any edit changes."""
        if name == "-" or self.of_content(reading.source):
            return
        alike = [
            record
            for record in _of_same_outcomes(self._by_name.get(name, []), reading)
            if record.get("fields", {}) == reading.fields
        ]
        if alike:
            warn(
                f"{reading.source.name} was imported before with other content, and this counts "
                "as another run. If it is that file with rows added or edited, "
                f"`ledger retract --run {token_of(alike[-1])[:12]} --reason edited` takes the "
                "old rows out; next time, --replace does both at once"
            )

    def _refuse_remapping(self, reading: Reading, earlier: list[Record]) -> None:
        """A mapping that gives rows other keys would store the same executions again."""
        remapped = [each for each in earlier if each.get("mapping", {}) != reading.options.mapping]
        keys = _read_footprint(reading).keys if remapped else set()
        for record in remapped:
            before = self._footprint(reading, record)
            if before.keys.isdisjoint(keys) and self._counts(before):
                raise InputError(
                    f"{reading.source.name}: this file was imported before with another --map, "
                    "and its rows would count twice; to correct that import, use --replace"
                )

    def replaced_by(self, reading: Reading, earlier: list[Record]) -> Footprint:
        """The trials that a corrected import of this file supersedes."""
        earlier = _of_same_outcomes(earlier, reading) or earlier
        prints = [(_subject_of(record), self._footprint(reading, record)) for record in earlier]
        standing = [(subject, found) for subject, found in prints if self._counts(found)]
        own = [each for each in standing if each[0] == _subject(reading.fields)]
        if not own and any(subject != standing[0][0] for subject, _ in standing):
            raise InputError(
                f"{reading.source.name}: it stands under several subjects, so --replace cannot "
                "tell which to correct; retract the wrong trials and import it again"
            )
        chosen = [found for _, found in own or standing]
        return Footprint(
            set().union(*(found.keys for found in chosen)),
            set().union(*(found.runs for found in chosen)),
        )

    def _counts(self, footprint: Footprint) -> bool:
        self._screen.load(footprint.runs)
        return any(map(self._screen.counts, footprint.keys))

    def _footprint(self, reading: Reading, record: Record) -> Footprint:
        fields = record.get("fields", {})
        then = attrs.evolve(reading, fields=fields, token=token_of(record))
        if record["digest"] == reading.source.digest:
            options = attrs.evolve(
                reading.options, mapping=record.get("mapping", {}), given=frozenset(fields)
            )
            if options.pass_mark is None and options.mapping != reading.options.mapping:
                # Its scores may have needed a pass mark. Any will do: no key depends on it.
                options = attrs.evolve(options, pass_mark=1.0)
            then = attrs.evolve(then, format=record["format"], options=options)
        found = _read_footprint(then)
        if record["digest"] != reading.source.digest:
            found.keys.update(map(key_of, self._marked_by(then.token, found.runs, fields)))
        return found

    def _marked_by(self, token: str, runs: set[str], fields: Record) -> Iterator[Record]:
        """Stored trials that bear a file's token: rows that an edit removed are among them."""
        rows = self._reader.session().stream(
            f"SELECT record FROM internal.evidence WHERE {one_of('run_id', runs)}"
            f" AND {literal(token)} IN (run_id, split_part(part, ':', 1))"
        )
        subject = _subject(fields)
        params = subject.pop("params", {})
        for (body,) in rows:
            trial = orjson.loads(body)
            same_params = params.items() <= trial.get("params", {}).items()
            if same_params and all(trial.get(name) == item for name, item in subject.items()):
                yield trial


def _read_footprint(reading: Reading) -> Footprint:
    found = Footprint(set(), set())
    for chunk in read_chunks(reading):
        found.runs.update(chunk.runs)
        lines = chunk.lines.split(b"\n")[:-1]
        found.keys.update(key_of(orjson.loads(line[LINE_BODY])) for line in lines)
    return found


def _of_same_outcomes(records: list[Record], reading: Reading) -> list[Record]:
    """Those imports that took their outcomes from the same column."""
    column = outcome_column(reading.options.mapping)
    return [each for each in records if outcome_column(each.get("mapping", {})) == column]


def token_of(record: Record) -> str:
    return str(record.get("token", record["digest"]))


def _run_flag(record: Record) -> object:
    return record.get("fields", {}).get("run_id")


def _in_run(records: list[Record], run_id: str | None) -> list[Record]:
    return [record for record in records if _run_flag(record) == run_id]


def _subject(fields: Record) -> Record:
    return {name: fields[name] for name in SUBJECT if name in fields}


def _subject_of(record: Record) -> Record:
    return _subject(record.get("fields", {}))


def _spelt(subject: Record) -> str:
    return ", ".join(f"{name} {item!r}" for name, item in subject.items()) or "its own subject"
