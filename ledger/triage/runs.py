"""The runs that are triaged, in the gate's order."""

from collections import defaultdict
from typing import NamedTuple

from ledger.query import triage as queries
from ledger.query.selection import Selection
from ledger.query.session import Session
from ledger.query.triage import RunKey
from ledger.records.times import parse_time, spell_time
from ledger.rules.gate.run_order import run_times


class Run(NamedTuple):
    key: RunKey
    at: str
    legs: list[str]
    lost_s: float

    @property
    def commit(self) -> str | None:
        return self.key[1] or None


def read_runs(session: Session, selection: Selection) -> list[Run]:
    """Oldest first. Elsewhere a run is known by its place in this list."""
    pieces, by_run = queries.pieces(session, selection), defaultdict(list)
    for piece in pieces:
        by_run[piece.run, piece.commit or ""].append(piece)
    return [
        Run(
            key,
            spell_time(parse_time(at)),
            legs=sorted({piece.leg for piece in by_run[key]}),
            lost_s=sum(sorted(piece.lost_s for piece in by_run[key])),
        )
        for key, at in run_times(session, pieces).items()
    ]


def minutes(seconds: float) -> float:
    return round(seconds / 60, 2)
