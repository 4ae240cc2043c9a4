"""Measure both arms on some cases, by the registered rows, unit and metrics."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ledger.experiments.for_rules import ARMS, Case, Registration, arm_sql, reading
from ledger.query.for_rules import (
    F1_METRICS,
    FRESH,
    Metric,
    Session,
    as_recorded,
    has,
    literal,
    literal_rows,
    of_kind,
)
from ledger.rules.compare.v1.cells import Cell, read_cells
from ledger.rules.compare.v1.pairing import PairedCase
from ledger.rules.compare.v1.units import share, units_of
from ledger.stats import paired

_DIGITS = 10
_SPLITTING = ("series_id", "fixture", "harness", "harness_version")


class Reading(NamedTuple):
    """`delta` and its interval are challenger minus stock, whichever way is better."""

    group: str | None
    metric: str
    cases: int = 0
    units: int = 0
    stock: float | None = None
    challenger: float | None = None
    delta: float | None = None
    low: float | None = None
    high: float | None = None


class PairedTrials(NamedTuple):
    cases: list[PairedCase]
    trials: str
    """The subquery that they were read from."""
    ungradable: str


class MetricReader:
    """Reads one registration's metrics: those that decide, then those shown beside them."""

    def __init__(self, session: Session, registration: Registration) -> None:
        self._session, self._registration = session, registration
        protocol = registration.protocol
        own = as_recorded(f"registration = {literal(registration.id)}")
        counts = any(each.reads_counts for each in protocol.deciding_metrics) or has(
            session, own, Metric.parse(F1_METRICS[0])
        )
        beside = map(Metric.parse, F1_METRICS if counts else ["pass_rate"])
        self.metrics = list(dict.fromkeys([*protocol.deciding_metrics, *beside]))

    def sealed(self, trial_ids: Iterable[str], ungradable: str) -> list[Reading]:
        """Pooled, then for each group."""
        registration = self._registration
        pairs = self._pairs(f"id IN {literal_rows(trial_ids)}", registration.cases, ungradable)
        readings = self._readings(None, pairs)
        for group, cases in registration.groups().items():
            if members := {case.case_id for case in registration.counted(cases)}:
                own = [each for each in pairs.cases if each.case_id in members]
                readings += self._readings(group, pairs._replace(cases=own))
        return readings

    def selection(self) -> list[Reading]:
        """On the selection split, from the trials that the registration saw."""
        registration = self._registration
        if not registration.protocol.selection:
            return []
        seen = f"batch IN {literal_rows(registration.seen(self._session))}"
        pairs = self._pairs(seen, registration.tuning[-1].cases, registration.protocol.ungradable)
        return self._readings(None, pairs) if pairs.cases else []

    def calibrations(self) -> list[dict[str, Any]]:
        """Each constant rule's value of the primary metric."""
        registration, metric, rows = self._registration, self.metrics[0], []
        splits = {split.id: split for split in registration.splits}
        named = f"id IN {literal_rows(registration.calibrations)}"
        for stored in sorted(of_kind(self._session, "calibration", where=named, retracted=True)):
            with reading(stored) as record:
                split, baseline = splits[record["split"]], record["baseline"]
                chosen = f"id IN {literal_rows(record['trials'])}"
            trials = self._trials(chosen, "0", split.cases)
            cells = self._cells(trials, registration.protocol.ungradable)
            shares = [each for cell in cells if (each := share(cell.tally(), metric))]
            value = paired.ratio(shares) if shares else None
            rows.append({"split": split.name, "baseline": baseline, "value": value})
        return rows

    def interval(self, pairs: PairedTrials, place: int) -> tuple[float, float]:
        """Of the change in the metric at this place, over two units or more."""
        units = units_of(pairs.cases, self.metrics[place], place)
        return paired.bootstrap(units, self._registration.protocol.alpha)

    def _pairs(self, chosen: str, cases: Sequence[Case], ungradable: str) -> PairedTrials:
        arm = f"list_position({list(ARMS)}, {arm_sql(self._registration.protocol)}) - 1"
        trials = self._trials(chosen, arm, cases)
        cells = {(c.case_id, c.arm): c for c in self._cells(trials, ungradable)}
        pairs = [
            PairedCase(case.case_id, self._registration.cluster_of(case), [(stock, challenger)])
            for case in sorted(cases, key=lambda case: case.case_id)
            if (stock := cells.get((case.case_id, 0)))
            and (challenger := cells.get((case.case_id, 1)))
        ]
        return PairedTrials(pairs, trials, ungradable)

    def _trials(self, chosen: str, arm: str, cases: Sequence[Case]) -> str:
        """In one cell for each case and arm: the registration says what belongs together."""
        names = literal_rows(case.case_id for case in self._registration.counted(cases))
        blank = ", ".join(f"NULL::VARCHAR AS {name}" for name in _SPLITTING)
        fresh = as_recorded(f"{chosen} AND {FRESH} AND case_id IN {names}")
        with_arms = f"(SELECT *, {arm} AS arm FROM {fresh})"
        return f"(SELECT * REPLACE ({blank}) FROM {with_arms} WHERE arm NOTNULL)"

    def _cells(self, trials: str, ungradable: str) -> list[Cell]:
        return read_cells(self._session, trials, "model", self.metrics, ungradable)

    def _readings(self, group: str | None, pairs: PairedTrials) -> list[Reading]:
        readings = []
        for place, metric in enumerate(self.metrics):
            figures: list[float] = []
            if units := units_of(pairs.cases, metric, place):
                stock, challenger = paired.values(units)
                figures = [stock, challenger, challenger - stock]
            if len(units) > 1:
                figures += self.interval(pairs, place)
            # Rounded, so that a tie is a tie.
            rounded = (round(each, _DIGITS) + 0.0 for each in figures)
            cases = sum(bool(units_of([each], metric, place)) for each in pairs.cases)
            readings.append(Reading(group, metric.name, cases, len(units), *rounded))
        return readings
