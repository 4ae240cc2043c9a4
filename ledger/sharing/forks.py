"""Take trials, and nothing else, from a store that is not trusted.

Each is written anew, in a run and on a branch under `fork/`. As the run is part of a trial's
key, it can neither conflict with this store's own trials nor stand in for them.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import orjson

from ledger import progress
from ledger.errors import InputError, counted, shown, warn
from ledger.ingest.duplicates import TrialIndex, key_of, result_of
from ledger.ingest.staging import CHUNK_TRIALS
from ledger.query.lookup import kinds_by_id
from ledger.query.reader import Reader
from ledger.records.canonical import LINE_BODY, Record, frame, line_id
from ledger.records.times import now, parse_time
from ledger.records.trial import FIELDS, clean_fields, trial_line
from ledger.records.values import clean_name
from ledger.series.cited import INPUT_KINDS
from ledger.sharing.endpoint import Endpoint, Folder, open_segment
from ledger.sharing.transfer import check_undamaged, restarting
from ledger.storage.store import Draft


class _ForkTrial(NamedTuple):
    id: str
    trial: Record
    place: str


def take_trials(reader: Reader, source: Endpoint, origin: str) -> Counter[str]:
    """Gives how many `files` were written, trials `appended`, and `duplicates` left out."""
    if not (name := clean_name(origin.strip())):
        raise InputError("the origin needs a name")
    return restarting(source, lambda: _ForkImport(reader, source, name).run())


class _ForkImport:
    def __init__(self, reader: Reader, source: Endpoint, origin: str) -> None:
        self._reader, self._source, self._origin = reader, source, origin
        self._index = TrialIndex(reader)
        self._results: dict[bytes, bytes] = {}
        self._tally: Counter[str] = Counter()
        self._began = now()

    def run(self) -> Counter[str]:
        found, tally = self._trials(), self._tally
        with Draft(self._reader.store.layout) as draft:
            while some := list(islice(found, CHUNK_TRIALS)):
                draft.add(b"".join(self._new_lines(some)))
            landed = self._reader.store.commit(draft)
        for cause, why in (
            ("other", "other than trials"),
            ("rival", "with the key of an earlier trial from there, and another result"),
        ):
            if count := tally[cause]:
                warn(f"{self._source.address}: passed over {counted(count, 'record')} {why}")
        return Counter(files=len(landed), appended=tally["new"], duplicates=tally["duplicate"])

    def _trials(self) -> Iterator[_ForkTrial]:
        """The trials in batches that this store lacks: a fork often began as a copy of it."""
        offered, held = self._source.inventory(), Folder(self._reader.store).inventory()
        check_undamaged(self._source, offered, held)
        shares = list(offered.cover(offered.history.batches.keys() - held.history.batches.keys()))
        shares.sort(key=lambda each: (each[0].batches[0].received_at, each[0].name))
        self._source.prefetch(segment.name for segment, _ in shares)
        for done, (segment, share) in enumerate(shares):
            progress.report("Reading segments", done, len(shares))
            plain = open_segment(self._source, segment, b"".join(self._source.read(segment.name)))
            for batch in (each for each in segment.batches if each.id in share):
                place = f"{self._source.address}/log/{segment.name}: batch {batch.id[:12]}"
                *lines, _batch_line, _ = plain[batch.start : batch.end].split(b"\n")
                for line in lines:
                    record = _record(line, place)
                    if record.get("kind") == "trial":
                        yield _ForkTrial(line_id(line), record, place)
                    else:
                        self._tally["other"] += 1

    def _new_lines(self, some: list[_ForkTrial]) -> Iterator[bytes]:
        cited = {str(each.trial.get(kind)) for each in some for kind in INPUT_KINDS}
        ids = cited.union(each.id for each in some)
        held = {} if self._reader.is_empty() else kinds_by_id(self._reader.session(), ids)
        fresh = [self._marked(each, held) for each in some if each.id not in held]
        self._tally["duplicate"] += len(some) - len(fresh)
        self._index.load({trial["run_id"] for trial, _ in fresh})
        for trial, line in fresh:
            key, result = key_of(trial), result_of(trial)
            earlier = {each.result for each in self._index.under(key)}
            if key in self._results:
                earlier.add(self._results[key])
            if earlier:
                self._tally["duplicate" if result in earlier else "rival"] += 1
            else:
                self._results[key] = result
                self._tally["new"] += 1
                yield line

    def _marked(self, found: _ForkTrial, held: dict[str, str]) -> tuple[Record, bytes]:
        try:
            if found.trial.get("v") != 1:
                raise InputError(f"version {shown(found.trial.get('v'))} needs a newer release")
            known = {name: value for name, value in found.trial.items() if name in FIELDS}
            trial = clean_fields(self._mark(clean_fields(known), found.id, held))
            return trial, trial_line(trial)
        except InputError as error:
            raise InputError(f"{found.place}: trial {found.id[:12]}: {error}") from None

    def _mark(self, trial: Record, trial_id: str, held: dict[str, str]) -> Record:
        labels = trial.get("labels", {}) | {"origin": self._origin, "origin_id": trial_id}
        for name in ("run_id", "branch"):
            trial[name] = "/".join(filter(None, ["fork", self._origin, trial.get(name)]))
        for kind in INPUT_KINDS:
            if kind in trial and held.get(trial[kind]) != kind:
                labels[f"origin_{kind}"] = trial.pop(kind)
                if kind == "prompt":  # it is part of the subject, and must still split series
                    trial["params"] = trial.get("params", {}) | {"prompt": labels["origin_prompt"]}
        # A time to come would keep this run the newest.
        if "started_at" in trial and parse_time(trial["started_at"]) > self._began:
            del trial["started_at"]
        return trial | {"labels": labels, "registration": None, "artifacts": None}


def _record(line: bytes, place: str) -> Record:
    body = line[LINE_BODY]
    try:
        record = orjson.loads(body)
    except orjson.JSONDecodeError:
        record = None
    if not isinstance(record, dict) or frame(body) != line + b"\n":
        raise InputError(f"{place}: a line is no record, or does not match its id")
    return record
