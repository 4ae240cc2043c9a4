"""Check a whole store from its bytes. No cache is trusted, and nothing is written."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from ledger import progress
from ledger.errors import InputError, StoreError, counted, shown
from ledger.process.workers import map_in_order
from ledger.query import lookup
from ledger.query.gaps import conflicts
from ledger.query.reader import Reader
from ledger.sources.files import read_file
from ledger.storage.catalog import Snapshot, list_log, until_settled
from ledger.storage.segment import COMPRESSED, Segment, is_segment_name
from ledger.storage.store import Store
from ledger.verify.audit import Audit, LocatedRecord
from ledger.verify.committed import CommittedStore
from ledger.verify.problems import IntegrityProblem, Verification
from ledger.verify.replay import replay
from ledger.verify.segments import BatchContents, CheckedSegment, check_segment
from ledger.verify.signatures import SIGNERS_FILE, check_signatures

_USUAL_COMPRESSION = 8
_MOST_REPLAYS_AT_ONCE = 4


def verify(
    store: Store,
    heads: Iterable[str] = (),
    *,
    since: str | None = None,
    signers: bytes | None = None,
    all_signed: bool = False,
) -> Verification:
    """Without `signers`, those in the store's folder count: as of `since`, if that is given."""
    pinned = [lookup.id_prefix(head) for head in heads]
    base = None if since is None else CommittedStore(store, since)
    if signers is None:
        signers = base.read(SIGNERS_FILE) if base else _own_signers(store)
    if all_signed and signers is None:
        raise InputError("no allowed signers to check against; give --allowed-signers FILE")
    log = _Log(store)
    snapshot = log.snapshot()
    problems = log.problems
    audit = Audit(store, snapshot, log.contents(snapshot))
    is_readable = not problems
    problems += [*audit.missing_heads(pinned), *audit.absences(), *audit.blobs()]
    if base:
        problems += base.losses(snapshot, audit.present_blobs, audit.redacted_blobs)
    signatures, unsigned = [], None
    if signers is not None:
        signed = check_signatures(audit.unretracted("signature")[::-1], snapshot.history, signers)
        signatures, unsigned = signed.signatures, len(audit.contents.keys() - signed.batches)
        problems += signed.problems
        if all_signed and signatures and unsigned:
            message = f"no signature covers {counted(unsigned, 'batch', 'batches')}"
            problems.append(IntegrityProblem("unsigned", message))
    decisions = audit.unretracted("decision")
    if is_readable and (decisions or audit.has_repeated_keys()):
        with closing(Reader(store, distrusting=log.snapshot)) as reader:
            problems += _conflicts(reader)
            problems += _false_decisions(reader, decisions)
    return Verification(
        ok=not problems,
        heads=snapshot.history.heads,
        problems=problems,
        batches=len(audit.contents),
        records=sum(each.count for each in audit.contents.values()),
        blobs=audit.blob_count,
        decisions=len(decisions) if is_readable else 0,
        since=base.commit if base else None,
        signatures=signatures,
        unsigned_batches=unsigned,
    )


def sound_heads(store: Store) -> list[str]:
    """The heads of a store that verifies, or lacks only a signature."""
    found = verify(store)
    if problems := [problem for problem in found.problems if problem.kind != "unsigned"]:
        raise StoreError(
            f"the store does not verify: {problems[0].message}; `ledger verify` says more"
        )
    return found.heads


def _own_signers(store: Store) -> bytes | None:
    path = store.layout.root / SIGNERS_FILE
    return read_file(path) if path.exists() else None


class _Log:
    """Checks each segment once, however often packers make it list again."""

    def __init__(self, store: Store) -> None:
        self._layout = store.layout
        self._checked: dict[str, CheckedSegment] = {}
        self._listed: list[CheckedSegment] = []
        self._strays: list[str] = []

    @property
    def problems(self) -> list[IntegrityProblem]:
        why = "not a segment's name"
        strays = [IntegrityProblem("stray_file", why, f"log/{name}") for name in self._strays]
        return [problem for each in self._listed for problem in each.problems] + strays

    def snapshot(self) -> Snapshot:
        return until_settled(self._look, lambda snapshot: snapshot.history.absent)

    def contents(self, snapshot: Snapshot) -> dict[str, BatchContents]:
        """Of each batch that counts, once."""
        found = {batch.id: held for each in self._listed for batch, held in each.batches}
        return {batch_id: found[batch_id] for batch_id in sorted(snapshot.history.batches)}

    def _look(self) -> Snapshot:
        listing = sorted(name for name in list_log(self._layout) if not name.startswith("."))
        names = list(filter(is_segment_name, listing))
        self._strays = sorted(set(listing).difference(names))
        paths = [self._layout.log / name for name in names if name not in self._checked]
        size = sum(
            path.lstat().st_size * (_USUAL_COMPRESSION if path.name.endswith(COMPRESSED) else 1)
            for path in paths
        )
        for done, checked in enumerate(map_in_order(check_segment, paths, size), 1):
            self._checked[checked.name] = checked
            progress.report("Verifying segments", done, len(paths))
        self._listed = [self._checked[name] for name in names]
        segments = [
            Segment(each.name, [batch for batch, _ in each.batches])
            for each in self._listed
            if each.batches
        ]
        return Snapshot(self._layout, segments, [])


def _conflicts(reader: Reader) -> Iterator[IntegrityProblem]:
    for case_id, sides in conflicts(reader.session()):
        message = (
            f"{' and '.join(sides)} give different results for one trial of "
            f"{shown(case_id, 200)}; neither counts until all but one are retracted"
        )
        yield IntegrityProblem("conflict", message, record=sides[0])


def _false_decisions(reader: Reader, decisions: list[LocatedRecord]) -> Iterator[IntegrityProblem]:
    if not decisions:
        return
    session = reader.session()
    # Most of a replay is DuckDB planning queries, on one core and without Python's lock.
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_REPLAYS_AT_ONCE))
    try:
        faults = pool.map(lambda each: replay(session, each.record, each.batch), decisions)
        for done, (landed, fault) in enumerate(zip(decisions, faults, strict=True), 1):
            progress.report("Replaying decisions", done, len(decisions))
            if fault:
                yield IntegrityProblem(fault.kind, fault.message, landed.file, record=landed.id)
    finally:
        pool.shutdown(cancel_futures=True)
