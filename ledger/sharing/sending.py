"""Send a remote what it lacks, and leave the hints by which jobs find it."""

import attrs

from ledger.query.reader import Reader
from ledger.records.canonical import Record
from ledger.sharing.endpoint import Endpoint, Folder
from ledger.sharing.hinting import Hinter, hint_after_push, hints_are_optional, run_batches
from ledger.sharing.hints import Hints, read_hints
from ledger.sharing.taking import address_hash
from ledger.sharing.transfer import Part, Pushed, restarting, transfer, transfer_part
from ledger.storage.shallow import Shallow, read_mark, write_mark


def send(
    reader: Reader, target: Endpoint, own: Record | None = None, *, repack: bool = False
) -> Pushed:
    """`own` is the selection of the policy that a job has gated by."""
    source, mark = Folder(reader.store), read_mark(reader.store.layout)
    if mark and not mark.since and not repack and mark.remotes == [address_hash(target)]:
        hints = read_hints(target)
        # With no hint, the remote may have been emptied since, and only its index can tell.
        if any(each.is_usable for each in hints.of_main.values()):
            return restarting(source, lambda: _send_own(reader, target, mark, hints, own))
    pushed = transfer(source, target, repack=repack)
    update_hints(reader, target, own)
    return pushed


def update_hints(reader: Reader, target: Endpoint, own: Record | None = None) -> None:
    """For a store that has sent the remote all that it lacked."""
    with hints_are_optional():
        hints = read_hints(target)
        if own or hints.of_main:
            hint_after_push(reader.session(quiet=True), target, hints, own)


def _send_own(
    reader: Reader, target: Endpoint, mark: Shallow, hints: Hints, own: Record | None
) -> Pushed:
    """A job's store knows what it fetched, so it needs no inventory of the remote."""
    session, source = reader.session(quiet=True), Folder(reader.store)
    mains = list(hints.of_main.values())
    unsent = session.batches.difference(mark.hinted)
    redacted = {blob for each in mains for blob in each.redacted}
    sent = transfer_part(source, target, Part(source.inventory(), unsent, redacted=redacted))
    with hints_are_optional():
        runs = run_batches(session, unsent, [each.selection for each in mains])
        # Again, since a hint that began meanwhile does not have these batches.
        hints = read_hints(target, runs)
        hinter = Hinter(session, target, sent.places, own)
        for hint in hints.of_main.values():
            hinter.update_main(hint, unsent)
        hinter.update_runs(hints, runs)
        write_mark(reader.store.layout, attrs.evolve(mark, hinted=sorted(session.batches)))
        hinter.finish()
    return sent.counts
