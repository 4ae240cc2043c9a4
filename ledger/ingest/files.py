"""Import result files: all of them as one append, or none."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs
import orjson

from ledger import progress
from ledger.errors import InputError, counted, warn
from ledger.formats.base import Format, ReadOptions
from ledger.formats.identification import identify
from ledger.formats.registry import format_named
from ledger.ingest.chunks import read_chunks
from ledger.ingest.earlier_imports import EarlierImports, token_of
from ledger.ingest.inputs import Additions
from ledger.ingest.retract import revivals
from ledger.ingest.rows import FileChunk, Reading
from ledger.ingest.screen import Screen
from ledger.ingest.sieve import Sieve
from ledger.ingest.staging import Staging
from ledger.query.reader import Reader
from ledger.records.canonical import LINE_BODY, Record, new_record
from ledger.records.retraction import retractions
from ledger.records.trial import OUTCOMES, clean_fields
from ledger.records.values import clean_name
from ledger.series.cited import Citations
from ledger.sources.discovery import open_sources
from ledger.sources.source import Source

_KEYING_FIELDS = ("series_identity", "fixture", "harness")
_SAMPLE_TRIALS = 5


@attrs.frozen(kw_only=True)
class ImportSettings:
    format: str | None = None
    fields: Mapping[str, Any] = attrs.field(factory=dict)
    mapping: Mapping[str, str] = attrs.field(factory=dict)
    pass_mark: float | None = None
    encoding: str | None = None
    here: bool = False
    replace: bool = False
    keep: bool = False
    dry_run: bool = False


@attrs.frozen(kw_only=True)
class Imported:
    """What an import did, or with `dry_run` would do."""

    appended: int
    duplicates: int
    retracted: int
    revived: int
    files: list[dict[str, Any]]
    """For each result file: `file`, `format`, `trials`, and how many of each outcome."""
    passed_over: list[str]
    """Files in folders and archives that are no result files."""
    sample: list[Record]
    """The first few trials, as they are stored."""


def import_files(
    reader: Reader, paths: Iterable[str | os.PathLike[str]], settings: ImportSettings
) -> Imported:
    screen = Screen(reader)
    with (
        tempfile.TemporaryDirectory(prefix="ledger-") as scratch,
        Staging(reader, screen, Path(scratch) if settings.dry_run else None) as intake,
    ):
        job = _Import(reader, screen, intake, settings)
        job.stage(list(open_sources(paths, Path(scratch), settings.encoding)))
        return job.finish()


class _Import:
    def __init__(
        self, reader: Reader, screen: Screen, intake: Staging, settings: ImportSettings
    ) -> None:
        self._reader, self._screen, self._intake, self._settings = reader, screen, intake, settings
        self._forced = format_named(settings.format) if settings.format else None
        self._citations = Citations.of(reader)
        self._fields = clean_fields(settings.fields)
        self._stamper = None
        if settings.here:
            from ledger.ingest.provenance import merge_fields, provenance_fields
            from ledger.series.stamping import Stamper

            self._fields = clean_fields(merge_fields(provenance_fields(), self._fields))
            self._stamper = Stamper.here(reader, Path.cwd())
            if "commit_sha" not in self._fields:
                warn("--here found no commit: this is neither a git work tree nor a CI job")
        self._citations.resolve(self._fields)
        self._options = ReadOptions(settings.pass_mark, settings.mapping, frozenset(self._fields))
        self._additions = Additions()
        self._copies: Counter[str] = Counter()
        self._absent: set[str] = set()
        self._superseded: set[bytes] = set()
        self._files: list[dict[str, Any]] = []
        self._passed_over: list[str] = []
        self._sample: list[Record] = []
        self._bytes_done = self._bytes_in_all = 0

    def stage(self, sources: list[Source]) -> None:
        names = [(_recorded_name(source), source.digest) for source in sources]
        earlier = EarlierImports(self._reader, self._screen, names)
        self._bytes_in_all = sum(source.path.stat().st_size for source in sources)
        for listed in sources:
            # A copy, so that what a reader caches on it is freed with each file.
            source = attrs.evolve(listed)
            if format := identify(source, self._forced, self._options):
                self._stage_file(source, format, earlier)
            else:
                self._passed_over.append(source.name)
        if not self._files:
            looked_at = f" among {', '.join(self._passed_over[:5])}" if self._passed_over else ""
            raise InputError(f"found no result file{looked_at}")

    def finish(self) -> Imported:
        replace = self._settings.replace
        with self._reader.store.lock:
            sieve = self._intake.sift(replacing=self._superseded if replace else None)
            if not self._settings.dry_run:
                self._intake.commit(self._additions.land_blobs(self._reader) + self._amends(sieve))
        if sieve.stay_retracted:
            warn(
                f"left {counted(sieve.stay_retracted, 'trial')} retracted; "
                "--replace would revive what this import holds"
            )
        return Imported(
            appended=self._intake.count - sieve.duplicates - sieve.revived,
            duplicates=sieve.duplicates,
            retracted=len(sieve.to_retract()),
            revived=sieve.revived,
            files=self._files,
            passed_over=self._passed_over,
            sample=self._sample,
        )

    def _amends(self, sieve: Sieve) -> list[Record]:
        reason = f"replaced by an import of {', '.join(each['file'] for each in self._files[:3])}"
        records = retractions(reason, sieve.to_retract())
        if sieve.to_revive:
            records += revivals(self._reader.session(), sieve.to_revive, reason)
        if self._absent and self._intake.count > sieve.duplicates:
            left = counted(len(self._absent), "cited record or blob", "cited records and blobs")
            warn(f"the export left {left} behind; `ledger pull` takes in a whole store")
            records += retractions("cited by exported trials", self._absent, "absent")
        return records

    def _stage_file(self, source: Source, format: Format, earlier: EarlierImports) -> None:
        reading = self._reading(source, format, earlier)
        tally: Counter[str] = Counter()
        dated, others, unnamed_run = False, 0, False
        for chunk in self._chunks(reading):
            self._intake.add(chunk)
            self._additions.update(chunk.prompts)
            self._absent |= chunk.absent
            tally.update(chunk.outcomes)
            dated, others = dated or chunk.dated, others + chunk.other_records
            unnamed_run = unnamed_run or reading.token in chunk.runs
            wanted = _SAMPLE_TRIALS - len(self._sample)
            first_lines = chunk.lines.split(b"\n", wanted)[:-1] if wanted else []
            self._sample += (orjson.loads(line[LINE_BODY]) for line in first_lines)
        if others:
            warn(f"{source.name}: passed over {counted(others, 'record')} other than trials")
        elif not tally:
            warn(f"{source.name} holds no trials")
        if unnamed_run and format.free_rows and not self._settings.replace:
            earlier.warn_of_edit(reading, _recorded_name(source))
        counts = {outcome: tally[outcome] for outcome in OUTCOMES}
        self._files.append(
            {"file": source.name, "format": format.name, "trials": tally.total(), **counts}
        )
        self._record_import(reading, dated, earlier)

    def _reading(self, source: Source, format: Format, earlier: EarlierImports) -> Reading:
        """How to read a file, given what earlier imports of it left."""
        replace, related = self._settings.replace, earlier.of_content(source)
        if replace:
            related = earlier.to_replace(source, _recorded_name(source), self._fields.get("run_id"))
        token = token_of(related[0]) if related else source.digest
        self._copies[token] += 1
        reading = Reading(
            source=source,
            format=format.name,
            options=self._options,
            fields=self._fields,
            token=token,
            copy=self._copies[token],
            citations=self._citations,
        )
        if replace:
            footprint = earlier.replaced_by(reading, related)
            self._superseded |= footprint.keys
            self._intake.runs |= footprint.runs
        else:
            earlier.check_repeat(reading)
        return reading

    def _chunks(self, reading: Reading) -> Iterator[FileChunk]:
        source = reading.source
        for chunk in read_chunks(reading, self._stamp if self._stamper else None):
            progress.report("Reading", self._bytes_done + chunk.bytes_read, self._bytes_in_all)
            yield chunk
        self._bytes_done += source.path.stat().st_size

    def _stamp(self, row: Record) -> None:
        """Key a row by the work tree, unless it or the flags say what it is a trial of."""
        case_id, labels = row.get("case_id"), row.get("labels")
        keyed = any(row.get(name) or name in self._fields for name in _KEYING_FIELDS)
        if self._stamper and isinstance(case_id, str) and not keyed:
            file = labels.get("file") if isinstance(labels, dict) else None
            row.update(self._stamper.fields(case_id, file if isinstance(file, str) else None))

    def _record_import(self, reading: Reading, dated: bool, earlier: EarlierImports) -> None:
        source = reading.source
        record = new_record(
            "import",
            digest=source.digest,
            format=reading.format,
            token=reading.token if reading.token != source.digest else None,
            dated=dated or None,
            fields=self._fields,
            mapping=dict(self._settings.mapping),
            blob=self._additions.blob(source.path) if self._settings.keep else None,
        )
        # The same content under another path is nothing new.
        if all(record | {"name": each["name"]} != each for each in earlier.of_content(source)):
            self._additions.record(record | {"name": _recorded_name(source)})


def _recorded_name(source: Source) -> str:
    """The path from the working folder; the rest of an absolute one is nobody's business."""
    path = Path(source.name)
    if path.is_absolute():
        path = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return clean_name(path.as_posix()[-1000:]) or "-"
