"""Bring a remote's hints up to date with what a store has pushed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager
from datetime import timedelta

import attrs

from ledger.errors import InputError, StoreError, warn
from ledger.query.batches import batches_of_kinds, newest_runs
from ledger.query.retractions import retracted_of_kind
from ledger.query.selection import glob_matcher
from ledger.query.session import Session
from ledger.records.batch import whole_appends
from ledger.records.canonical import Record, digest
from ledger.rules.gate import baselines
from ledger.sharing.endpoint import Endpoint, Inventory
from ledger.sharing.hints import (
    MAIN,
    Hint,
    Hints,
    read_hints,
    read_searched,
    topic_of,
    write_hint,
)

KEYING_KINDS = ("scheme", "keying")

# Past either limit, nobody is writing the hint's baselines, and it would grow for ever.
_MOST_BATCHES, _ABANDONED_AFTER = 5000, timedelta(days=30)
# A back-fill's other runs will not be tried again.
_MOST_RUNS = 20


@contextmanager
def hints_are_optional() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        warn(f"the remote's hints are not up to date, which slows later jobs: {error}")


class Hinter:
    """`own` is the selection of the policy that is being gated by, if there is one."""

    def __init__(
        self, session: Session, remote: Endpoint, places: Mapping[str, str], own: Record | None
    ) -> None:
        """`places` gives a segment on the remote for each batch that may be added to a hint."""
        self._session, self._remote, self._places, self._own = session, remote, places, own
        self._replaced: list[str] = []

    def add_to_main(self, hint: Hint, unsure: Set[str]) -> Hint:
        """The hint with what it needs of the `unsure` batches, less what a baseline covers."""
        session = self._session
        needs = baselines.needs(session, hint.selection, unsure)
        added = needs.for_unsure & self._places.keys()
        batches = dict(hint.batches) | {each: self._places[each] for each in added}
        if needs.baselines and needs.baselines.keys() <= batches.keys():
            covered = session.batches - needs.batches
            batches = {batch: name for batch, name in batches.items() if batch not in covered}
        blobs = {**hint.baselines, **needs.baselines}
        runs = {needs.runs[each] for each in added - hint.batches.keys() if each in needs.runs}
        redacted = (blob for each in session.snapshot.segments for blob in each.redacted)
        return attrs.evolve(
            hint,
            batches=batches,
            baselines={batch: blob for batch, blob in blobs.items() if batch in batches},
            keyings=sorted({*hint.keyings, *batches_of_kinds(session, *KEYING_KINDS)}),
            redacted=sorted({*hint.redacted, *redacted}),
            runs=sorted({*hint.runs, *(digest(run.encode())[:8] for run in runs)}),
        )

    def update_main(self, old: Hint, unsure: Set[str], start: Hint | None = None) -> None:
        """`start` is `old` with any changes that the caller has made."""
        is_idle = old.search and old.search.is_older_than(_ABANDONED_AFTER)
        try:
            new = self.add_to_main(start or old, unsure)
        except (InputError, TypeError):  # this release cannot read its selection
            new = None
        self.replace_main(old, None if is_idle and old.selection != self._own else new)

    def replace_main(self, old: Hint, new: Hint | None) -> None:
        if new and len(new.batches) <= _MOST_BATCHES:
            self._replace(MAIN, old, new)
        else:
            self._replaced += old.names

    def update_runs(self, hints: Hints, batches: Mapping[str, Set[str]]) -> None:
        """`batches` are those of `run_batches`."""
        for topic, ids in batches.items():
            old = hints.of_runs.get(topic, Hint())
            added = {each: self._places[each] for each in ids if each in self._places}
            self._replace(topic, old, Hint(batches={**old.batches, **added}))

    def finish(self) -> None:
        """Delete the hints that the new ones stand for."""
        self._remote.delete_hints(self._replaced)

    def _replace(self, topic: str, old: Hint, new: Hint) -> None:
        if new != old or len(old.names) > 1:
            write_hint(self._remote, topic, new)
            self._replaced += old.names


def run_batches(session: Session, unsure: Set[str], mains: list[Record]) -> dict[str, set[str]]:
    """Those of the `unsure` batches that bear on each of the newest runs, by topic."""
    is_main = glob_matcher(glob for each in mains for glob in each.get("branches", ()))
    topics: dict[str, set[str]] = defaultdict(set)
    for run_id, commit, branch, batches in newest_runs(session, unsure, _MOST_RUNS):
        whole = whole_appends(session.snapshot.history.batches, batches)
        if run_id:
            topics[topic_of("run", run_id)] |= whole
        # One commit of main may be run every hour for weeks, and its baseline has those runs.
        if commit and not (run_id and is_main(branch or "")):
            topics[topic_of("commit", commit)] |= whole
    return topics


def hint_after_push(session: Session, remote: Endpoint, hints: Hints, own: Record | None) -> None:
    """For a store that does not know which of its batches have a hint. `hints` are main's."""
    # After the hints, so that it holds every batch that they name, unless that one is lost.
    inventory = remote.inventory()
    hinter = Hinter(session, remote, inventory.places, own)
    unsure_of_all = set(session.batches)
    for hint in hints.of_main.values():
        unsure = _unsearched(session, remote, hint)
        hinter.update_main(hint, unsure, _relocated(hint, inventory))
        unsure_of_all &= unsure
    mains = [each.selection for each in hints.of_main.values()]
    runs = run_batches(session, unsure_of_all, [*mains, own] if own else mains)
    hinter.update_runs(read_hints(remote, runs), runs)
    hinter.finish()


def _relocated(hint: Hint, inventory: Inventory) -> Hint:
    """The hint with new places for the batches that were packed, and without the lost ones."""
    batches = {
        batch: name if name in inventory.names else inventory.places[batch]
        for batch, name in hint.batches.items()
        if batch in inventory.places
    }
    redacted = sorted(inventory.redacted.union(hint.redacted))
    return attrs.evolve(hint, batches=batches, redacted=redacted)


def _unsearched(session: Session, remote: Endpoint, hint: Hint) -> set[str]:
    """Leaving out what the last search saw keeps a stale store from listing old runs again."""
    if retracted_of_kind(session, ["baseline"]):  # what that one covered is needed again
        return session.batches
    searched = read_searched(remote, hint.search)
    return searched.new_among(session.batches) if searched else session.batches
