"""Main's history now: stored baselines, joined with the batches that came after them."""

from collections.abc import Collection, Iterable, Iterator, Set
from datetime import timedelta
from functools import cached_property

import attrs

from ledger.errors import InputError, ShallowStoreError
from ledger.query.for_rules import (
    Evidence,
    Selection,
    Session,
    baseline_records,
    batches_retracting,
    blob_bytes,
    explained_absences,
    places_of_kinds,
    places_retracted_in,
    refused_runs,
    widened,
)
from ledger.records.batch import latest_times
from ledger.records.canonical import Record, digest, new_record
from ledger.records.times import parse_time
from ledger.rules.gate.v1.entries import hand_entries
from ledger.rules.gate.v2.baseline.encoding import Baseline, decode, encode
from ledger.rules.gate.v2.baseline.summarise import filled, outlines
from ledger.rules.gate.v2.baseline.summary import RunLeg, Summaries, newest, united
from ledger.rules.gate.v2.policy import GatePolicy
from ledger.rules.gate.v2.trials import is_merge_queue

_AMENDING = ("rename", "retraction")
_LASTING = ("quarantine", *_AMENDING)
# Taking one of these back can change any run. "" is a record that this store does not hold.
_FAR_REACHING = {"", "baseline", *_AMENDING}
# Longer than the gate reports an entry that has expired.
_ENTRY_KEPT = timedelta(days=120)
_END_OF_TIME = "9999"


def main_selection(policy: GatePolicy) -> Selection:
    """The trials that a policy's baselines summarise. `since` is applied when judging."""
    return Selection(
        case=policy.case, where=policy.where, pool=policy.pool, branches=sorted(policy.branches)
    )


def covered_by(session: Session, baselines: Iterable[str]) -> set[str]:
    """The batches that the baselines' writers had read, as far as this session can tell."""
    records = baseline_records(session)
    covered, frontier, seen = set[str](), list(baselines), set()
    while frontier:
        if (baseline_id := frontier.pop()) in records and baseline_id not in seen:
            seen.add(baseline_id)
            record = records[baseline_id]
            absent = record.get("absent", ())
            covered |= session.pinned_by(record.get("heads", ()), without=absent)
            if absent:
                frontier += record["evidence"].get("records", ())
    return covered


class MainHistory:
    """One selection of trials, read through the named baselines and all that they do not cover."""

    def __init__(self, session: Session, main: Selection, baselines: Collection[str]) -> None:
        self._session, self._main, self._named = session, main, sorted(baselines)
        self._records = baseline_records(session)
        self._places = places_of_kinds(session, "baseline", "quarantine", *_AMENDING)
        for record in map(self._records.__getitem__, self._named):
            if record["selection"] != main.stored():
                raise InputError("the baseline summarises other trials than the policy selects")
            self._require(record.get("keep", ()))
        self.stored = [
            decode(blob_bytes(session, self._records[each]["blob"])) for each in self._named
        ]
        self._amendments = frozenset(
            each.batch for each in self._places if each.kind in _AMENDING
        ).union(*(each.amendments for each in self.stored))

    @cached_property
    def baseline(self) -> Baseline:
        summaries, outdated = self._outlined
        again = {key: summaries[key] for key in summaries if key in outdated or key in self._fresh}
        needed = {batch for each in again.values() for batch in each.batches}
        self._require(needed | self._amendments if outdated else needed)
        if again:
            summaries = summaries | filled(self._session, self._main, again)
        queued = {key.run for key, each in summaries.items() if is_merge_queue(each.branch)}
        blocked = refused_runs(self._session, "gate", self._newer) if queued else set()
        blocked.update(*(each.blocked for each in self.stored))
        return Baseline(summaries, frozenset(blocked & queued), self._amendments)

    @cached_property
    def evidence(self) -> Evidence:
        """The baselines, and the trials that were read beside them."""
        if not self._named:
            return Evidence([self._main])
        summaries, outdated = self._outlined
        read = [*self._arrived.values(), *(summaries[key] for key in outdated)]
        batches = sorted({batch for each in read for batch in each.batches})
        return Evidence([attrs.evolve(self._main, batches=batches)] if batches else [], self._named)

    def next_record(self) -> tuple[Record, bytes]:
        """The baseline that stands for all this, and its blob."""
        blob = encode(self.baseline)
        record = new_record(
            "baseline",
            selection=self._main.stored(),
            blob=digest(blob),
            evidence=self.evidence.stored(),
            keep=sorted(self._to_keep()),
            heads=self._session.heads,
            absent=self._session.absent,
        )
        return record, blob

    @cached_property
    def _touched(self) -> Set[str] | None:
        """The batches whose trials were retracted since the baselines; `None` if any may be."""
        known = [each.amendments for each in self.stored] or [self._amendments]
        if not (new := self._amendments - frozenset.intersection(*known)):
            return frozenset()
        renaming = {each.batch for each in self._places if each.kind == "rename"}
        if new & renaming or not new <= self._session.batches:
            return None
        places = places_retracted_in(self._session, new)
        if any(kind in _FAR_REACHING for kind, _ in places):
            return None
        return {batch for _, batch in places}

    @cached_property
    def _newer(self) -> set[str]:
        if self._touched is None:
            return self._session.batches
        return self._session.batches - covered_by(self._session, self._named)

    @cached_property
    def _latest(self) -> dict[str, str]:
        return latest_times(self._session.snapshot.history.batches, self._newer)

    @cached_property
    def _arrived(self) -> Summaries:
        """The runs that the newer batches hold something of."""
        found = outlines(self._session, self._main, self._latest) if self._latest else ()
        return united({key: outline} for key, outline in found)[0]

    @cached_property
    def _fresh(self) -> set[RunLeg]:
        """The runs that no baseline lists."""
        return set(self._arrived).difference(*(each.summaries for each in self.stored))

    @cached_property
    def _outlined(self) -> tuple[Summaries, set[RunLeg]]:
        """The runs that make the history, and those whose stored summaries no longer hold."""
        listed, outdated = united(self._believed())
        summaries = newest(united([listed, self._arrived])[0])
        for key in listed.keys() & summaries.keys():
            batches = summaries[key].batches
            if self._touched is None or batches & self._touched or batches != listed[key].batches:
                outdated.add(key)
        return summaries, outdated & summaries.keys()

    def _believed(self) -> Iterator[Summaries]:
        """Each baseline's summaries, with no run later than the baseline can have been written."""
        batches = {each.id: each.batch for each in self._places}
        for baseline_id, stored in zip(self._named, self.stored, strict=True):
            latest = self._latest.get(batches[baseline_id], _END_OF_TIME)
            yield {
                key: attrs.evolve(each, timing=each.timing.no_later_than(latest))
                if each.timing.believed > latest
                else each
                for key, each in stored.summaries.items()
            }

    def _to_keep(self) -> set[str]:
        """The batches that a gate needs whole: the entries made by hand, and the renames."""
        session = self._session
        # The earliest of a few, so that one clock which is far ahead cannot end every entry.
        recent = sorted(each.timing.believed for each in self.baseline.summaries.values())[-5:]
        live = {
            each.id
            for each in hand_entries(widened(session)).values()
            if not recent or (each.expires_at or each.at) + _ENTRY_KEPT > parse_time(recent[0])
        }
        keep = {each.batch for each in self._places if each.kind == "rename" or each.id in live}
        # Both sides, so that no store can come to hold a record without its retraction.
        if self._amendments and (retracting := batches_retracting(session, *_LASTING)):
            places = places_retracted_in(session, retracting)
            keep |= retracting | {batch for kind, batch in places if kind in _LASTING}
        return keep

    def _require(self, batches: Iterable[str]) -> None:
        lacking = set(batches) - self._session.batches
        if lacking and (lacking := lacking - explained_absences(self._session)):
            raise ShallowStoreError(lacking)
