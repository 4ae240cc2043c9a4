"""One pass rate for each value of a field, best first."""

from collections import defaultdict
from collections.abc import Sequence
from math import fsum
from statistics import fmean
from typing import NamedTuple

from ledger.errors import InputError, counted, shown
from ledger.query.arms import FRESH, grouping_field
from ledger.query.columns import listed
from ledger.query.engine import statement
from ledger.query.lookup import records_by_id
from ledger.query.metrics import Metric, Tally, require, tallying
from ledger.query.names import NAMED_KINDS
from ledger.query.order import OLDEST_FIRST, with_believed_arrivals
from ledger.query.selection import Selection
from ledger.query.session import Row, Session
from ledger.records.trial import SUBJECT
from ledger.stats.mean_rate import mean_rate_interval

_ALWAYS = ("pass_rate", "cost_usd", "duration_s")


class _Case(NamedTuple):
    """The trials of one case that have one value of the field."""

    case_id: str
    cluster: str | None
    subjects: int
    ungradable: int
    tallies: dict[str, Tally]
    """By metric."""

    @property
    def is_graded(self) -> bool:
        _, _, graded = self.tallies["pass_rate"]
        return graded > 0

    @property
    def rate(self) -> float:
        passed, _, graded = self.tallies["pass_rate"]
        return passed / graded


def leaderboard(
    session: Session,
    selection: Selection,
    by: str,
    *,
    cluster: str | None = None,
    ungradable: str = "exclude",
    metric: str | None = None,
    all_series: bool = False,
) -> list[Row]:
    """`docs/leaderboard.md` has the keys. Trials that lack the field are in no row."""
    newest = statement(
        "leaderboard",
        value=grouping_field(by),
        trials=with_believed_arrivals(session, selection.sql(session)),
        oldest_first=OLDEST_FIRST,
        fresh=FRESH,
        subject=listed(SUBJECT),
        all_series=bool(all_series),
    )
    trials, asked = f"({newest})", [Metric.parse(metric)] if metric else []
    require(session, trials, asked)
    found = _cases(session, trials, [*map(Metric.parse, _ALWAYS), *asked], cluster, ungradable)
    graded = {value: [case for case in cases if case.is_graded] for value, cases in found.items()}
    case_sets = [{case.case_id for case in cases} for cases in graded.values() if cases]
    of_any = set[str]().union(*case_sets)
    of_all = of_any.intersection(*case_sets)
    rows = []
    for value, cases in found.items():
        shared = [case.rate for case in graded[value] if case.case_id in of_all]
        row = {by: value, **_rate(graded[value]), **_totals(cases)}
        row["missing"] = len(of_any) - len(graded[value])
        row["shared_cases"] = len(of_all)
        row["shared_pass_rate"] = fmean(shared) if shared else None
        if asked:
            row["metric"] = _value(asked[0], cases)
        rows.append(row)
    if by in NAMED_KINDS:
        records = records_by_id(session, found)
        rows = [row | {"name": records.get(row[by], {}).get("name")} for row in rows]
    return sorted(rows, key=lambda row: (row["pass_rate"] is None, -(row["pass_rate"] or 0)))


def has_several(session: Session, selection: Selection, by: str) -> bool:
    value = grouping_field(by)
    query = f"SELECT min({value}) <> max({value}) FROM {selection.sql(session)}"
    return bool(session.column(query)[0])


def caveats(rows: Sequence[Row], by: str) -> list[str]:
    """What a reader must know before taking the rows for a ranking."""
    said = []
    rated = [row for row in rows if row["cases"]]
    if any(row["missing"] for row in rated):
        in_all, shared = rated[0]["cases"] + rated[0]["missing"], rated[0]["shared_cases"]
        if sum(row["cases"] for row in rated) == in_all:
            said.append("Their case sets differ: no case is in two rows.")
        else:
            said.append(
                f"Their case sets differ: of {counted(in_all, 'case')}, {shared:,} were graded for"
                f" every {by}. Each rate is over its own cases, so the rates are not like for like."
            )
    if pooled := [shown(row[by]) for row in rows if row["subjects"] > 1]:
        said.append(
            f"Several subjects, such as prompts or settings, are pooled in {', '.join(pooled[:3])}"
            f"{', …' if pooled[3:] else ''}; --where picks one."
        )
    return said


def _cases(
    session: Session, trials: str, metrics: list[Metric], cluster: str | None, ungradable: str
) -> dict[str, list[_Case]]:
    """By value, in order."""
    tallies, rows = tallying(session, trials, metrics, ungradable)
    group = grouping_field(cluster) if cluster else "NULL::VARCHAR"
    cells = session.tuples(
        f"SELECT ranked, case_id, min({group}), max({group}), count(DISTINCT series_id),"
        f" count(*) FILTER (outcome = 'ungradable'), [{tallies}]::DOUBLE[]"
        f" FROM {rows} GROUP BY ranked, case_id ORDER BY ranked, case_id"
    )
    if cluster and cells and not any(cell[2] for cell in cells):
        raise InputError(f"cluster: no chosen trial has {shown(cluster)}")
    found = defaultdict(list)
    for value, case_id, one, other, subjects, ungraded, numbers in cells:
        if one != other:
            raise InputError(
                f"cluster: a case belongs to one cluster, but {shown(case_id)} has {cluster}"
                f" {shown(one)} and {shown(other)}"
            )
        triples = zip(numbers[::3], numbers[1::3], map(int, numbers[2::3]), strict=True)
        by_metric = {each.name: tally for each, tally in zip(metrics, triples, strict=True)}
        found[value].append(_Case(case_id, one, subjects, ungraded, by_metric))
    return found


def _rate(cases: list[_Case]) -> Row:
    clusters = defaultdict(list)
    for case in cases:
        clusters[case.cluster, None if case.cluster else case.case_id].append(case.rate)
    rate, low, high = mean_rate_interval(list(clusters.values())) if cases else (None, None, None)
    counts = {"cases": len(cases), "clusters": len(clusters)}
    return {**counts, "pass_rate": rate, "low": low, "high": high}


def _totals(cases: list[_Case]) -> Row:
    passed, _, graded = _summed("pass_rate", cases)
    return {
        "passed": int(passed),
        "failed": graded - int(passed),
        "ungradable": sum(case.ungradable for case in cases),
        "cost_usd": _value(Metric("cost_usd"), cases),
        "duration_s": _value(Metric("duration_s"), cases),
        "subjects": max(case.subjects for case in cases),
    }


def _value(metric: Metric, cases: list[_Case]) -> float | None:
    if metric.is_pooled:
        return metric.value(_summed(metric.name, cases))
    values = [metric.value(case.tallies[metric.name]) for case in cases]
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _summed(metric: str, cases: list[_Case]) -> Tally:
    totals, weights, trials = zip(*(case.tallies[metric] for case in cases), strict=True)
    return fsum(totals), fsum(weights), sum(trials)
