"""Choose the baselines that a gate reads, and write the next one."""

from ledger.decisions.derive import refuse_gaps
from ledger.query.lookup import of_kind
from ledger.query.reader import Reader
from ledger.query.session import Session
from ledger.records.canonical import Record, canonical_bytes, digest
from ledger.rules.gate.v2.baseline.derive import MainHistory, main_selection
from ledger.rules.gate.v2.policy import GatePolicy
from ledger.storage.blobs import Blobs, blob_record

# A job reads at most about this much beside its baseline.
_DUE_AFTER_RUNS, _DUE_AFTER_TRIALS = 10, 20_000


def selection_key(policy: GatePolicy) -> str:
    """Policies with one key select the same trials, and so share their baselines."""
    return digest(canonical_bytes(main_selection(policy).stored()))[:16]


def newest(session: Session, selection: Record) -> list[str]:
    """The usable baselines of a selection that no other carries on from."""
    blobs, in_force = Blobs(session.snapshot.layout), dict(of_kind(session, "baseline"))
    usable, withdrawn, replaced = set[str](), set[str](), set[str]()
    for baseline_id, record in of_kind(session, "baseline", retracted=True):
        if record.get("selection") != selection:
            continue
        earlier = record.get("evidence", {}).get("records", ())
        if baseline_id not in in_force or withdrawn.intersection(earlier):
            withdrawn.add(baseline_id)
        elif blobs.path(str(record.get("blob"))).is_file():
            usable.add(baseline_id)
            replaced.update(earlier)
    return sorted(usable - replaced)


def to_read(session: Session, policy: GatePolicy) -> list[str]:
    """The baselines for a gate. Without one, it takes the whole history."""
    found = newest(session, main_selection(policy).stored())
    if not found:
        refuse_gaps(session)
    return found


def write_if_due(reader: Reader, policy: GatePolicy) -> None:
    with reader.store.lock:
        session = reader.session()
        earlier = to_read(session, policy)
        history = MainHistory(session, main_selection(policy), earlier)
        runs, trials = history.backlog
        is_behind = runs >= _DUE_AFTER_RUNS or trials >= _DUE_AFTER_TRIALS or history.is_amended
        if is_behind or len(earlier) != 1:
            record, blob = history.next_record()
            reader.store.blobs.put(record["blob"], [blob])
            reader.store.append([blob_record([blob]), record])
