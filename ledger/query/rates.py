"""Pass, flake and flip rates for each series."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ledger.errors import InputError, shown
from ledger.query import spark
from ledger.query.columns import listed
from ledger.query.engine import literal, statement
from ledger.query.metrics import per_series
from ledger.query.rekeying import warn_of_unkeyed
from ledger.query.selection import Selection, failing_letters
from ledger.query.session import Row, Session
from ledger.records.times import spell_time
from ledger.records.trial import SERIES, SUBJECT
from ledger.stats.rates import flips, status, wilson

RECENT_TRIALS = 20
_URGENCY = {"broken": 0, "flaky": 1, "insufficient": 2, "passing": 3}

Execute = Callable[[str], list[tuple[Any, ...]]]


def rates(
    session: Session,
    selection: Selection,
    *,
    min_trials: int = 10,
    all_series: bool = False,
    ungradable: str = "exclude",
    metric: str | None = None,
    engine: str = "duckdb",
) -> list[Row]:
    execute: Execute
    if engine == "duckdb":
        trials, execute = selection.sql(session), session.tuples
    elif engine == "spark":
        trials, execute = spark.TRIALS, partial(spark.on_store, session, selection)
    else:
        raise InputError(f"engine: expected 'duckdb' or 'spark', got {shown(engine)}")
    rows = _rows(trials, execute, min_trials, all_series, ungradable)
    if selection.scheme is not None:
        warn_of_unkeyed(session, selection.scheme)
    if metric is not None:
        values = per_series(session, selection, metric, ungradable)
        for row in rows:
            row["metric"] = values.get(row["series_id"])
    return rows


def rates_of_export(parquet: str, min_trials: int, all_series: bool, ungradable: str) -> list[Row]:
    execute = partial(spark.on_export, parquet)
    return _rows(spark.TRIALS, execute, min_trials, all_series, ungradable)


def _rows(
    trials: str, execute: Execute, min_trials: int, all_series: bool, ungradable: str
) -> list[Row]:
    """One row for each series of the relation `trials`, worst first, whichever engine counts."""
    if not isinstance(min_trials, int) or min_trials < 1:
        raise InputError(f"min_trials: expected a whole number from 1, got {shown(min_trials)}")
    failing = failing_letters(ungradable)
    query = statement(
        "rates",
        trials=trials,
        series_fields=listed(SERIES, "any_value({0}) AS {0}"),
        series_names=listed(SERIES),
        subject=listed(SUBJECT),
        all_series=bool(all_series),
        failing=f"({', '.join(map(literal, failing))})",
    )
    as_graded = str.maketrans({"U": "F" if "U" in failing else None, "S": None, "C": None})
    rows = []
    for *series, series_id, first_at, last_at, flakes, outcomes in execute(query):
        row = dict(zip(SERIES, series, strict=True), series_id=series_id)
        row |= _figures(outcomes, outcomes.translate(as_graded), flakes, min_trials)
        row["first_at"], row["last_at"] = spell_time(first_at), spell_time(last_at)
        rows.append(row)
    # The sort is stable, and the query's order is total.
    return sorted(rows, key=_worst_first)


def _figures(outcomes: str, graded: str, flakes: int, min_trials: int) -> dict[str, Any]:
    count, passed = len(graded), graded.count("P")
    low, high = wilson(passed, count) if count else (None, None)
    return {
        "passed": passed,
        "failed": count - passed,
        "ungradable": outcomes.count("U"),
        "skipped": outcomes.count("S"),
        "cached": outcomes.count("C"),
        "graded": count,
        "pass_rate": passed / count if count else None,
        "pass_low": low,
        "pass_high": high,
        "flake_rate": flakes / count if count else None,
        "flip_rate": flips(graded) / (count - 1) if count > 1 else None,
        "qualifies": count >= min_trials,
        "status": status(graded, flakes, qualifies=count >= min_trials),
        "recent": outcomes[-RECENT_TRIALS:],
    }


def _worst_first(row: Row) -> tuple[int, float, bool]:
    pass_rate = 1.0 if row["pass_rate"] is None else row["pass_rate"]
    return _URGENCY[row["status"]], pass_rate, not row["ungradable"]
