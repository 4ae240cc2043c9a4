"""Import result files: all of them as one append, or none."""

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs
from blake3 import blake3

from ledger import progress
from ledger.errors import InputError, counted, warn
from ledger.formats.base import Doubts, Format, ReadOptions
from ledger.formats.registry import format_named, identify
from ledger.formats.twins import Twins
from ledger.ingest.additions import Additions
from ledger.ingest.ambiguity import Ambiguities
from ledger.ingest.conventions import conventions_of
from ledger.ingest.duplicates import DuplicateFilter, TrialIndex
from ledger.ingest.earlier_imports import EarlierImports
from ledger.ingest.failure_texts import FailureTexts
from ledger.ingest.former_names import renames
from ledger.ingest.grades import append_grades
from ledger.ingest.import_records import FileSummary, ImportRecords
from ledger.ingest.inspect_plans import InspectPlans
from ledger.ingest.overlaps import Contents, Relation, relations
from ledger.ingest.rereading import Repeats, leg_of
from ledger.ingest.retract import revivals
from ledger.ingest.rows import FileChunk, Reading, read_trials, settled_rows
from ledger.ingest.staging import Staging
from ledger.ingest.stored_rows import late_outputs, second_verdicts, trials_of
from ledger.query.reader import Reader
from ledger.records.canonical import Record
from ledger.records.environment import reread_environment
from ledger.records.retraction import retractions
from ledger.records.trial import OUTCOMES, clean_fields
from ledger.series.cited import Citations
from ledger.sources.discovery import open_sources
from ledger.sources.source import Source

if TYPE_CHECKING:
    from ledger.series.stamping import Stamper

_KEYING_FIELDS = ("series_identity", "fixture", "harness")
_SAMPLE_TRIALS = 5


class FreshFiles(NamedTuple):
    """Files that a command has just written. However like earlier ones, they are no repeat."""

    paths: Container[Path]
    stamper: "Stamper | None"
    number: Callable[[Record], None]
    """Gives a row its `part` and `retry`."""
    is_selection: bool = False
    """Whether only chosen cases ran. They trip any coverage floor, so the run's verdict is void."""


@attrs.frozen(kw_only=True)
class ImportSettings:
    format: str | None = None
    fields: Mapping[str, Any] = attrs.field(factory=dict)
    mapping: Mapping[str, str] = attrs.field(factory=dict)
    pass_mark: float | None = None
    encoding: str | None = None
    conventions: Mapping[str, Any] = attrs.field(factory=dict)
    """The options that take the place of those in `ledger.toml`."""
    here: bool = False
    replace: bool = False
    keep: bool = False
    outputs: bool = False
    dry_run: bool = False
    fresh: FreshFiles | None = None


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
    """The steps are numbered as in this package's docstring."""
    reread_environment()
    flags, index, texts = _Flags(reader, settings), TrialIndex(reader), FailureTexts()
    with (
        tempfile.TemporaryDirectory(prefix="ledger-") as scratch,
        Staging(reader.store, index, Path(scratch) if settings.dry_run else None) as staging,
    ):
        # 1. Find the files.
        only = settings.fresh.paths if settings.fresh else None
        sources = list(open_sources(paths, Path(scratch), settings.encoding, only))
        records = ImportRecords(reader, replace=settings.replace, leg=flags.leg)
        earlier = EarlierImports(reader, index, records)
        if not settings.fresh:
            sources = records.look_up(sources, Path(scratch), settings.encoding)
        repeats = Repeats(reader, index)
        plans = InspectPlans(reader, earlier.replaced.keys if settings.replace else None)
        summary = _Summary(sources)
        ambiguities = Ambiguities(flags.conventions, len(sources))
        flags.relate(sources)
        twins = Twins(sources, flags.format, flags.options)
        # Copies, so that what a format caches on one is freed with each file.
        for source in map(attrs.evolve, sources):
            # 2. Identify the format.
            format = identify(source, flags.format, flags.options)
            if format is None or twins.gives_way(source, format):
                summary.passed_over.append(source.name)
                continue
            # 3. Look for an earlier import.
            reading = earlier.reconcile(flags.reading(source, format))
            # 4. Read the rows, and make trials.
            start = staging.count
            amend = plans.before(flags.amend if flags.stamper or settings.fresh else None, reading)
            keeper = None if records.is_repeat(reading) else texts
            for chunk in read_trials(reading, amend, keeper, ambiguities.watcher(reading)):
                staging.add(chunk)
                summary.add_chunk(chunk)
                if settings.outputs:
                    summary.trials += trials_of(chunk)
            read = summary.end_file(reading, earlier, records, keep=settings.keep)
            repeats.note(reading, records.repeated_by(reading), range(start, staging.count), read)
        if not summary.files:
            among = f" among {', '.join(summary.passed_over[:5])}" if summary.passed_over else ""
            raise InputError(f"found no result file{among}")
        ambiguities.warn()
        sample = staging.first_trials(_SAMPLE_TRIALS)
        with reader.store.lock:
            # 5. Drop duplicates.
            staging.runs |= earlier.replaced.runs
            replacing = earlier.replaced.keys if settings.replace else None
            found = staging.drop_duplicates(replacing=replacing, known=repeats.changed(staging))
            # 6. Write.
            if not settings.dry_run:
                cited = staging.cited_among(texts.waiting) if found.duplicates else texts.waiting
                for record in late_outputs(reader, index, summary.trials):
                    summary.additions.record(record)
                others = _other_records(reader, summary, found, staging.count)
                others += renames(reader, flags.conventions, summary.readings, ambiguities.case_ids)
                staging.commit(others + texts.land(reader.store, cited))
    if found.stay_retracted:
        warn(
            f"left {counted(found.stay_retracted, 'trial')} retracted; "
            "--replace would revive what this import holds"
        )
    return Imported(
        appended=staging.count - found.duplicates - found.revived,
        duplicates=found.duplicates,
        retracted=len(found.to_retract()),
        revived=found.revived,
        files=summary.files,
        passed_over=summary.passed_over,
        sample=sample,
    )


def import_grades(
    reader: Reader, paths: Iterable[str | os.PathLike[str]], settings: ImportSettings, grader: str
) -> Imported:
    """Take the files' results for a second grader's verdicts on trials that are stored already."""
    if settings.replace or settings.keep or settings.outputs:
        raise InputError("grader: it stores only verdicts, so drop --replace, --keep and --outputs")
    flags, index, plans = _Flags(reader, settings), TrialIndex(reader), InspectPlans(reader, None)
    verdicts: list[Record] = []
    files, passed_over = [], []
    with tempfile.TemporaryDirectory(prefix="ledger-") as scratch:
        for source in open_sources(paths, Path(scratch), settings.encoding):
            format = identify(source, flags.format, flags.options)
            if format is None:
                passed_over.append(source.name)
                continue
            reading, outcomes = flags.reading(source, format), Counter[str]()
            for chunk in read_trials(reading, plans.before(None, reading)):
                verdicts += second_verdicts(index, source, chunk)
                outcomes += chunk.outcomes
            files.append(_file_row(reading, outcomes))
    if not files:
        raise InputError("found no result file")
    appended = append_grades(reader, grader, verdicts, dry_run=settings.dry_run).appended
    return Imported(
        appended=appended,
        duplicates=len(verdicts) - appended,
        retracted=0,
        revived=0,
        files=files,
        passed_over=passed_over,
        sample=[],
    )


def _file_row(reading: Reading, outcomes: Counter[str]) -> dict[str, Any]:
    row = {"file": reading.source.name, "format": reading.format, "trials": outcomes.total()}
    return row | {outcome: outcomes[outcome] for outcome in OUTCOMES}


class _Flags:
    """What the user said of every file, checked before any is opened."""

    def __init__(self, reader: Reader, settings: ImportSettings) -> None:
        self.format = format_named(settings.format) if settings.format else None
        self._citations = Citations(reader)
        self._fields = clean_fields(self._citations.by_id(settings.fields))
        self._fresh = settings.fresh
        self.leg = None if settings.fresh else leg_of(self._fields)
        self.stamper = settings.fresh.stamper if settings.fresh else None
        if settings.here:
            # Late, as these bring in git and the identity schemes, which no other import needs.
            from ledger.ingest.provenance import with_provenance
            from ledger.series.stamping import Stamper

            self._fields = clean_fields(with_provenance(self._fields, Path.cwd()))
            self.stamper = Stamper.here(reader, Path.cwd())
            if "commit_sha" not in self._fields:
                warn("--here found no commit: this is neither a git work tree nor a CI job")
        self._citations.resolve(self._fields)
        self.conventions = conventions_of(reader.store.layout, settings.conventions)
        self.options = ReadOptions(
            pass_mark=settings.pass_mark,
            mapping=settings.mapping,
            given=frozenset(self._fields),
            outputs=settings.outputs,
            name_by=frozenset(self.conventions.name_by),
        )
        self._relations: dict[str, Relation] = {}

    def relate(self, sources: list[Source]) -> None:
        """Read the files once before, if one may be merged from others or retry them."""
        merged, retries = self.conventions.merged, self.conventions.retries
        files = []
        for source in sources if (merged or retries) and len(sources) > 1 else ():
            unwarned = attrs.evolve(source, caveat=None)
            if (format := identify(unwarned, self.format, self.options)) and not format.free_rows:
                files.append(Contents(source.name, source.digest, Doubts()))
                files[-1].add(settled_rows(self.reading(unwarned, format)))
        is_one_run = "run_id" in self._fields
        self._relations = relations(files, merged=merged, retries=retries, is_one_run=is_one_run)

    def reading(self, source: Source, format: Format) -> Reading:
        return Reading(
            source=source,
            format=format.name,
            options=attrs.evolve(self.options, doubts=Doubts()),
            fields=self._fields,
            token=source.digest,
            citations=self._citations,
            conventions=self.conventions,
            is_selection=bool(self._fresh and self._fresh.is_selection),
            relation=self._relations.get(source.name),
        )

    def amend(self, row: Record) -> None:
        self._stamp(row)
        if self._fresh:
            self._fresh.number(row)

    def _stamp(self, row: Record) -> None:
        """Key a row by the work tree, unless it or the flags say what it is a trial of."""
        case_id, labels = row.get("case_id"), row.get("labels")
        keyed = any(row.get(name) or name in self._fields for name in _KEYING_FIELDS)
        if self.stamper and isinstance(case_id, str) and not keyed:
            file = labels.get("file") if isinstance(labels, dict) else None
            row.update(self.stamper.fields(case_id, file if isinstance(file, str) else None))


class _Summary:
    """What the files held, gathered as they are read."""

    def __init__(self, sources: list[Source]) -> None:
        self.files: list[dict[str, Any]] = []
        self.passed_over: list[str] = []
        self.readings: list[Reading] = []
        self.additions = Additions()
        """The `import` records, the files' prompts, and with `keep` the files themselves."""
        self.absent: set[str] = set()
        self.trials: list[Record] = []
        """Only with `outputs`."""
        self._bytes_done = 0
        self._bytes_in_all = sum(source.path.stat().st_size for source in sources)
        self._begin_file()

    def _begin_file(self) -> None:
        self._outcomes: Counter[str] = Counter()
        self._runs: set[str] = set()
        self._dated, self._other_records = False, 0
        self._keys = blake3()

    def add_chunk(self, chunk: FileChunk) -> None:
        progress.report("Reading", self._bytes_done + chunk.bytes_read, self._bytes_in_all)
        self.additions.update(chunk.prompts)
        self.absent |= chunk.absent
        self._outcomes.update(chunk.outcomes)
        self._runs |= chunk.runs
        self._keys.update(chunk.hashes.tobytes())
        self._dated |= chunk.dated
        self._other_records += chunk.other_records

    def end_file(
        self, reading: Reading, earlier: EarlierImports, records: ImportRecords, *, keep: bool
    ) -> str:
        """Gives a digest of the file's keys and of the counts of its outcomes."""
        source, trials = reading.source, self._outcomes.total()
        if self._other_records:
            others = counted(self._other_records, "record")
            warn(f"{source.name}: passed over {others} other than trials")
        elif not trials and not reading.relation:
            warn(f"{source.name} holds no trials")
        if reading.token in self._runs and format_named(reading.format).free_rows:
            earlier.warn_of_edit(reading)
        blob = self.additions.kept_file(source.path) if keep else None
        counts = {outcome: self._outcomes[outcome] for outcome in OUTCOMES}
        read = self._keys.update(repr(counts).encode()).hexdigest(8)
        file = FileSummary(trials, self._dated, read)
        if record := records.new_import_record(reading, file, blob):
            self.additions.record(record)
        self.files.append(_file_row(reading, self._outcomes))
        self.readings.append(attrs.evolve(reading, source=attrs.evolve(source)))
        self._bytes_done += source.path.stat().st_size
        self._begin_file()
        return read


def _other_records(
    reader: Reader, summary: _Summary, found: DuplicateFilter, staged: int
) -> list[Record]:
    """The records that are written with the trials. Their blobs are stored first."""
    reason = f"replaced by an import of {', '.join(each['file'] for each in summary.files[:3])}"
    records = summary.additions.land_blobs(reader)
    if replaced := found.to_retract():
        records += retractions(reason, replaced)
    if found.to_revive:
        records += revivals(reader.session(quiet=True), found.to_revive, reason)
    if summary.absent and staged > found.duplicates:
        left = counted(len(summary.absent), "cited record or blob", "cited records and blobs")
        warn(f"the export left {left} behind; `ledger pull` takes in a whole store")
        records += retractions("cited by exported trials", summary.absent, "absent")
    return records
