"""Find what a decision or a baseline should have read, and did not.

One that was made in a shallow store names the edge of that store in `absent`, and a replay stops at
the same edge. Only a store that has what lies beyond it can show that nothing there mattered.
"""

from collections.abc import Collection

from ledger.query.baselines import baseline_records, batches_of, places_of_kinds
from ledger.query.lookup import of_kind
from ledger.query.retractions import already_retracted
from ledger.query.selection import Selection
from ledger.query.session import Session
from ledger.records.batch import ancestry
from ledger.records.canonical import Record

_ALWAYS_READ = {
    "quarantine": "a quarantine entry",
    "rename": "a rename",
    "retraction": "a retraction",
}


def omission(
    session: Session, record: Record, main: Selection, run: Selection | None = None
) -> str | None:
    """What a record that replays has left out, if anything."""
    named, absent = record["evidence"].get("records", ()), record.get("absent", ())
    if not absent and not (named and places_of_kinds(session, "retraction")):
        return None
    whole = session.as_of(record.get("heads", ()))
    if named and (retracted := already_retracted(whole, named)):
        return f"it rests on {min(retracted)}, which had been retracted"
    if not absent or not (skipped := _skipped(whole, absent, named)):
        return None
    held = {each.batch: _ALWAYS_READ[each.kind] for each in places_of_kinds(whole, *_ALWAYS_READ)}
    held |= dict.fromkeys(batches_of(whole, main, skipped), "trials of main")
    if run:
        # A job that is started again need not fetch its earlier attempts.
        newest = batches_of(whole, run, skipped, newest_attempt=True)
        held |= dict.fromkeys(newest, "trials of the run that it judges")
    if left_out := skipped & held.keys():
        batch = min(left_out)
        return (
            f"it leaves out the batch {batch}, which lies below its heads and holds {held[batch]}"
        )
    return None


def _skipped(whole: Session, absent: Collection[str], named: Collection[str]) -> set[str]:
    """The batches below the heads that were not read, and for which no named baseline answers.

    A baseline answers for all that lies below its own heads, since it is checked in the same way.
    """
    held, baselines = whole.snapshot.history.batches, baseline_records(whole)
    tips = {head for each in baselines.keys() & named for head in baselines[each].get("heads", ())}
    if not tips <= held.keys():
        return set()
    retractions = of_kind(whole, "retraction")
    explained = {batch for _, record in retractions for batch in record.get("absent", ())}
    covered, read = ancestry(held, tips), ancestry(held, whole.heads, without=set(absent))
    unread = ancestry(held, whole.heads, without=explained) - read - covered
    # Where this store has a gap below a baseline, any older batch may lie below that gap.
    gaps = whole.snapshot.history.absent
    edge = (held[each].received_at for each in covered if gaps.intersection(held[each].parents))
    newest_gap = max(edge, default="")
    return {each for each in unread if held[each].received_at > newest_gap}
