"""Real Spark, in local mode, gives the rows that DuckDB gives."""

import os
import random
import sys

import pytest

from ledger import InputError
from tests.commands import run_installed
from tests.stores import trial
from tests.support import installed


@pytest.fixture
def varied(book):
    rng = random.Random(1)
    book.extend(
        trial(
            rng.choice(["a", "B", "é", "😀", "\uff5e", "it's"]),
            rng.choices(["passed", "failed", "ungradable", "skipped"], [12, 3, 1, 1])[0],
            model=rng.choice([None, "m"]),
            params=rng.choice([None, {"os": "a"}, {"os": "a", "x": "1"}, {"arm": "z"}]),
            series_identity=rng.choice([None, "1"]),
            series_fingerprint=rng.choice([None, None, "f", "g"]),
            commit_sha=rng.choice([None, "a" * 40, "b" * 40]),
            cached=rng.random() < 0.05,
            started_at=rng.choice([None, f"2026-0{rng.randint(1, 9)}-01T00:00:00Z"]),
        )
        for _ in range(1500)
    )
    book.extend([trial("steady")] * 3)
    book.retract(book.append(trial("steady", "failed")), reason="an outage")
    return book


@pytest.mark.programs
def test_spark_gives_the_same_rows(varied, tmp_path):
    (settings := tmp_path / "conf").mkdir()
    (settings / "spark-defaults.conf").write_text(
        "spark.master local[1]\nspark.ui.enabled false\nspark.driver.host 127.0.0.1\n"
        "spark.sql.shuffle.partitions 2\n"
    )
    local = os.environ | {
        "PYTHONPATH": str(installed("spark")),
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_CONF_DIR": str(settings),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "TZ": "Asia/Tokyo",
        # Queries this short never repay the optimising compiler.
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1",
    }
    varied.export("exported")

    def rates(*words):
        return run_installed("rates", "--format", "json", *words, env=local).json

    flags = ("--all-series", "--ungradable", "fail", "--model", "m")
    assert rates(*flags, "--engine", "spark") == rates(*flags) != []
    assert rates("--engine", "spark", "--parquet", "exported", "--store", "none") == rates()


def test_without_spark_the_extra_is_named(varied, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark.sql", None)
    with pytest.raises(InputError, match="the extra `spark`"):
        varied.rates(engine="spark")
