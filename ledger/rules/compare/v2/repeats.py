"""Single trials, for the cases on which the arms have unequal numbers of them."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ledger.query.for_rules import Metric, Session, literal_rows, statement, tallying
from ledger.rules.compare.v1.cells import Cell, inputs_sql
from ledger.rules.compare.v1.pairing import PairedCase
from ledger.rules.compare.v1.units import cluster_key, share


class Repeat(NamedTuple):
    run: str
    tallies: Sequence[float]
    """Three for each metric, as in a cell."""


class Match(NamedTuple):
    """Both arms' trials of one case in one setting. Equal numbers may come summed, as one."""

    baseline: Sequence[Repeat]
    challenger: Sequence[Repeat]
    weight: float = 1.0
    """Its part in its unit."""


Repeats = dict[tuple[str, int, str], list[Repeat]]
"""By case, arm and cell."""


def read_repeats(
    session: Session,
    trials: str,
    cases: Collection[str],
    metrics: Sequence[Metric],
    ungradable: str,
    *,
    cell: str = "''",
    pool: str | None = None,
) -> Repeats:
    """The trials that give a value. `cell` is SQL that tells an arm's cells of a case apart."""
    repeats: Repeats = {}
    if not cases:
        return repeats
    columns, rows = tallying(session, trials, metrics, ungradable, pool)
    parts = {"rows": rows, "tallies": columns, "cell": cell, "cases": literal_rows(cases)}
    query = statement("repeats", Path(__file__).parent, **parts)
    for case_id, arm, name, run, tallies in session.tuples(query):
        if any(tallies[2::3]):
            repeats.setdefault((case_id, arm, name), []).append(Repeat(run, tallies))
    return repeats


def read_matches(
    session: Session,
    trials: str,
    by: str,
    cases: Sequence[PairedCase],
    metric: Metric,
    ungradable: str,
    place: int = 0,
) -> list[list[Match]]:
    """For each unit; none where all repeats are equal. The cells were read from `trials`."""
    unequal = [
        case.case_id
        for case in cases
        if any(one.tally(place)[2] != other.tally(place)[2] for one, other in case.pairs)
    ]
    cell = "concat(series_id, {}, {})".format(*inputs_sql(by, arm_field=by))
    repeats = read_repeats(session, trials, unequal, [metric], ungradable, cell=cell)
    return _matches(cases, metric, place, repeats) if repeats else []


def _matches(
    cases: Sequence[PairedCase], metric: Metric, place: int, repeats: Repeats
) -> list[list[Match]]:
    def trials_of(cell: Cell) -> list[Repeat]:
        name = f"{cell.series_id or ''}{cell.varied}{cell.fixed}"
        return repeats.get((cell.case_id, cell.arm, name)) or [Repeat("", cell.tally(place))]

    clusters: dict[tuple[str, str], list[PairedCase]] = {}
    for case in cases:
        if all(share(cell.tally(place), metric) for pair in case.pairs for cell in pair):
            clusters.setdefault(cluster_key(case), []).append(case)
    return [
        [
            Match(
                trials_of(baseline),
                trials_of(challenger),
                1.0 if metric.is_pooled else 1 / (len(cluster) * len(case.pairs)),
            )
            for case in cluster
            for baseline, challenger in case.pairs
        ]
        for cluster in clusters.values()
    ]
