"""What baselines need to know of the store: which batches hold what, and what was taken back."""

from collections import defaultdict
from collections.abc import Collection, Set
from typing import NamedTuple

import orjson

from ledger.errors import StoreError, warn
from ledger.query.amendments import widened
from ledger.query.batchwise import batchwise
from ledger.query.engine import one_of, statement
from ledger.query.evidence import Evidence
from ledger.query.retractions import already_retracted
from ledger.query.selection import Selection
from ledger.query.session import Session
from ledger.query.tables import AMENDING_KINDS
from ledger.records.canonical import Record
from ledger.storage.blobs import Blobs

_PLACED_KINDS = ("baseline", *AMENDING_KINDS)


class Place(NamedTuple):
    """Where a record stands."""

    kind: str
    id: str
    batch: str


def places_of_kinds(session: Session, *kinds: str) -> list[Place]:
    """Every record of these `_PLACED_KINDS`, retracted or not."""
    places = session.shared(_records).places
    return [each for each in places if each.kind in kinds and each.batch in session.batches]


def baseline_records(session: Session) -> dict[str, Record]:
    """Every baseline, retracted or not."""
    records = session.shared(_records).baselines
    return {each.id: records[each.id] for each in places_of_kinds(session, "baseline")}


class _Records(NamedTuple):
    places: list[Place]
    baselines: dict[str, Record]


def _records(session: Session) -> _Records:
    kinds = [kind for kind in _PLACED_KINDS if (kind, 1) in session.tables.kinds]
    if not kinds:
        return _Records([], {})
    rows = session.tuples(
        "SELECT kind, id, batch, if(kind = 'baseline', record, NULL) FROM internal.lines"
        f" WHERE {one_of('kind', kinds)} AND v = 1"
    )
    places = sorted({Place(kind, record_id, batch) for kind, record_id, batch, _ in rows})
    return _Records(places, {each: orjson.loads(record) for _, each, _, record in rows if record})


def places_retracted_in(session: Session, batches: Collection[str]) -> set[tuple[str, str]]:
    """The kind and batch of what these batches' retractions name. Both are "" for the unknown."""
    query = statement("places_retracted", in_batches=one_of("batch", batches))
    return set(widened(session).remembered(query))


def batches_retracting(session: Session, *kinds: str) -> set[str]:
    """The batches with a retraction that names an amendment of one of these kinds."""
    rows = widened(session).remembered(
        "SELECT batch FROM (SELECT batch, unnest(targets) AS id FROM internal.amendments)"
        f" WHERE id IN (SELECT id FROM internal.amendments WHERE {one_of('kind', kinds)})"
    )
    return {batch for (batch,) in rows}


def refused_runs(session: Session, rule: str, batches: Collection[str]) -> set[str]:
    """The runs that a rule's decisions in these batches did not pass, with no rerun to come."""
    final = [each for each in _refusals_in(session, rule, batches) if not each.wants_rerun]
    retracted = already_retracted(session, (each.id for each in final))
    return {run for each in final if each.id not in retracted for run in each.runs}


def refusing_batches(session: Session, rule: str, batches: Set[str], runs: Set[str]) -> set[str]:
    """Those of the batches with a decision of this rule that did not pass one of the runs."""
    refusals = _refusals_in(session, rule, batches) if runs else []
    return {each.batch for each in refusals if not runs.isdisjoint(each.runs)}


class _Refusal(NamedTuple):
    """A decision whose verdict is not `pass`."""

    id: str
    batch: str
    rule: str
    runs: list[str]
    wants_rerun: bool


def _refusals_in(session: Session, rule: str, batches: Collection[str]) -> list[_Refusal]:
    by_batch = session.shared(_refusals)
    found = (each for batch in batches for each in by_batch.get(batch, ()))
    return [each for each in found if each.rule == rule]


def _refusals(session: Session) -> dict[str, list[_Refusal]]:
    by_batch = defaultdict(list)
    for row in session.tuples(
        "SELECT id, batch, record ->> 'rule', json_extract_string(record, '$.question.runs[*]'),"
        " json_exists(record, '$.figures.rerun') FROM internal.lines"
        " WHERE kind = 'decision' AND (record ->> 'verdict') <> 'pass'"
    ):
        refusal = _Refusal(*row)
        by_batch[refusal.batch].append(refusal)
    return by_batch


def blob_bytes(session: Session, blob_id: str) -> bytes:
    return b"".join(Blobs(session.snapshot.layout).read(blob_id))


def batches_of(session: Session, selection: Selection, *, newest_attempt: bool = False) -> set[str]:
    """The batches that hold a trial of the selection, be it in conflict or retracted."""
    query, found = "SELECT batch, max(attempt) FROM {} GROUP BY batch".format, set[str]()
    for uncounted in (False, True):
        attempts: dict[str, int] = dict(batchwise(session, selection, query, uncounted=uncounted))
        newest = max(attempts.values(), default=None)
        found.update(each for each in attempts if attempts[each] == newest or not newest_attempt)
    return found


def named_baselines(session: Session, evidence: Evidence) -> dict[str, Record]:
    baselines = session.shared(_records).baselines
    return {each: baselines[each] for each in evidence.records if each in baselines}


def behind_baselines(session: Session, evidence: Evidence) -> Evidence:
    """What the evidence's baselines stand for: the runs that they list, and earlier baselines."""
    named = named_baselines(session, evidence)
    trials = [
        Selection(**record.get("selection", {}), batches=batches)
        for baseline_id, record in named.items()
        if (batches := _listed_batches(session, baseline_id, record))
    ]
    earlier: dict[str, Record] = {}
    frontier = list(named.values())
    while frontier:
        found = named_baselines(session, Evidence.from_stored(frontier.pop().get("evidence", {})))
        frontier += [found[each] for each in found if each not in earlier]
        earlier |= found
    return Evidence(trials, sorted(earlier))


def _listed_batches(session: Session, baseline_id: str, record: Record) -> list[str]:
    if not Blobs(session.snapshot.layout).path(str(record.get("blob"))).is_file():
        warn(f"the store lacks the blob of baseline {baseline_id[:12]}; `ledger pull` may fetch it")
        return []
    try:
        runs = orjson.loads(blob_bytes(session, record["blob"]))["runs"]
        return sorted({batch for run in runs for batch in run["batches"]})
    except (ValueError, KeyError):
        raise StoreError(f"the baseline {baseline_id[:12]} cannot be read") from None
