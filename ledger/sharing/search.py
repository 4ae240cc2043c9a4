"""Search a whole remote for what a gate needs and no hint names, such as an old release's push."""

import re
from collections.abc import Callable, Iterable
from datetime import timedelta

import attrs
import orjson

from ledger.query.reader import Reader
from ledger.query.selection import glob_matcher
from ledger.records.batch import ancestry
from ledger.records.canonical import Record
from ledger.rules.gate import baselines
from ledger.sharing.endpoint import Endpoint, Folder, Inventory
from ledger.sharing.hinting import Hinter, relocated, run_batches
from ledger.sharing.hints import (
    Hint,
    read_hints,
    searched_heads,
    selection_key,
    sweep,
    write_search,
)
from ledger.sharing.taking import may_last, sift, take_all, take_offered
from ledger.sharing.transfer import Pushed, check_undamaged, restarting

# A search costs in line with the index, so the runs between two grow in line with it too.
_LEAST_RUNS_BETWEEN, _BATCHES_FOR_A_RUN, _LONGEST_BETWEEN = 5, 1000, timedelta(days=1)
_BRANCHES = re.compile(rb'"branch":("(?:[^"\\]|\\.)*")').findall


def is_due(hint: Hint) -> bool:
    last = hint.search
    return not last or len(hint.runs) >= last.interval or last.is_older_than(_LONGEST_BETWEEN)


def search(reader: Reader, remote: Endpoint, selection: Record) -> Pushed | None:
    """Take in what is found, and add it to the selection's hint, which must exist already."""
    return restarting(remote, lambda: _search(reader, remote, selection))


def _search(reader: Reader, remote: Endpoint, selection: Record) -> Pushed | None:
    # In this order, what the inventory lacks is pushed later, and so is added to the hint.
    if not (hint := read_hints(remote).of_main.get(selection_key(selection))):
        return None
    inventory = remote.inventory()
    taken = _take_unhinted(reader, remote, inventory, hint)
    # A job that had no word of a redaction may have sent the blob again.
    if erased := remote.blobs_among(inventory.redacted):
        remote.delivery().commit([], erased)

    session, history = reader.session(quiet=True), inventory.history
    interval = max(_LEAST_RUNS_BETWEEN, len(history.batches) // _BATCHES_FOR_A_RUN)
    hinter = Hinter(session, remote, inventory.places, selection)
    found = hinter.add_to_main(relocated(hint, inventory), session.batches)
    done = attrs.evolve(found, search=write_search(remote, history.heads, interval), runs=[])
    hinter.update_main(hint, set(), done)
    if not hint.search:  # pushes before the first hint left none for their runs
        runs = run_batches(session, session.batches, [selection])
        hinter.update_runs(read_hints(remote, runs), runs)
    hinter.finish()
    sweep(remote, hint.search)
    return taken


def _take_unhinted(reader: Reader, remote: Endpoint, inventory: Inventory, hint: Hint) -> Pushed:
    store = reader.store
    heads = searched_heads(remote, hint.search) if store.survey().shallow else None
    if heads is None:
        return take_all(store, remote)
    check_undamaged(remote, inventory, Folder(store).inventory())
    session, batches = reader.session(quiet=True), inventory.history.batches
    known = ancestry(batches, heads) | session.batches | baselines.listed(session, hint.selection)
    found = sift(remote, inventory, batches.keys() - known, _may_bear(hint.selection["branches"]))
    return take_offered(store, remote, inventory, found)


def _may_bear(branches: Iterable[str]) -> Callable[[bytes], bool]:
    """A test of a batch's lines that errs towards yes, and is far quicker than parsing them."""
    is_main = glob_matcher(branches)

    def test(lines: bytes) -> bool:
        named = {orjson.loads(each) for each in set(_BRANCHES(lines))}
        return bool(may_last(lines)) or any(map(is_main, {"", *named}))

    return test
