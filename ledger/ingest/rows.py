"""Read a file's rows and make trials of them, on several cores if the file is large."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from pathlib import PurePath
from typing import Any, NamedTuple, TypeVar

import attrs

from ledger.errors import InputError, shown
from ledger.formats.base import PromptText, ReadOptions, Row, Texts, case_name
from ledger.formats.common.reports import RUN
from ledger.formats.registry import format_named, read_rows
from ledger.ingest.additions import Additions
from ledger.ingest.conventions import Conventions
from ledger.ingest.failure_texts import FailureTexts
from ledger.ingest.overlaps import Relation
from ledger.ingest.staging import Chunk
from ledger.process.workers import is_worth_spreading, map_in_order
from ledger.records.bulk import clean_all, key_hashes, trial_lines
from ledger.records.canonical import Record, record_id, record_line
from ledger.records.trial import (
    FAILURE_TEXT,
    FIELDS,
    MAP_FIELDS,
    NUMBERING,
    clean_fields,
    trial_line,
)
from ledger.records.values import is_whole_id
from ledger.series.cited import CITING_FIELDS, Citable, Citations
from ledger.sources.source import Place, Source

Result = TypeVar("Result")

_PIECE_BYTES = 2**20
# Few enough to stay in the processor's cache, which two workers may share.
_ROWS_AT_ONCE = 400
# What a stored record or a row of the `trials` view has besides a trial's fields.
_EXPORT_KEYS = frozenset({"id", "kind", "v", "received_at", "series_id"})
# Rows with one of these keys cannot be checked in bulk.
_ONE_BY_ONE_KEYS = _EXPORT_KEYS | CITING_FIELDS | {"record", FAILURE_TEXT}


@attrs.frozen(kw_only=True)
class Reading:
    """One file, or a piece of one, and how to read it."""

    source: Source
    format: str
    options: ReadOptions
    fields: Record
    """Set on every trial, over what the file says."""
    token: str
    """Stands in for a run or part that the file does not name: as a rule, its digest."""
    copy: int = 1
    """Which of several identical files this is."""
    citations: Citations
    conventions: Conventions = attrs.field(factory=Conventions)
    relation: Relation | None = None
    is_selection: bool = False
    """Whether to drop a failure of the whole run, and skips: Jest lists all that it left out."""

    @property
    def own_token(self) -> str:
        """For rows with nothing of their own to tell them apart: identical files are two runs."""
        return f"{self.token}-{self.copy}" if self.copy > 1 else self.token


class _TextBlob(NamedTuple):
    """Stands in a row for its failure's text. Unlike other artifacts, it is yet to be stored."""

    id: str


@attrs.define
class FileChunk(Chunk):
    dated: bool = False
    """Whether some row has a time or id of its own, by which its file could be told from a twin."""
    other_records: int = 0
    bytes_read: int = 0
    """How far into its file this chunk lies, where that is known."""
    outcomes: Counter[str] = attrs.field(factory=Counter)
    absent: set[str] = attrs.field(factory=set)
    """What exported trials cite and left behind in their own store."""
    prompts: Additions = attrs.field(factory=Additions)


def read_trials(
    reading: Reading,
    amend: Callable[[Record], None] | None = None,
    texts: FailureTexts | None = None,
    watch: Callable[[list[Row]], None] | None = None,
) -> Iterator[FileChunk]:
    """The file's trials, in order. `amend` may change each row before it is checked.

    Without `texts` to keep them, the full texts of failures are dropped. `watch` sees the rows
    first, unless they are read on several cores.
    """
    groups = _row_groups(reading, amend, texts, watch)
    size = reading.source.path.stat().st_size
    if not is_worth_spreading(size):
        return map(partial(_make_trials, reading), groups)
    # What goes to a worker holds no connection, and nothing that a format has cached.
    sent = attrs.evolve(
        reading, source=attrs.evolve(reading.source), citations=reading.citations.detached()
    )
    is_plain = not amend and reading.conventions == Conventions()
    if not (is_plain and format_named(reading.format).line_by_line):
        return map_in_order(partial(_make_trials, attrs.evolve(sent, relation=None)), groups, size)
    pieces = (attrs.evolve(sent, source=piece) for piece in sent.source.pieces(_PIECE_BYTES))
    return chain.from_iterable(map_in_order(_read_piece, pieces, size))


def named_rows(reading: Reading) -> Iterator[Row]:
    """The rows as their reader names them, and under their file's name if that is asked for."""
    rows = read_rows(format_named(reading.format), reading.source, reading.options)
    if "report" not in reading.options.name_by:
        return rows
    report = PurePath(reading.source.filename).stem
    return (
        (place, row | {"case_id": case_name(report, row["case_id"])} if "case_id" in row else row)
        for place, row in rows
    )


def settled_rows(reading: Reading) -> Iterator[Row]:
    """The rows under the user's conventions."""
    rows = reading.conventions.applied(named_rows(reading))
    if reading.is_selection:
        rows = (row for row in rows if row[1].get("case_id") != RUN)
        rows = (row for row in rows if row[1].get("outcome") != "skipped")
    return reading.relation.applied(rows) if reading.relation else iter(rows)


def _row_groups(
    reading: Reading,
    amend: Callable[[Record], None] | None = None,
    texts: FailureTexts | None = None,
    watch: Callable[[list[Row]], None] | None = None,
) -> Iterator[tuple[int, list[Row]]]:
    """The rows in groups, each with the number of rows before it."""
    format = format_named(reading.format)
    rows = settled_rows(reading)
    rows_before = 0
    while group := list(islice(rows, _ROWS_AT_ONCE)):
        if watch:
            watch(group)
        if not format.line_by_line:
            _put_blobs_for_texts(group, texts)
        if amend:
            for _, row in group:
                amend(row)
        yield rows_before, group
        rows_before += _ROWS_AT_ONCE


def _put_blobs_for_texts(rows: list[Row], texts: FailureTexts | None) -> None:
    for row in [row for _, row in rows if FAILURE_TEXT in row]:
        if texts and (blob_id := texts.take(row)):
            row[FAILURE_TEXT] = _TextBlob(blob_id)
        else:
            row.pop(FAILURE_TEXT, None)


def _read_piece(piece: Reading) -> list[FileChunk]:
    return [_make_trials(piece, group) for group in _row_groups(piece)]


def _make_trials(reading: Reading, group: tuple[int, list[Row]]) -> FileChunk:
    rows_before, rows = group
    return _TrialMaker(reading, rows_before).make(rows)


class _TrialMaker:
    """Checks one group of rows, applies the flags, and names each trial's run and part."""

    def __init__(self, reading: Reading, rows_before: int) -> None:
        self._reading = reading
        self._format = format_named(reading.format)
        self._maps = {name: item for name, item in reading.fields.items() if name in MAP_FIELDS}
        self._cites = not CITING_FIELDS.isdisjoint(reading.fields)
        self._copy_token = reading.own_token
        self._prompt_ids: dict[PromptText, str] = {}
        self._count = rows_before

    def make(self, rows: list[Row]) -> FileChunk:
        source = self._reading.source
        chunk = FileChunk(source.name, bytes_read=source.span[0] if source.span else 0)
        places, trials = [place for place, _ in rows], [trial for _, trial in rows]
        names = set().union(*trials)
        if self._cites or not names.isdisjoint(_ONE_BY_ONE_KEYS):
            made = self._each(partial(self._make_one, chunk=chunk), rows)
            chunk.other_records = made.count(None)
            places = [place for place, each in zip(places, made, strict=True) if each]
            trials = [trial for trial, _ in filter(None, made)]
            chunk.lines = b"".join(line for _, line in filter(None, made))
        else:
            with self._locating(clean_fields, places, trials):
                clean_all(trials, names)
            if self._have_run_and_part(trials, names):
                chunk.dated = True
            else:
                for place, trial in rows:
                    self._set_run_and_part(trial, place, chunk)
            with self._locating(trial_line, places, trials):
                chunk.lines = trial_lines(trials, names | self._reading.fields.keys())
        chunk.hashes = key_hashes(trials)
        chunk.runs = {trial.get("run_id", "") for trial in trials}
        chunk.outcomes = Counter(map(itemgetter("outcome"), trials))
        chunk.places = places
        if set(map(type, places)) == {int}:
            chunk.places = array("Q", places)  # type: ignore[type-var]  # a quarter of the size
        return chunk

    def _each(
        self, function: Callable[[Record, Place], Result], rows: Iterable[Row]
    ) -> list[Result]:
        results = []
        for place, row in rows:
            try:
                results.append(function(row, place))
            except InputError as error:
                raise self._reading.source.error(place, error) from None
        return results

    @contextmanager
    def _locating(
        self, for_one: Callable[[Record], object], places: list[Place], trials: list[Record]
    ) -> Iterator[None]:
        """If work on many rows at once fails, do it row by row to find the first that is bad."""
        try:
            yield
        except InputError:
            self._each(lambda row, _: for_one(row), zip(places, trials, strict=True))
            raise

    def _have_run_and_part(self, trials: list[Record], names: set[str]) -> bool:
        """A quick test that `_set_run_and_part` would change none of them."""
        numbering = NUMBERING if self._format.numbered else {"part"}
        return (
            not self._reading.fields
            and "run_id" in names
            and not names.isdisjoint(numbering)
            and set(map(len, trials)) == {len(names)}
        )

    def _set_run_and_part(self, trial: Record, place: Place, chunk: FileChunk) -> None:
        """Apply the flags, and name the run and the part."""
        if "started_at" in trial or "run_id" in trial or "part" in trial:
            chunk.dated, token = True, self._reading.token
        else:
            token = self._copy_token
        if self._reading.fields:
            self._override(trial)
        if "run_id" not in trial:
            trial["run_id"] = token
        if "part" not in trial and not (
            self._format.numbered and ("repetition" in trial or "retry" in trial)
        ):
            trial["part"] = (
                f"{token}:{self._row_number(place)}" if self._format.free_rows else token
            )

    def _row_number(self, place: Place) -> int:
        # Pieces of a file are read apart, and only their line numbers are known to all.
        self._count += 1
        return place if self._format.line_by_line and isinstance(place, int) else self._count

    def _override(self, trial: Record) -> None:
        merged = {name: trial[name] | item for name, item in self._maps.items() if name in trial}
        trial.update(self._reading.fields, **merged)

    def _make_one(
        self, row: dict[str, Any], place: Place, chunk: FileChunk
    ) -> tuple[Record, bytes] | None:
        """The trial and line of a row that cites or came from a store; `None` if it is no trial."""
        stored = _stored_record(row)
        if stored is not None:
            if stored.get("kind") != "trial":
                return None
            row = {name: item for name, item in stored.items() if name in FIELDS or name == "v"}
        exported = stored is not None or row.get("kind") == "trial" or is_whole_id(row.get("id"))
        if exported:
            if row.get("v", 1) != 1:
                raise InputError(f"a trial of version {shown(row['v'])} needs a newer release")
            row = {name: item for name, item in row.items() if name not in _EXPORT_KEYS}
        if isinstance(prompt := row.get("prompt"), PromptText):
            row = {**row, "prompt": self._prompt_id(prompt, chunk)}
        blobs = _take_blobs(row, chunk)
        trial = clean_fields(row)
        keeps_key = exported and not NUMBERING.isdisjoint(trial)
        if keeps_key:
            chunk.dated = True
            self._override(trial)
        else:
            self._set_run_and_part(trial, place, chunk)
        lacking = self._reading.citations.lacking(trial) if keeps_key else set()
        if lacking and all(map(is_whole_id, lacking)):
            chunk.absent |= lacking
        else:
            self._reading.citations.resolve(trial)
        if not keeps_key:
            self._reading.citations.stamp(trial)
        if blobs:
            trial["artifacts"] = blobs | trial.get("artifacts", {})
        line = trial_line(trial)
        # Fields that this release does not know stay, and so does the id.
        return trial, record_line(stored | trial) if stored else line

    def _prompt_id(self, prompt: PromptText, chunk: FileChunk) -> str:
        if prompt not in self._prompt_ids:
            self._prompt_ids[prompt] = chunk.prompts.imported_prompt(prompt.name, prompt.text)
            self._reading.citations.known[self._prompt_ids[prompt]] = Citable("prompt")
        return self._prompt_ids[prompt]


def _take_blobs(row: dict[str, Any], chunk: FileChunk) -> dict[str, str]:
    """Take out of a row the artifacts that are yet to be stored, and give their ids."""
    blobs = {}
    if isinstance(row.get("artifacts"), Texts):
        said = row.pop("artifacts")
        blobs = {name: chunk.prompts.imported_text(text) for name, text in said.items()}
    if isinstance(row.get(FAILURE_TEXT), _TextBlob):
        blobs[FAILURE_TEXT] = row.pop(FAILURE_TEXT).id
    return blobs


def _stored_record(row: dict[str, Any]) -> Record | None:
    """The record, if the row is a stored line."""
    record = row.get("record")
    if row.keys() != {"id", "record"} or not isinstance(record, dict):
        return None
    if "kind" not in record or record_id(record) != row["id"]:
        raise InputError("the record does not match its id: it was changed after it was written")
    return record
