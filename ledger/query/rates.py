"""Pass, flake and flip rates for each series."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from ledger.errors import InputError, shown
from ledger.query import spark
from ledger.query.columns import listed
from ledger.query.engine import literal, statement
from ledger.query.main_branch import USUAL_MAIN, main_branches
from ledger.query.metrics import per_series
from ledger.query.order import BELIEVED_AT, OLDEST_FIRST, with_believed_arrivals
from ledger.query.rekeying import warn_of_unkeyed
from ledger.query.selection import Selection, failing_letters, glob_sql
from ledger.query.session import Row, Session
from ledger.query.sightings import (
    RUN_COLUMNS,
    Execute,
    find_outages,
    in_outage,
    sightings_sql,
    stored_outages,
)
from ledger.records.times import spell_time
from ledger.records.trial import SERIES, SUBJECT
from ledger.stats.rates import flips, intermittent_rate, read, status, wilson

RECENT_TRIALS = 20
_URGENCY = {"broken": 0, "flaky": 1, "insufficient": 2, "passing": 3}


class _Source(NamedTuple):
    """The relation `trials`, the engine that has it, and what the whole store says of its runs."""

    trials: str
    execute: Execute
    main: Sequence[str]
    outages: set[str]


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
    chosen = with_believed_arrivals(session, selection.sql(session))
    if engine == "duckdb":
        trials, execute = chosen, session.tuples
    elif engine == "spark":
        trials, execute = spark.TRIALS, partial(spark.on_store, session, chosen)
    else:
        raise InputError(f"engine: expected 'duckdb' or 'spark', got {shown(engine)}")
    source = _Source(trials, execute, main_branches(session), stored_outages(session))
    rows = _rows(source, min_trials, all_series, ungradable)
    if selection.scheme is not None:
        warn_of_unkeyed(session, selection.scheme)
    if metric is not None:
        values = per_series(session, selection, metric, ungradable)
        for row in rows:
            row["metric"] = values.get(row["series_id"])
    return rows


def rates_of_export(parquet: str, min_trials: int, all_series: bool, ungradable: str) -> list[Row]:
    execute = partial(spark.on_export, parquet)
    source = _Source(spark.TRIALS, execute, USUAL_MAIN, find_outages(execute, spark.TRIALS))
    return _rows(source, min_trials, all_series, ungradable)


def _rows(source: _Source, min_trials: int, all_series: bool, ungradable: str) -> list[Row]:
    """One row for each series, worst first, whichever engine counts."""
    if not isinstance(min_trials, int) or min_trials < 1:
        raise InputError(f"min_trials: expected a whole number from 1, got {shown(min_trials)}")
    failing = failing_letters(ungradable)
    query = statement(
        "rates",
        trials=source.trials,
        series_fields=listed(SERIES, "any_value({0}) AS {0}"),
        series_names=listed(SERIES),
        subject=listed(SUBJECT),
        all_series=bool(all_series),
        failing=f"({', '.join(map(literal, failing))})",
        graded=f"({', '.join(map(literal, 'P' + failing))})",
        is_main=f"coalesce({' OR '.join(map(_is_branch, source.main))}, false)",
        believed_at=BELIEVED_AT,
        oldest_first=OLDEST_FIRST,
        run_columns=RUN_COLUMNS,
        in_outage=f"({in_outage(source.outages, 'run', 'leg')})",
        sightings=sightings_sql("suspected", source.outages),
    )
    # Most series have passed in every run, and so have the same figures.
    figures = cache(partial(_figures, failing=failing, min_trials=min_trials))
    rows = []
    for cells in source.execute(query):
        series_id, first_at, last_at, flakes, outcomes, *runs = cells[len(SERIES) :]
        row = dict(zip(SERIES, cells, strict=False), series_id=series_id)
        row |= figures(outcomes, flakes)
        row |= _reading(row, *runs)
        row["first_at"], row["last_at"] = spell_time(first_at), spell_time(last_at)
        rows.append(row)
    # The sort is stable, and the query's order is total.
    return sorted(rows, key=_worst_first)


def _figures(outcomes: str, flakes: int, failing: str, min_trials: int) -> dict[str, Any]:
    graded = outcomes.translate(str.maketrans("U", "F", "SC" if "U" in failing else "USC"))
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
        "intermittent_rate": 0.0 if passed else None,
        "flake_rate": flakes / count if count else None,
        "flip_rate": flips(graded) / (count - 1) if count > 1 else None,
        "qualifies": count >= min_trials,
        "status": "passing" if passed and count >= min_trials else "insufficient",
        "recent": outcomes[-RECENT_TRIALS:],
    }


def _reading(row: Row, marks: str | None, counts: str, flakes: int, flakes_elsewhere: bool) -> Row:
    """What a series' failures change in its figures. Without `marks`, none of them counts."""
    if marks is None:
        return {}
    numbers = list(map(int, counts.split()))
    graded, failed = numbers[::2], numbers[1::2]
    reading = read(marks, flakes)
    found = status(reading, qualifies=row["qualifies"], failed=failed)
    return {
        "intermittent_rate": intermittent_rate(reading, graded, failed),
        "status": "flaky" if flakes_elsewhere and not reading.broken else found,
    }


def _is_branch(glob: str) -> str:
    return glob_sql("branch", glob) if {"*", "?"} & set(glob) else f"branch = {literal(glob)}"


def _worst_first(row: Row) -> tuple[int, float, float, bool]:
    pass_rate = 1.0 if row["pass_rate"] is None else row["pass_rate"]
    intermittent = row["intermittent_rate"] if row["status"] == "flaky" else None
    return _URGENCY[row["status"]], -(intermittent or 0), pass_rate, not row["ungradable"]
