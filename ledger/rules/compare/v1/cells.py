"""Trials, summed in SQL to one cell for each arm, case and series."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ledger.errors import InputError, shown
from ledger.query.for_rules import (
    Metric,
    Session,
    Tally,
    grouping_field,
    listed,
    literal,
    statement,
    tallying,
)
from ledger.records.trial import SUBJECT

_HARNESS = ("harness", "harness_version")
_INPUTS = ("fixture", *_HARNESS)
# What else is bound to change when the arms differ in this field.
_CHANGES_WITH = {
    **dict.fromkeys((*_HARNESS, "commit_sha", "branch"), _HARNESS),
    **dict.fromkeys(("series_identity", "series_fingerprint"), ("arm_field", *_INPUTS)),
    "fixture": ("fixture",),
}


class Cell(NamedTuple):
    case_id: str
    arm: int
    series_id: str
    identity: str | None
    varied: str
    """The inputs that are part of what is compared, although an identity covers them."""
    fixed: str
    """The other inputs."""
    setting: str
    """The rest of the subject, as a JSON object."""
    cluster: str | None
    trials: int
    graded: int
    tallies: list[float]

    def tally(self, place: int = 0) -> Tally:
        """For the metric at this place among those that were read."""
        total, weight, trials = self.tallies[3 * place : 3 * place + 3]
        return total, weight, int(trials)

    def is_same_case(self, other: "Cell") -> bool:
        """The identities are equal, or what is being compared explains why they are not."""
        return self.identity == other.identity or (
            self.varied != other.varied and self.fixed == other.fixed
        )


def read_cells(
    session: Session,
    trials: str,
    by: str,
    metrics: Sequence[Metric],
    ungradable: str,
    cluster: str | None = None,
    pool: str | None = None,
) -> list[Cell]:
    """Cells in order of case, then of age.

    `trials` is a subquery with a column `arm`, and `pool` is as for `tallying`.
    """
    if cluster:
        _require_clusters(session, trials, cluster)
    columns, rows = tallying(session, trials, metrics, ungradable, pool)
    varied, fixed = inputs_sql(by)
    query = statement(
        "cells",
        Path(__file__).parent,
        rows=rows,
        tallies=columns,
        series_fields=listed(("series_identity", *SUBJECT), "any_value({0}) AS {0}"),
        also_by=by if "arm_field" in _CHANGES_WITH.get(by, ()) else "NULL::VARCHAR",
        cluster=grouping_field(cluster) if cluster else "NULL::VARCHAR",
        varied=varied,
        fixed=fixed,
        setting=", ".join(f"{name} := {_without(name, by)}" for name in SUBJECT if name != by),
    )
    return list(map(Cell._make, session.tuples(query)))


def inputs_sql(by: str, arm_field: str = "arm_field") -> tuple[str, str]:
    """SQL for a cell's `varied` and `fixed`. `arm_field` is the column that holds `by`."""
    changing = (arm_field if name == "arm_field" else name for name in _CHANGES_WITH.get(by, ()))
    varied = ["prompt", *changing]
    return _joined(varied), _joined([name for name in _INPUTS if name not in varied])


def _require_clusters(session: Session, trials: str, field: str) -> None:
    column = grouping_field(field)
    found = session.tuples(
        f"SELECT case_id, min({column}) AS one, max({column}) AS other FROM {trials}"
        " GROUP BY case_id ORDER BY one IS NULL, one = other, case_id LIMIT 1"
    )
    if not found:
        return
    case_id, one, other = found[0]
    if one is None:
        raise InputError(f"cluster: no chosen trial has {shown(field)}")
    if one != other:
        raise InputError(
            f"cluster: a case belongs to one cluster, but {shown(case_id)} has {field}"
            f" {shown(one)} and {shown(other)}"
        )


def _joined(columns: Sequence[str]) -> str:
    return f"to_json([{', '.join(columns)}]::VARCHAR[])::VARCHAR"


def _without(name: str, by: str) -> str:
    stem, _, key = by.partition(".")
    if name != stem:
        return name
    return f"map_from_entries([e FOR e IN map_entries({name}) IF e.key <> {literal(key)}])"
