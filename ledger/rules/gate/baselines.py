"""Choose the baselines that a gate reads, and write the next one."""

from datetime import datetime

from ledger.decisions.derive import refuse_gaps
from ledger.decisions.rule import Question
from ledger.query.lookup import of_kind
from ledger.query.reader import Reader
from ledger.query.selection import Selection
from ledger.query.session import Session
from ledger.records.canonical import Record, canonical_bytes, digest
from ledger.rules.gate.v2.baseline.derive import MainHistory, main_selection
from ledger.rules.gate.v2.policy import GatePolicy
from ledger.rules.gate.v2.trials import run_selection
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


def replayed(session: Session, baseline: Record) -> Record:
    """The record that the baseline's writer, who saw this session, should have written."""
    earlier = baseline["evidence"].get("records", ())
    return MainHistory(session, Selection(**baseline["selection"]), earlier).next_record()[0]


def due_trials(policy: GatePolicy, question: Question, at: datetime) -> tuple[Selection, Selection]:
    """Main's trials and the judged run's: what a gate must read, or have a baseline for."""
    return main_selection(policy), run_selection(policy, question, at)


def asked_under(session: Session, policy: GatePolicy, question: Question) -> Question:
    """The same question, with the baselines that another policy would have read."""
    return {**question, "baselines": to_read(session, policy)}
