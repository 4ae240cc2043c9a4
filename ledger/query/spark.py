"""Run one of our queries on Spark. Its DuckDB text stays the only source: sqlglot translates it."""

import tempfile
from pathlib import Path
from typing import Any

from ledger.errors import InputError, StoreError
from ledger.query.columns import listed
from ledger.query.session import Session
from ledger.records.trial import SERIES

TRIALS = "ledger_trials"
"""What the query should call the trials."""
_COLUMNS = (
    *SERIES,
    *("outcome", "cached", "commit_sha", "series_fingerprint", "series_id"),
    *("happened_at", "received_at", "line"),
    *("run_id", "attempt", "repetition", "retry", "branch", "labels"),
)
# Spark cannot group or order by a map. Its sorted entries compare as a map does in DuckDB.
_ADAPTED = {"params": "array_sort(map_entries(params))"}


def on_store(session: Session, trials: str, query: str) -> list[tuple[Any, ...]]:
    """Hand the chosen trials over in a temporary file, which only a local Spark can see."""
    spark = _spark()
    columns = f"SELECT {listed(_COLUMNS)} FROM {trials}"
    with tempfile.TemporaryDirectory(prefix="ledger-") as folder:
        path = Path(folder, "trials.parquet")
        as_text = f"SELECT * REPLACE (series_id::VARCHAR AS series_id) FROM ({columns})"
        session.copy(as_text, path, "FORMAT parquet")
        return _run(spark, query, str(path))


def on_export(parquet: str, query: str) -> list[tuple[Any, ...]]:
    """`parquet` is what `export` wrote, at any place that Spark reads."""
    return _run(_spark(), query, parquet)


def _spark() -> Any:
    try:
        import sqlglot  # noqa: F401
        from pyspark.sql import SparkSession
    except ImportError:
        raise InputError("Spark needs the extra `spark` of evidence-ledger, and Java") from None
    try:
        settings = {"spark.ui.showConsoleProgress": "false", "spark.log.level": "ERROR"}
        return SparkSession.builder.appName("ledger").config(map=settings).getOrCreate()
    except RuntimeError as error:
        raise StoreError(f"Spark did not start; is Java 17 or later there? {error}") from None


def _run(spark: Any, query: str, parquet: str) -> list[tuple[Any, ...]]:
    from pyspark.errors import PySparkException

    try:
        columns = (f"{_ADAPTED.get(name, name)} AS {name}" for name in _COLUMNS)
        spark.read.parquet(parquet).selectExpr(*columns).createOrReplaceTempView(TRIALS)
        rows = spark.sql(_translated(query)).collect()
    except PySparkException as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{parquet}: Spark cannot read this as an export: {cause}") from None
    return [tuple(dict(cell) if isinstance(cell, list) else cell for cell in row) for row in rows]


def _translated(query: str) -> str:
    import sqlglot

    tree = sqlglot.parse_one(query, read="duckdb")
    for part in tree.find_all(sqlglot.exp.CTE):
        part.set("materialized", None)
    for repeat in tree.find_all(sqlglot.exp.Repeat):
        repeat.set("times", sqlglot.cast(repeat.args["times"], "INT"))
    return tree.sql("spark", comments=False)
