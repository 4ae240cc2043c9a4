"""The order in which the gate takes runs, for commands that must agree with it."""

from collections.abc import Iterable

from ledger.query.session import Session
from ledger.query.triage import Piece, RunKey
from ledger.records.batch import latest_times
from ledger.rules.gate.v2.order import Timing, in_order, timing


def run_times(session: Session, pieces: Iterable[Piece]) -> dict[RunKey, str]:
    """When each run is believed to have happened, oldest first."""
    latest = latest_times(session.snapshot.history.batches, session.batches)
    timings: dict[RunKey, Timing] = {}
    for piece in pieces:
        key = piece.run, piece.commit or ""
        when = timing(piece.run, piece.system, piece.stated, piece.line, latest[piece.batch])
        timings[key] = min(when, timings.get(key, when))
    return {key: timings[key].believed for key in in_order(timings)}
