"""What a file can add to trials that are stored already: their outputs, or a second verdict."""

from collections.abc import Iterator
from typing import Any

import orjson

from ledger.errors import counted, shown, warn
from ledger.ingest.duplicates import TrialIndex, key_of, result_of
from ledger.ingest.grades import VERDICT
from ledger.ingest.staging import Chunk
from ledger.query.lookup import records_by_id
from ledger.query.reader import Reader
from ledger.records.canonical import LINE_BODY, Record, new_record
from ledger.records.trial import TEXTS
from ledger.sources.source import Source


def trials_of(chunk: Chunk) -> list[Record]:
    return [orjson.loads(line[LINE_BODY]) for line in chunk.lines.split(b"\n")[:-1]]


def late_outputs(reader: Reader, index: TrialIndex, trials: list[Record]) -> list[Record]:
    """An `outputs` record for each stored twin that lacks them. The index must hold their runs."""
    twins = {
        stored.id: trial
        for trial in filter(_texts, trials)
        for stored in index.under(key_of(trial))
        if stored.result == result_of(trial) and not stored.retracted
    }
    stored = records_by_id(reader.session(quiet=True), twins) if twins else {}
    lacking = {each: trial for each, trial in twins.items() if not _texts(stored[each])}
    if unlabelled := sum(
        not trial.get("labels", {}).keys() <= stored[each].get("labels", {}).keys()
        for each, trial in lacking.items()
    ):
        warn(
            f"{counted(unlabelled, 'trial')} stored before can gain outputs, but no labels from"
            " metadata; for those, pass --outputs the first time"
        )
    return [
        new_record(
            "outputs",
            trial=trial_id,
            files={name: {"blob": blob} for name, blob in _texts(trial).items()},
        )
        for trial_id, trial in lacking.items()
    ]


def _texts(trial: Record) -> dict[str, str]:
    return {name: blob for name, blob in trial.get("artifacts", {}).items() if name in TEXTS}


def second_verdicts(index: TrialIndex, source: Source, chunk: Chunk) -> Iterator[dict[str, Any]]:
    """Each row as a verdict on the stored trial that has its key. A retracted one needs none."""
    index.load(chunk.runs)
    for place, trial in zip(chunk.places, trials_of(chunk), strict=True):
        if not index.under(key_of(trial)):
            raise source.error(
                place,
                f"no stored trial of {shown(trial['case_id'], 200)} has this run and subject;"
                " import the first verdicts before, with the same flags",
            )
        if ids := index.unretracted_ids(key_of(trial)):
            yield {"trial": min(ids), **{name: trial.get(name) for name in VERDICT}}
