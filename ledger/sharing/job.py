"""What a CI job fetches before its gate, and pushes after it. Neither grows with the history."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ledger.decisions.naming import with_ids
from ledger.query.batches import holds_other_runs
from ledger.query.reader import Reader
from ledger.records.canonical import Record
from ledger.records.times import parse_time
from ledger.rules.gate import baselines
from ledger.rules.gate.asking import GatePolicy
from ledger.sharing import search
from ledger.sharing.endpoint import AbsentRemoteError, Endpoint
from ledger.sharing.hinting import hints_are_optional
from ledger.sharing.hints import (
    MAIN,
    Hint,
    read_hints,
    selection_key,
    topic_of,
    united,
    write_hint,
)
from ledger.sharing.remotes import sources_at, target_at
from ledger.sharing.restore import restore_store
from ledger.sharing.sending import send
from ledger.sharing.taking import take_all, take_hinted, take_listed, take_recent
from ledger.sharing.transfer import Pushed
from ledger.storage.shallow import read_mark


def fetch_for_gate(
    reader: Reader,
    remote: str,
    policy: GatePolicy,
    *,
    commit: str | None,
    run_id: str | None,
    on_main: bool,
) -> None:
    """Fetch what judging this run takes. A remote that is not there yet has nothing."""
    store = reader.store
    named = {"run": run_id, "commit": None if on_main and run_id else commit}
    topics = [topic_of(kind, name) for kind, name in named.items() if name]
    with suppress(AbsentRemoteError), _opened(remote) as sources:
        for source in sources:
            if not reader.is_empty():
                restore_store(source, store)
            selection = _selection(reader, policy)
            hints, mark = read_hints(source, topics), read_mark(store.layout)
            main = hints.of_main.get(selection_key(selection))
            if not main or not main.is_usable or policy.method != "rerun":
                take_all(store, source)
                continue
            if mark and mark.since:
                take_recent(store, source, parse_time(mark.since))
            elif mark or _is_new(reader, run_id):
                take_hinted(store, source, united([*hints.of_runs.values(), main]))
            else:
                take_all(store, source)
            if on_main and search.is_due(main):
                with hints_are_optional():
                    search.search(reader, source, selection)


def fetch_batches(reader: Reader, remote: str, batches: Collection[str]) -> None:
    """Fetch what a `ShallowStoreError` asks for: these batches, or all if it names none."""
    with _opened(remote) as sources:
        for source in sources:
            if batches and read_mark(reader.store.layout):
                take_listed(reader.store, source, set(batches))
            else:
                take_all(reader.store, source)


def push_after_gate(reader: Reader, remote: str, policy: GatePolicy) -> Pushed:
    """Push, and see to it that the next job finds a hint for this policy."""
    selection, target = _selection(reader, policy), target_at(remote)
    pushed = send(reader, target, selection)
    session = reader.session(quiet=True)
    if not session.snapshot.shallow and baselines.newest(session, selection):
        with hints_are_optional():
            hint = read_hints(target).of_main.get(selection_key(selection))
            if not hint:  # from now on, others add what they push
                write_hint(target, MAIN, Hint(selection=selection))
            if not hint or not hint.search:
                search.search(reader, target, selection)
    return pushed


def _selection(reader: Reader, policy: GatePolicy) -> Record:
    """As the gate stores it: with ids in the place of names."""
    return baselines.selection_of(with_ids(reader, policy))


def _is_new(reader: Reader, run_id: str | None) -> bool:
    """Whether the store holds no history, and so may become shallow."""
    return reader.is_empty() or not holds_other_runs(reader.session(), run_id)


@contextmanager
def _opened(remote: str) -> Iterator[list[Endpoint]]:
    with tempfile.TemporaryDirectory(prefix="ledger-") as scratch:
        yield sources_at(remote, Path(scratch), trusted=True)
