"""The same jobs for the ledger, a plain SQLite table and MLflow. Each is a process of its own.

    python peers.py PEER JOB FOLDER TRIALS.jsonl

Prints the job's time, without start-up and imports, and how many trials it saw.
"""

import json
import os
import sqlite3
import sys
import time
from collections import Counter
from itertools import groupby
from pathlib import Path

_MOST_METRICS = 1000  # MLflow's limit for one call


def read(path):
    with path.open() as lines:
        yield from map(json.loads, lines)


class Peer:
    def load(self, path):
        return self.append(path)

    def append(self, path):
        return len([self.append_one(row) for row in read(path)])


class Ledger(Peer):
    def __init__(self, folder):
        import duckdb  # noqa: F401 (loaded before the clock starts, as the others' libraries are)

        import ledger

        self.book, self.trial = ledger.Ledger.open(folder, create=True), ledger.Trial

    def append_one(self, row):
        self.book.append(self.trial(**row | {"repetition": None}))

    def load(self, path):
        return self.book.import_files(path).appended

    def rates(self, _):
        return sum(row["graded"] for row in self.book.rates(all_series=True))


class Sqlite(Peer):
    """No index, hash or check; a write-ahead log, synced at each commit."""

    def __init__(self, folder):
        self.db = sqlite3.connect(folder / "trials.db")
        self.db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "CREATE TABLE IF NOT EXISTS trials (case_id, outcome, model, series_identity, run_id,"
            " repetition, commit_sha, branch, started_at, duration_s)"
        )

    def insert(self, rows):
        with self.db:
            marks = ", ".join("?" * 10)
            values = (tuple(row.values()) for row in rows)
            return self.db.executemany(f"INSERT INTO trials VALUES ({marks})", values).rowcount

    def append_one(self, row):
        self.insert([row])

    def load(self, path):
        return self.insert(read(path))

    def rates(self, _):
        query = "SELECT count(*), avg(outcome = 'passed') FROM trials GROUP BY case_id, model"
        return sum(count for count, _ in self.db.execute(query))


class Mlflow(Peer):
    def __init__(self, folder):
        os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_LOGGING_LEVEL="ERROR")
        import mlflow

        self.entities = mlflow.entities
        self.client = mlflow.MlflowClient(f"sqlite:///{folder}/mlflow.db")
        self.client.get_experiment("0")

    def metric(self, name, value):
        return self.entities.Metric(name, float(value), 0, 0)

    def runs(self):
        page = self.client.search_runs(["0"], max_results=50_000)
        yield from page
        while page.token:
            page = self.client.search_runs(["0"], max_results=50_000, page_token=page.token)
            yield from page


class MlflowRuns(Mlflow):
    """A run for each trial, which keeps every field."""

    def append_one(self, row):
        metrics = [
            self.metric("passed", row.pop("outcome") == "passed"),
            self.metric("duration_s", row.pop("duration_s")),
        ]
        run = self.client.create_run("0", tags=row).info.run_id
        self.client.log_batch(run, metrics)

    def rates(self, _):
        return Counter(
            (run.data.tags["case_id"], run.data.metrics["passed"]) for run in self.runs()
        ).total()


class MlflowBatch(Mlflow):
    """A run for each CI run and a metric for each case: its fastest call, for the outcome alone."""

    run = None

    def outcome(self, row):
        return self.metric(row["case_id"].replace(":", "_"), row["outcome"] == "passed")

    def append_one(self, row):
        self.run = self.run or self.client.create_run("0").info.run_id
        self.client.log_batch(self.run, [self.outcome(row)])

    def load(self, path):
        count = 0
        for run_id, rows in groupby(read(path), lambda row: row["run_id"]):
            run = self.client.create_run("0", run_name=run_id).info.run_id
            metrics = list(map(self.outcome, rows))
            for start in range(0, len(metrics), _MOST_METRICS):
                self.client.log_batch(run, metrics[start : start + _MOST_METRICS])
            count += len(metrics)
        return count

    def rates(self, _):
        return Counter(each for run in self.runs() for each in run.data.metrics.items()).total()


PEERS = {"ledger": Ledger, "sqlite": Sqlite, "mlflow-runs": MlflowRuns, "mlflow-batch": MlflowBatch}

if __name__ == "__main__":
    name, job, folder, trials = sys.argv[1:]
    Path(folder).mkdir(exist_ok=True)
    work = getattr(PEERS[name](Path(folder)), job)
    began = time.perf_counter()
    seen = work(Path(trials))
    print(time.perf_counter() - began, seen)
