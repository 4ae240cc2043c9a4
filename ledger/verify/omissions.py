"""Find what a decision or a baseline should have read, and did not.

One that was made in a shallow store names the edge of that store in `absent`, and a replay stops at
the same edge. Only a store that has what lies beyond it can show that nothing there mattered.
"""

import attrs

from ledger.query.baselines import baseline_records, batches_of, places_of_kinds
from ledger.query.gaps import explained_absences
from ledger.query.retractions import already_retracted
from ledger.query.selection import Selection
from ledger.query.session import Session
from ledger.records.canonical import Record

_ALWAYS_READ = {
    "quarantine": "a quarantine entry",
    "rename": "a rename",
    "retraction": "a retraction",
}


def omission(
    then: Session, record: Record, main: Selection, run: Selection | None = None
) -> str | None:
    """What a record that replays in `then`, the store that its writer read, has left out."""
    named, whole = set(record["evidence"].get("records", ())), then.as_of(then.heads)
    if retracted := already_retracted(whole, named):
        return f"it rests on {min(retracted)}, which had been retracted"
    if whole is then or not (skipped := _skipped(whole, then, named)):
        return None
    held = {each.batch: _ALWAYS_READ[each.kind] for each in places_of_kinds(whole, *_ALWAYS_READ)}
    of_main = batches_of(whole, attrs.evolve(main, batches=sorted(skipped)))
    held |= dict.fromkeys(of_main, "trials of main")
    if run:
        # A job that is started again need not fetch its earlier attempts.
        newest = batches_of(whole, run, newest_attempt=True)
        held |= dict.fromkeys(newest, "trials of the run that it judges")
    if left_out := skipped & held.keys():
        batch = min(left_out)
        return (
            f"it leaves out the batch {batch}, which lies below its heads and holds {held[batch]}"
        )
    return None


def _skipped(whole: Session, then: Session, named: set[str]) -> set[str]:
    """The batches below the heads that were not read, and for which no named baseline answers.

    A baseline answers for all that lies below its own heads, since it is checked in the same way.
    """
    held, baselines = whole.snapshot.history.batches, baseline_records(whole)
    tips = {head for each in baselines.keys() & named for head in baselines[each].get("heads", ())}
    if not tips <= held.keys():
        return set()
    below_baselines = whole.as_of(tips)
    unread = whole.pinned_by(whole.heads, without=explained_absences(whole))
    unread = unread - below_baselines.batches - then.batches
    if not (gaps := set(below_baselines.absent)):
        return unread
    # Where this store has a gap below a baseline, any older batch may lie below that gap.
    edge = (each for each in below_baselines.batches if not gaps.isdisjoint(held[each].parents))
    newest_gap = max(held[each].received_at for each in edge)
    return {each for each in unread if held[each].received_at > newest_gap}
