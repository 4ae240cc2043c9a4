"""Cases that became slower, leg by leg: machines of different legs do not compare."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ledger.query import triage as queries
from ledger.query.selection import Selection
from ledger.query.session import Row, Session
from ledger.stats.slowdown import LEAST_RUNS, slowdowns
from ledger.triage.owners import Owners
from ledger.triage.runs import Run

_RUNS_OF_A_LEG = 200


def slower_cases(
    session: Session, selection: Selection, runs: Sequence[Run], owners: Owners
) -> list[Row]:
    """Those that gained most seconds come first."""
    by_leg = defaultdict(list)
    for run in runs:
        for leg in run.legs:
            by_leg[leg].append(run)
    legs = {leg: own[-_RUNS_OF_A_LEG:] for leg, own in by_leg.items() if len(own) >= 2 * LEAST_RUNS}
    columns = [(run.key, leg) for leg, own in legs.items() for run in own]
    cells, found, start = queries.durations(session, selection, columns), [], 0
    for leg, own in legs.items():
        in_leg = (cells["place"] >= start) & (cells["place"] < start + len(own))
        tracks, rows = np.unique(cells["track"][in_leg], return_inverse=True)
        seconds = np.full((len(tracks), len(own)), np.nan)
        seconds[rows, cells["place"][in_leg] - start] = cells["seconds"][in_leg]
        found += [(int(tracks[each.row]), leg, each) for each in slowdowns(seconds)]
        start += len(own)
    names = queries.describe(session, selection, {track for track, _, _ in found})
    slower = []
    for track, leg, slowdown in found:
        row, first = dict(names[track]), legs[leg][slowdown.first_slow]
        file = row.pop("file")
        row |= {
            "owners": owners.of(row["case_id"], file),
            "leg": leg or None,
            "before_s": round(slowdown.before_s, 3),
            "after_s": round(slowdown.after_s, 3),
            "good_commit": legs[leg][slowdown.last_fast].commit,
            "first_commit": first.commit,
            "first_at": first.at,
        }
        slower.append(row)
    return sorted(slower, key=lambda row: (row["before_s"] - row["after_s"], repr(row)))
