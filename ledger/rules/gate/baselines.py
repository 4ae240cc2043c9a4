"""Choose the baselines that a gate reads, and write the next one."""

from collections import defaultdict
from collections.abc import Set
from datetime import datetime
from typing import NamedTuple

from ledger.decisions.derive import as_stored, refuse_gaps
from ledger.decisions.rule import Question
from ledger.query.baselines import (
    baseline_records,
    blob_bytes,
    places_of_kinds,
    places_retracted_in,
    refusing_batches,
)
from ledger.query.lookup import of_kind
from ledger.query.selection import Selection
from ledger.query.session import Session
from ledger.records.batch import whole_appends
from ledger.records.canonical import Record
from ledger.rules.gate.v2.baseline.derive import MainHistory, covered_by, main_selection
from ledger.rules.gate.v2.baseline.encoding import Baseline, decode
from ledger.rules.gate.v2.policy import GatePolicy
from ledger.rules.gate.v2.trials import LEG, RUN, is_merge_queue, run_selection
from ledger.storage.blobs import Blobs, blob_record
from ledger.storage.store import Store

# A job reads at most about this much beside its baseline.
_DUE_AFTER_RUNS, _DUE_AFTER_TRIALS = 10, 20_000

_Legs = dict[tuple[str, str], dict[str, str]]
"""The batches of each leg of each run on main, with their branch."""


class Needs(NamedTuple):
    """What a gate by one selection reads of a store, besides the run that it judges."""

    batches: set[str]
    for_unsure: set[str]
    """Those of them that are among some given batches, or are read because of one."""
    baselines: dict[str, str]
    """Those of them that hold a baseline, each with its blob."""
    runs: dict[str, str]
    """A run on main of each batch that has any."""


def selection_of(policy: GatePolicy) -> Record:
    """Policies with one selection share their baselines."""
    selection: Record = as_stored(main_selection(policy).stored())
    return selection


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


def needs(session: Session, selection: Record, unsure: Set[str]) -> Needs:
    """The newest baselines, what they keep, and all that they do not cover and a gate reads."""
    named, records = newest(session, selection), baseline_records(session)
    places = {each.batch: each.id for each in places_of_kinds(session, "baseline")}
    stored = {batch: records[each] for batch, each in places.items() if each in named}
    newer, legs = session.batches - covered_by(session, named), _legs(session, selection)

    def read_because_of(batches: Set[str]) -> set[str]:
        found = _amending(session, newer & batches) | _of_same_legs(session, legs, newer & batches)
        for batch in stored.keys() & batches:
            found.update([batch], stored[batch].get("keep", ()))
        return whole_appends(session.snapshot.history.batches, found)

    return Needs(
        batches=read_because_of(session.batches),
        for_unsure=read_because_of(unsure),
        baselines={batch: record["blob"] for batch, record in stored.items()},
        runs={batch: run for (run, _), branches in legs.items() for batch in branches},
    )


def listed(session: Session, selection: Record) -> set[str]:
    """The batches that the newest baselines name, whether or not the store holds them."""
    batches, records = set[str](), baseline_records(session)
    for each in newest(session, selection):
        stored = decode(blob_bytes(session, records[each]["blob"]))
        batches.update(stored.amendments, *(run.batches for run in stored.summaries.values()))
    return batches


def _amending(session: Session, newer: set[str]) -> set[str]:
    """The newer batches that change how others are read, and what their retractions name."""
    places = places_of_kinds(session, "quarantine", "rename", "retraction")
    batches = {each.batch for each in places if each.batch in newer}
    retracted = places_retracted_in(session, batches) if batches else set()
    if any(kind == "quarantine" for kind, _ in retracted):  # an older entry may now hold again
        batches |= {each.batch for each in places if each.kind == "quarantine"}
    return batches | {batch for _, batch in retracted if batch}


def _of_same_legs(session: Session, legs: _Legs, newer: set[str]) -> set[str]:
    """A leg that gains a batch is summarised again, from all of its batches."""
    gaining = {key: branches for key, branches in legs.items() if not newer.isdisjoint(branches)}
    queued = {
        run for (run, _), branches in legs.items() if any(map(is_merge_queue, branches.values()))
    }
    return refusing_batches(session, "gate", newer, queued).union(*gaining.values())


def _legs(session: Session, selection: Record) -> _Legs:
    legs: _Legs = defaultdict(dict)
    trials = Selection(**selection).sql(session)
    query = f"SELECT DISTINCT {RUN}, {LEG}, batch, coalesce(branch, '') FROM {trials}"
    for view in filter(None, [session, session.uncounted]):
        for run, leg, batch, branch in view.tuples(query):
            legs[run, leg][batch] = branch
    return legs


def write_if_due(store: Store, history: MainHistory) -> None:
    if len(history.stored) != 1 or _is_behind(history.stored[0], history):
        record, blob = history.next_record()
        store.blobs.put(record["blob"], [blob])
        store.append([blob_record([blob]), record])


def _is_behind(stored: Baseline, history: MainHistory) -> bool:
    """Whether a new baseline would spare its readers enough."""
    read = {batch for selection in history.evidence.trials for batch in selection.batches}
    newer = {key: each for key, each in history.baseline.summaries.items() if each.batches & read}
    too_old_to_list = read.difference(*(each.batches for each in newer.values()))
    return (
        len({key.run for key in newer}) >= _DUE_AFTER_RUNS
        or sum(len(each.cases) for each in newer.values()) >= _DUE_AFTER_TRIALS
        or stored.amendments != history.baseline.amendments
        or bool(too_old_to_list)
    )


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
