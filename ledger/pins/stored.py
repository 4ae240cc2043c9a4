"""Pins of what the store holds: a record, a blob, or the output of a recorded run."""

from collections.abc import Collection

from ledger.pins.pin import Digest, Outcome
from ledger.pins.places import hashes_of
from ledger.pins.review_runs import KIND, TrackedFiles, recorded_runs
from ledger.pins.search import PendingDigests
from ledger.query.lookup import blobs_near, records_near
from ledger.query.reader import Reader
from ledger.records.values import is_whole_id
from ledger.storage.files import file_chunks


def among_records(
    reader: Reader, now: TrackedFiles | None, digests: Collection[Digest]
) -> dict[Digest, tuple[str, Outcome]]:
    """Each digest that is a record's id, with that id. A batch is a record too."""
    session, wanted = reader.session(), PendingDigests(digests)
    rows = records_near(session, {digest.head for digest in digests})
    rows += [(batch, "batch", False) for batch in session.snapshot.history.batches]
    has_runs = any(kind == KIND for _, kind, _ in rows)
    runs = recorded_runs(session, now) if now and has_runs else []
    historical = {run.id: run.head for run in runs if not run.current}
    found = {}
    for record_id, kind, is_retracted in rows:
        target = f"{kind} {record_id[:12]}"
        outcome = Outcome("ok", target)
        if is_retracted:
            outcome = Outcome("stale", target, "it was retracted")
        elif head := historical.get(record_id):
            note = f"a run on {head[:12]}, whose files have since changed"
            outcome = Outcome("stale", target, note, head)
        found.update(dict.fromkeys(wanted.take({"blake3": record_id}), (record_id, outcome)))
    return found


def among_blobs(reader: Reader, digests: Collection[Digest]) -> dict[Digest, Outcome]:
    """The bytes are hashed again: a record's word for its blob's SHA-256 is not enough."""
    found, wanted = {}, PendingDigests(digests)
    for _, record in blobs_near(reader.session(), {digest.head for digest in digests}):
        stated = {"blake3": str(record.get("blob")), "sha256": str(record.get("sha256"))}
        taken = wanted.take(stated)
        if not taken or not is_whole_id(stated["blake3"]):
            continue
        path, target = reader.store.blobs.path(stated["blake3"]), f"blob {stated['blake3'][:12]}"
        is_sound = path.is_file() and hashes_of((0, file_chunks(path)), stated) == stated
        lost = Outcome("missing", target, "the stored blob was redacted, lost or changed")
        found.update(dict.fromkeys(taken, Outcome("ok", target) if is_sound else lost))
    return found


def among_outputs(
    reader: Reader, now: TrackedFiles, digests: Collection[Digest]
) -> dict[Digest, Outcome]:
    found, wanted = {}, PendingDigests(digests)
    newest_first = recorded_runs(reader.session(), now)[::-1]
    for run in sorted(newest_first, key=lambda run: not run.current):
        for name, output in run.outputs.items():
            target, said = f"review {run.id[:12]}", f"{name} of {run.tool} on {run.head[:12]}"
            outcome = (
                Outcome("ok", target, f"recorded as {said}, with exit status {run.exit_status}")
                if run.current
                else Outcome("stale", target, f"{said}, whose files have since changed", run.head)
            )
            taken = wanted.take({each: str(output.get(each)) for each in ("sha256", "blake3")})
            found.update(dict.fromkeys(taken, outcome))
    return found
