"""Check a whole store from its bytes. No cache is trusted, and nothing is written."""

import os
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import attrs

from ledger import progress
from ledger.errors import InputError, ShallowStoreError, StoreError, counted, shown
from ledger.process.workers import map_in_order
from ledger.query import lookup
from ledger.query.gaps import conflicts
from ledger.query.reader import Reader
from ledger.query.session import Session
from ledger.records.canonical import Record
from ledger.records.retraction import withdrawn
from ledger.records.trial import repeated
from ledger.records.values import is_whole_id
from ledger.sources.files import read_file
from ledger.storage.blobs import blob_record
from ledger.storage.catalog import Snapshot, list_log, until_settled
from ledger.storage.files import file_chunks
from ledger.storage.segment import COMPRESSED, Segment, is_segment_name
from ledger.storage.store import Store
from ledger.verify.committed import CommittedStore, is_before_first_commit
from ledger.verify.problems import IntegrityProblem, Lack, Verification
from ledger.verify.replay import replay
from ledger.verify.segments import BatchContents, CheckedSegment, LocatedRecord, check_segment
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
    cited: Collection[str] | None = None,
    reader: Reader | None = None,
) -> Verification:
    """Without `signers`, those in the store's folder count: as of `since`, if that is given.

    With `cited`, only those decisions are replayed, and whatever is new since `since`. A
    caller's own `reader` spares indexing the store again, and must trust no cache.
    """
    pinned = [lookup.id_prefix(head) for head in heads]
    if since == "HEAD" and is_before_first_commit(store):
        since = None
    base = None if since is None else CommittedStore(store, since)
    if signers is None:
        signers = base.read(SIGNERS_FILE) if base else _own_signers(store)
    if all_signed and signers is None:
        raise InputError("no allowed signers to check against; give --allowed-signers FILE")
    log = _Log(store)
    snapshot = log.snapshot()
    problems = log.problems
    audit = _Audit(store, snapshot, log.contents(snapshot))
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
    claims = audit.unretracted("baseline", "decision") if is_readable else []
    if base and cited is not None:
        old, wanted = base.batches(snapshot), {*cited, *audit.ever_retracted()}
        claims = [each for each in claims if each.batch.id not in old or each.id in wanted]
    if is_readable and (claims or audit.has_repeated_keys()):
        with closing(Reader(store, distrusting=log.snapshot)) as own:
            session = (reader or own).session()
            problems += [*_conflicts(session), *_false_claims(session, claims)]
    lacks = [each for each in problems if snapshot.shallow and isinstance(each, Lack)]
    problems = [each for each in problems if not (snapshot.shallow and isinstance(each, Lack))]
    unreplayed = {each.record for each in lacks}
    replayed = Counter(each.record["kind"] for each in claims if each.id not in unreplayed)
    return Verification(
        ok=not problems,
        heads=snapshot.history.heads,
        problems=problems,
        batches=len(audit.contents),
        records=sum(each.count for each in audit.contents.values()),
        blobs=audit.blob_count,
        decisions=replayed["decision"],
        baselines=replayed["baseline"],
        since=base.commit if base else None,
        signatures=signatures,
        unsigned_batches=unsigned,
        unproven=_unproven(lacks),
    )


def _unproven(lacks: list[Lack]) -> list[str]:
    counts = Counter(each.kind for each in lacks)
    unproven = [
        f"that {counted(count, noun)} would replay"
        for noun in ("baseline", "decision")
        if (count := counts[f"unreplayable_{noun}"])
    ]
    if lacks:
        unproven.append("that the history which it lacks is sound, and that none was left out")
    return unproven


def sound_heads(store: Store) -> list[str]:
    """The heads of a store that verifies, or lacks only a signature."""
    found = verify(store)
    if problems := [problem for problem in found.problems if problem.kind != "unsigned"]:
        raise StoreError(
            f"the store does not verify: {problems[0].message}; `ledger verify` says more"
        )
    if found.unproven:
        raise ShallowStoreError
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


def _conflicts(session: Session) -> Iterator[IntegrityProblem]:
    for case_id, sides in conflicts(session):
        message = (
            f"{' and '.join(sides)} give different results for one trial of "
            f"{shown(case_id, 200)}; neither counts until all but one are retracted"
        )
        yield IntegrityProblem("conflict", message, record=sides[0])


def _false_claims(session: Session, claims: list[LocatedRecord]) -> Iterator[IntegrityProblem]:
    def check(claim: LocatedRecord) -> IntegrityProblem | None:
        fault = replay(session, claim.record, claim.batch)
        return fault and attrs.evolve(fault, file=claim.file, record=claim.id)

    # Most of a replay is DuckDB planning queries, on one core and without Python's lock. One that
    # reads baselines shares its queries and is mostly Python, which threads would only slow.
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_REPLAYS_AT_ONCE))
    try:
        aside = {each.id: pool.submit(check, each) for each in claims if not _reads_baselines(each)}
        for done, claim in enumerate(claims, 1):
            if fault := aside[claim.id].result() if claim.id in aside else check(claim):
                yield fault
            progress.report("Replaying decisions", done, len(claims))
    finally:
        pool.shutdown(cancel_futures=True)


def _reads_baselines(claim: LocatedRecord) -> bool:
    question = claim.record.get("question")
    return claim.record["kind"] == "baseline" or (
        isinstance(question, dict) and "baselines" in question
    )


class _Audit:
    """The checks that span segments."""

    def __init__(
        self, store: Store, snapshot: Snapshot, contents: dict[str, BatchContents]
    ) -> None:
        self._store, self._history, self.contents = store, snapshot.history, contents
        self._records = {k: v for each in contents.values() for k, v in each.others.items()}
        self._retractions = self._of_kind("retraction")
        self._is_shallow = snapshot.shallow is not None
        self.blob_count = 0
        self.present_blobs = {path.name for path in store.layout.objects.glob("??/*")}
        self.redacted_blobs = {
            blob for each in self._retractions.values() for blob in each.get("blobs", ())
        }

    def has_repeated_keys(self) -> bool:
        hashes = array("Q")
        for each in self.contents.values():
            hashes += each.key_hashes
        return bool(repeated(hashes))

    def unretracted(self, *kinds: str) -> list[LocatedRecord]:
        """Oldest first. Retracting a decision or a signature takes back its claim."""
        retracted = self._named_in("records")
        found: dict[str, LocatedRecord] = {}
        for batch in sorted(self._history.batches.values(), key=lambda b: (b.received_at, b.id)):
            held = self.contents[batch.id]
            for record_id, record in held.others.items():
                if record["kind"] in kinds and record_id not in retracted:
                    landed = LocatedRecord(record_id, record, batch, held.file, held.count == 1)
                    found.setdefault(record_id, landed)
        return list(found.values())

    def ever_retracted(self) -> set[str]:
        """Taking back a retraction revives a claim that nobody may have checked."""
        return {each for record in self._retractions.values() for each in record.get("records", ())}

    def missing_heads(self, heads: list[str]) -> Iterator[IntegrityProblem]:
        cause = "history was dropped or rewritten"
        if self._is_shallow:
            cause = "the store is shallow, so run `ledger pull` and ask again"
        for head in heads:
            if not any(batch_id.startswith(head) for batch_id in self.contents):
                message = f"the pinned head is not in the store: {cause}"
                yield IntegrityProblem("missing_head", message, record=head)

    def absences(self) -> Iterator[IntegrityProblem]:
        explained = self._named_in("absent")
        remedy = "fetch it, or say why it is absent with `ledger retract --absent ID --reason`"
        for batch_id, held in self.contents.items():
            for parent in self._history.batches[batch_id].parents:
                if parent in self._history.absent and parent not in explained:
                    why = f"the batch is missing, though batch {batch_id} here follows it; {remedy}"
                    yield Lack("missing_batch", why, held.file, record=parent)
                    explained.add(parent)
            for cited, citing in held.cited_records.items():
                if cited not in self._records and cited not in explained:
                    why = f"the record is missing, though trial {citing} here cites it; {remedy}"
                    yield Lack("missing_record", why, held.file, record=cited)
                    explained.add(cited)

    def blobs(self) -> Iterator[IntegrityProblem]:
        cited = {k: v for each in self.contents.values() for k, v in each.cited_blobs.items()}
        stated = {str(each.get("blob")): each for each in self._of_kind("blob").values()}
        due = cited.keys() - self._named_in("absent")
        every = sorted(due.union(filter(is_whole_id, self.present_blobs)))
        for done, blob_id in enumerate(every):
            progress.report("Verifying blobs", done, len(every))
            if fault := self._blob_fault(blob_id, stated.get(blob_id)):
                file = f"objects/{blob_id[:2]}/{blob_id}"
                problem = Lack if fault[0] == "missing_blob" else IntegrityProblem
                yield problem(*fault, file, record=cited.get(blob_id))

    def _blob_fault(self, blob_id: str, stated: Record | None) -> tuple[str, str] | None:
        redacted = blob_id in self.redacted_blobs
        if not is_whole_id(blob_id):
            return "malformed_record", f"{shown(blob_id)} is not the id of a blob"
        try:
            found = blob_record(file_chunks(self._store.blobs.path(blob_id)))
        except OSError as error:
            return None if redacted else ("missing_blob", f"the blob is missing: {error.strerror}")
        self.blob_count += 1
        if redacted:
            return "redacted_blob", "a redacted blob is present; run `ledger retract --blob` again"
        if found["blob"] != blob_id:
            return "changed_blob", "the blob was changed after it was written"
        if stated and any(stated.get(name) != found[name] for name in ("sha256", "size")):
            return "changed_blob", "the blob's SHA-256 or size is not what its record says"
        return None

    def _named_in(self, field: str) -> set[str]:
        """The ids that the retractions in force list under `field`."""
        retracted_by: dict[str, list[str]] = {}
        for retraction_id, record in self._retractions.items():
            for target in self._retractions.keys() & record.get("records", ()):
                retracted_by.setdefault(target, []).append(retraction_id)
        undone = withdrawn(retracted_by)
        in_force = (record for each, record in self._retractions.items() if each not in undone)
        return {named for record in in_force for named in record.get(field, ())}

    def _of_kind(self, kind: str) -> dict[str, Record]:
        return {k: v for k, v in self._records.items() if v["kind"] == kind and v.get("v") == 1}
