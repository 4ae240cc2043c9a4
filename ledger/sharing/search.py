"""Search a remote for what a gate needs and no hint names, such as an old release's push."""

import re
from datetime import timedelta

import attrs
import orjson

from ledger.query.reader import Reader
from ledger.query.selection import glob_matcher
from ledger.records.batch import whole_appends
from ledger.records.canonical import Record
from ledger.rules.gate import baselines
from ledger.sharing.bucket import Bucket
from ledger.sharing.endpoint import Endpoint, Folder, Inventory
from ledger.sharing.hinting import Hinter, run_batches
from ledger.sharing.hints import (
    Hint,
    Searched,
    read_hints,
    read_searched,
    selection_key,
    sweep,
    write_searched,
)
from ledger.sharing.taking import may_last, sift, take_all, take_offered
from ledger.sharing.transfer import check_undamaged, restarting
from ledger.storage.segment import Segment
from ledger.storage.shallow import read_mark

# A search costs a little for every batch there is, so the runs between two grow with them.
_LEAST_RUNS_BETWEEN, _BATCHES_FOR_A_RUN, _LONGEST_BETWEEN = 5, 1000, timedelta(days=1)
_BRANCHES = re.compile(rb'"branch":("(?:[^"\\]|\\.)*")').findall


def is_due(hint: Hint) -> bool:
    last = hint.search
    return not last or len(hint.runs) >= last.interval or last.is_older_than(_LONGEST_BETWEEN)


def search(reader: Reader, remote: Endpoint, selection: Record) -> None:
    """Take in what is found, and add it to the selection's hint, which must exist already."""
    restarting(remote, lambda: _search(reader, remote, selection))


def _search(reader: Reader, remote: Endpoint, selection: Record) -> None:
    # In this order, what the index lacks is pushed later, and so is added to the hint.
    if not (hint := read_hints(remote).of_main.get(selection_key(selection))):
        return
    store = reader.store
    searched = read_searched(remote, hint.search) if read_mark(store.layout) else None
    if searched is None:
        take_all(store, remote)
        searched = Searched()
    finder = _Finder(reader, remote, selection, searched)
    offered = finder.find()
    if finder.lacking and read_mark(store.layout):
        take_offered(store, remote, offered, finder.lacking)
    elif finder.lacking:
        take_all(store, remote)
    redacted = finder.redacted.union(hint.redacted)
    # A job that had no word of a redaction may have sent the blob again.
    if erased := remote.blobs_among(redacted):
        remote.delivery().commit([], erased)

    session = reader.session(quiet=True)
    hinter = Hinter(session, remote, offered.places, selection)
    found = hinter.add_to_main(attrs.evolve(hint, redacted=sorted(redacted)), session.batches)
    interval = max(_LEAST_RUNS_BETWEEN, len(searched.batches) // _BATCHES_FOR_A_RUN)
    last = write_searched(remote, searched, interval)
    hinter.replace_main(hint, attrs.evolve(found, search=last, runs=[]))
    if not hint.search:  # pushes before the first hint left none for their runs
        runs = run_batches(session, session.batches, [selection])
        hinter.update_runs(read_hints(remote, runs), runs)
    hinter.finish()
    sweep(remote, hint.search)


class _Finder:
    """Looks into each batch that is not `searched` yet, and adds it to those."""

    def __init__(
        self, reader: Reader, remote: Endpoint, selection: Record, searched: Searched
    ) -> None:
        session = reader.session(quiet=True)
        self._store, self._remote, self._searched = reader.store, remote, searched
        self._held = session.batches
        self._known = session.batches | baselines.listed(session, selection)
        self._is_main = glob_matcher(selection["branches"])
        self._segments: list[Segment] = []
        self.lacking: set[str] = set()
        """The batches that a gate may need, and the store does not hold."""
        self.redacted: set[str] = set()

    def find(self) -> Inventory:
        """Gives the segments that it met with batches that are lacking, or held."""
        if not (isinstance(self._remote, Bucket) and self._look_file_by_file(self._remote)):
            inventory = self._remote.inventory()
            check_undamaged(self._remote, inventory, Folder(self._store).inventory())
            self._look_at(inventory)
        return Inventory(self._segments, {})

    def _look_file_by_file(self, bucket: Bucket) -> bool:
        """False if it takes the whole index to make sense of one of its new files."""
        for segments in bucket.index.read_others(self._searched.index_files):
            part = Inventory(segments, {})
            if self._searched.new_among(part.history.unfinished):
                return False  # another file has the end of an append
            try:
                self._look_at(part)
            except FileNotFoundError:
                return False  # a segment was packed into another, or is lost
        return True

    def _look_at(self, part: Inventory) -> None:
        batches = part.history.batches
        new = self._searched.new_among(batches)
        if bearing := sift(self._remote, part, new - self._known, self._may_bear):
            self.lacking |= whole_appends(batches, bearing) - self._held
        kept = self.lacking | self._held
        self._segments += [each for each in part.segments if not kept.isdisjoint(each.batch_ids)]
        self.redacted |= part.redacted
        self._searched.add(new)

    def _may_bear(self, lines: bytes) -> bool:
        """Errs towards yes, and is far quicker than parsing a batch's lines."""
        named = {orjson.loads(each) for each in set(_BRANCHES(lines))}
        return bool(may_last(lines)) or any(map(self._is_main, {"", *named}))
