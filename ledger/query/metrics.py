"""The one definition of each metric. `docs/metrics.md` has them in words.

A metric reads a group of trials as a tally: a total, a weight and the number of trials counted.
Tallies are summed as integers, since parallel sums of floats depend on their order.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import attrs

from ledger.errors import InputError, shown, suggestion
from ledger.query.columns import field_sql
from ledger.query.engine import statement
from ledger.query.selection import Selection, failing_letters
from ledger.query.session import Session
from ledger.records.values import clean_name
from ledger.stats.rates import pass_all_k, pass_at_k

Tally = tuple[float, float, int]
"""Total, weight, and trials counted."""

F1_METRICS = ("micro_f1", "macro_f1", "weighted_f1")
_POOLED = {
    "micro_f1": ("2 * tp", "tp + fp + gold"),
    "precision": ("tp", "tp + fp"),
    "recall": ("tp", "gold"),
}
_FROM_COUNTS = (*F1_METRICS, "precision", "recall")
_NAMED = ("pass_rate", *_FROM_COUNTS)
_RESULT_MAPS = ("scores", "counts")
_COSTS = ("duration_s", "cost_usd")
_RESOURCES = (*_COSTS, "usage")
_REPEATED = re.compile(r"pass[@^]([1-9][0-9]{0,5})").fullmatch
_ROW_F1 = "if(tp = 0, 0, 2 * tp / (tp + fp + gold))"
_QUANTA = "1e12::DOUBLE"
# Times the quanta, this leaves a 128-bit sum room for a hundred million trials.
_LARGEST = 1e18


@attrs.frozen
class Metric:
    name: str
    lower_is_better: bool = False
    k: int | None = None

    @classmethod
    def parse(cls, name: str, direction: str | None = None) -> Self:
        """`direction` is `higher` or `lower`, whichever is better; by default the usual one."""
        if direction not in (None, "higher", "lower"):
            raise InputError(f"direction: expected 'higher' or 'lower', got {shown(direction)}")
        name = clean_name(name) or ""
        repeated, stem = _REPEATED(name), name.partition(".")[0]
        if stem in _RESULT_MAPS + _RESOURCES:
            field_sql(name)
        elif not repeated and name not in _NAMED:
            near = [*_NAMED, "duration_s", "cost_usd", f"scores.{name.rpartition('.')[2]}"]
            raise InputError(
                f"{shown(name)} is not a metric{suggestion(name, near)}; expected"
                f" {', '.join(_NAMED)}, pass@K or pass^K (as in pass@3), duration_s, cost_usd,"
                " scores.NAME, counts.NAME or usage.NAME"
            )
        lower = direction == "lower" if direction else stem in _RESOURCES
        return cls(name, lower, int(repeated[1]) if repeated else None)

    @property
    def is_field(self) -> bool:
        """The mean of a trial field. Every other metric lies between 0 and 1."""
        return self.k is None and self.name not in _NAMED

    @property
    def is_resource(self) -> bool:
        return self.name.partition(".")[0] in _RESOURCES

    @property
    def is_pooled(self) -> bool:
        """Over several cases it is a ratio of sums, and not a mean of their values."""
        return self.name in _POOLED

    @property
    def reads_counts(self) -> bool:
        return self.name in _FROM_COUNTS

    def value(self, tally: Tally) -> float | None:
        total, weight, trials = tally
        if self.k is not None:
            return (pass_at_k if "@" in self.name else pass_all_k)(int(total), trials, self.k)
        if not trials:
            return None
        return total / weight if weight else 0.0


class Tallying(NamedTuple):
    """SQL for `SELECT <groups>, {columns} FROM {rows} GROUP BY <groups>`."""

    columns: str
    """Three for each metric: its tally."""
    rows: str
    """The trials, with a column `graded` that says whether each counts."""


def per_series(
    session: Session, selection: Selection, metric: str, ungradable: str = "exclude"
) -> dict[str, float | None]:
    """The metric's value for each `series_id`; None where no trial of that series gives one."""
    parsed, trials = Metric.parse(metric), selection.sql()
    require(session, trials, [parsed])
    columns, rows = tallying(session, trials, [parsed], ungradable)
    found = session.tuples(f"SELECT series_id::VARCHAR, {columns} FROM {rows} GROUP BY series_id")
    return {row[0]: parsed.value(row[1:]) for row in found}


def tallying(
    session: Session,
    trials: str,
    metrics: Sequence[Metric],
    ungradable: str,
    pool: str | None = None,
) -> Tallying:
    """How to tally these metrics over any groups of `trials`, a subquery.

    The worst score and the most gold are those of `pool`, by default the same trials.
    """
    forfeits = "U" in failing_letters(ungradable)
    rows = statement(
        "metric_rows",
        trials=trials,
        graded="('passed', 'failed', 'ungradable')" if forfeits else "('passed', 'failed')",
        borrows_gold=forfeits and any(metric.reads_counts for metric in metrics),
    )
    columns = (_tally_sql(session, pool or trials, metric, forfeits) for metric in metrics)
    return Tallying(", ".join(columns), f"({rows})")


def require(session: Session, trials: str, metrics: Sequence[Metric]) -> None:
    """Refuse a metric that none of the trials has, unless none of them was graded."""
    for metric in metrics:
        if has(session, trials, metric) or not _any(
            session, trials, "outcome IN ('passed', 'failed')"
        ):
            continue
        if metric.reads_counts:
            raise InputError(
                f"{metric.name} needs counts.tp, counts.fp and counts.fn, which no chosen trial has"
            )
        known = _numeric_fields(session, trials)
        offer = f"; they have {', '.join(known[:12])}" if known else ""
        hint = suggestion(metric.name, known) or offer
        raise InputError(f"no chosen trial has {shown(metric.name)}{hint}")


def has(session: Session, trials: str, metric: Metric) -> bool:
    """Whether any of the trials records what the metric reads."""
    if metric.reads_counts:
        return _any(session, trials, "coalesce(counts['tp'], counts['fp'], counts['fn']) NOTNULL")
    return not metric.is_field or _any(session, trials, f"{field_sql(metric.name)[0]} NOTNULL")


def exact_sum(value: str, condition: str = "true") -> str:
    """SQL for a sum, to twelve decimal places, that is the same in any order."""
    quanta = f"round(if({condition}, {value}, NULL) * {_QUANTA})::HUGEINT"
    return f"coalesce(sum({quanta}), 0)::DOUBLE / {_QUANTA}"


def _tally_sql(session: Session, trials: str, metric: Metric, forfeits: bool) -> str:
    counted = "graded"
    if metric.reads_counts:
        counted, most_gold = "graded AND gold NOTNULL", _most_gold(session, trials)
        value = _ROW_F1 if metric.name == "macro_f1" else f"{_ROW_F1} * gold / {most_gold}"
    elif metric.is_field:
        value = _field_value(session, trials, metric, forfeits)
        counted = f"graded AND {value} NOTNULL"
    count = f"count(*) FILTER ({counted})"
    if metric.is_pooled:
        sums = (f"coalesce(sum({part}) FILTER ({counted}), 0)" for part in _POOLED[metric.name])
        return ", ".join([*(f"{each}::DOUBLE" for each in sums), count])
    if metric.reads_counts or metric.is_field:
        return f"{exact_sum(value, counted)}, {count}, {count}"
    return f"count(*) FILTER (graded AND outcome = 'passed'), {count}, {count}"


def _field_value(session: Session, trials: str, metric: Metric, forfeits: bool) -> str:
    column = f"{field_sql(metric.name)[0]}::DOUBLE"
    least, most = _row(session, f"min({column}), max({column})", trials)
    if least is None:
        return column
    if max(-least, most) > _LARGEST:
        raise InputError(f"{metric.name}: a value beyond ±{_LARGEST:g} is too large to sum exactly")
    if not forfeits or metric.is_resource:
        return column
    worst = most if metric.lower_is_better else min(least, 0.0)
    return f"if(forfeit, '{worst!r}'::DOUBLE, {column})"


def _most_gold(session: Session, trials: str) -> int:
    tp, fp, fn = (f"coalesce(counts['{name}'], 0)" for name in ("tp", "fp", "fn"))
    most, least = _row(session, f"max({tp} + {fn}), min(least({tp}, {fp}, {fn}))", trials)
    if least is not None and least < 0:
        raise InputError(
            f"counts.tp, counts.fp and counts.fn cannot be negative, but one is {least}"
        )
    return int(most or 1)


def _row(session: Session, columns: str, trials: str) -> tuple[Any, ...]:
    return session.tuples(f"SELECT {columns} FROM {trials} WHERE NOT cached")[0]


def _any(session: Session, trials: str, condition: str) -> bool:
    return bool(session.tuples(f"SELECT 1 FROM {trials} WHERE {condition} LIMIT 1"))


def _numeric_fields(session: Session, trials: str) -> list[str]:
    parts = [
        f"SELECT '{name}.' || unnest(map_keys({name})) AS field FROM {trials}"
        for name in (*_RESULT_MAPS, "usage")
    ]
    parts += [f"SELECT '{name}' FROM {trials} WHERE {name} NOTNULL" for name in _COSTS]
    return session.column(" UNION ".join(parts) + " ORDER BY field")
