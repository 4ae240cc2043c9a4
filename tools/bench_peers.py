#!/usr/bin/env python3
"""Time the ledger beside a plain SQLite table and MLflow on SQLite, on synthetic trials."""

import argparse
import sys
import tempfile
from pathlib import Path

from bench_core import write_history
from timing import LEDGER, record, timed

PEERS = Path(__file__).with_name("peers.py")
APPENDS = 200
HEADINGS = ("append_ms", "load_us_a_trial", "first_rates_s", "rates_s", "bytes_a_trial")


def size(folder: Path, *, cache: bool = True) -> int:
    files = (path for path in folder.rglob("*") if cache or ".cache" not in path.parts)
    return sum(path.stat().st_size for path in files if path.is_file())


def measure(python: str, peer: str, trials: int, scratch: Path) -> dict[str, float]:
    def seconds(job: str, folder: Path, count: int) -> float:
        if not (source := scratch / f"{count}.jsonl").exists():
            write_history(source, count)
        taken, seen = timed(python, PEERS, peer, job, folder, source).output.split()[-2:]
        if int(seen) != count:
            sys.exit(f"{peer} {job} saw {seen} of {count} trials")
        return float(taken)

    folder = scratch / f"{peer}-{trials}"
    figures = (
        seconds("append", folder.with_suffix(".appended"), APPENDS) / APPENDS * 1e3,
        seconds("load", folder, trials) / trials * 1e6,
        seconds("rates", folder, trials),
        min(seconds("rates", folder, trials) for _ in range(2)),
        size(folder) / trials,
    )
    scores = dict(zip(HEADINGS, figures, strict=True))
    if peer == "ledger":
        timed(LEDGER, "pack", "--compress", "--store", folder)
        scores["packed_bytes_a_trial"] = size(folder, cache=False) / trials
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mlflow", required=True, metavar="PYTHON", help="one that has MLflow")
    parser.add_argument("--trials", type=int, default=200_000)
    parser.add_argument("--few", type=int, default=4000, help="for MLflow with a run per trial")
    options = parser.parse_args()
    sizes = {
        options.few: ("ledger", "sqlite", "mlflow-runs"),
        options.trials: ("ledger", "sqlite", "mlflow-batch"),
    }
    with tempfile.TemporaryDirectory() as scratch:
        for trials, peers in sizes.items():
            for peer in peers:
                python = options.mlflow if peer.startswith("mlflow") else sys.executable
                scores = measure(python, peer, trials, Path(scratch))
                figures = "  ".join(f"{name} {value:.4g}" for name, value in scores.items())
                print(f"{peer:<13}{trials:>8,}  {figures}", flush=True)
                record("peers", True, scores, peer=peer, trials=trials)


if __name__ == "__main__":
    main()
