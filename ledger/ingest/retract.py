"""Take records out of the evidence, and blobs out of the store."""

from collections.abc import Iterable, Set

import attrs

from ledger.errors import InputError, warn
from ledger.query import lookup
from ledger.query.log import trial_ids_in_batch
from ledger.query.lookup import holds_id
from ledger.query.reader import Reader
from ledger.query.retractions import already_retracted, redactions, retractions_of, with_twins
from ledger.query.runs import trial_ids_in_run
from ledger.query.session import Session
from ledger.records.canonical import Record
from ledger.records.retraction import retractions
from ledger.records.values import is_whole_id


@attrs.frozen
class Retracted:
    id: str
    """The retraction. Retract it to undo it."""
    ids: list[str]
    """Every retraction that was written: a very large run takes several."""
    retracted: int
    """How many records, blobs or absences it names; 0 if an earlier one had done so."""


def retract(
    reader: Reader, record_ids: Iterable[str], run_id: str | None, reason: str
) -> Retracted:
    session = reader.session()
    targets = {each for given in record_ids for each in _targets(session, given)}
    if run_id is not None:
        targets |= trial_ids_in_run(session, lookup.find_run(session, run_id))
    if not targets:
        raise InputError("there is nothing to retract: name a record, a batch of trials or a run")
    targets = with_twins(session, targets)
    if fresh := targets - already_retracted(session, targets):
        return _append(reader, retractions(reason, fresh), len(fresh))
    warn("that was retracted already")
    earlier = [each.id for each in retractions_of(session, targets)]
    return Retracted(earlier[0], earlier, 0)


def redact(reader: Reader, blob: str, reason: str) -> Retracted:
    """Erase a blob for good. The record lands first, so a kill never leaves a bare gap."""
    session, prefix = reader.session(), lookup.id_prefix(blob)
    recorded = [each.record["blob"] for each in lookup.blob_records(session, prefix)]
    blob_id = lookup.only_match(prefix, recorded + reader.store.blobs.starting_with(prefix), "blob")
    if earlier := redactions(session).get(blob_id):
        done = Retracted(earlier, [earlier], 0)
    else:
        done = _append(reader, retractions(reason, [blob_id], "blobs"), 1)
    reader.store.blobs.erase(blob_id)
    return done


def acknowledge(reader: Reader, absent: str, reason: str) -> Retracted:
    """Say why a batch or record that others cite is not in the store."""
    session, prefix = reader.whole_session(), lookup.id_prefix(absent)
    if holds_id(session, prefix):
        raise InputError(f"{prefix} is not absent: the store holds it")
    parents = [each for each in session.snapshot.history.absent if each.startswith(prefix)]
    absent_id = (
        prefix if is_whole_id(prefix) else lookup.only_match(prefix, parents, "absent batch")
    )
    return _append(reader, retractions(reason, [absent_id], "absent"), 1)


def revivals(session: Session, trial_ids: Set[str], reason: str) -> list[Record]:
    """Withdraw what retracts these trials, and retract again whatever else it named."""
    in_force = retractions_of(session, trial_ids)
    records = retractions(reason, (each.id for each in in_force))
    for _, earlier in in_force:
        records += retractions(earlier["reason"], set(earlier["records"]) - trial_ids)
    return records


def _targets(session: Session, given: str) -> set[str]:
    record_id, record = lookup.find(session, given)
    if record["kind"] == "batch":
        return trial_ids_in_batch(session, record_id)
    if record["kind"] == "blob":
        raise InputError(f"{given} is a blob; erase it with `retract --blob {record['blob'][:12]}`")
    if record["kind"] == "retraction" and "blobs" in record:
        raise InputError(f"{given} is a redaction, which cannot be undone")
    return {record_id}


def _append(reader: Reader, records: list[Record], count: int) -> Retracted:
    ids = reader.store.append(records)
    return Retracted(ids[0], ids, count)
