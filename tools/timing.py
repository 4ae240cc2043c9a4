"""What the benchmarks share: time a floor and the product in turn, and print the ratio.

With `BENCHMARK_STORE` set, each result is also appended to that store as a trial.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

LEDGER = Path(sys.executable).with_name("ledger")


class Timed(NamedTuple):
    seconds: float
    peak_mib: float
    output: str = ""


def timed(*command: object) -> Timed:
    """One process, which must succeed. The peak is that of its largest process."""
    began = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command[:3]}")
    return Timed(time.perf_counter() - began, usage.ru_maxrss / 1024, output)


def race(
    work: str, floor: Callable[[], Timed], product: Callable[[], Timed], target: float, rounds: int
) -> bool:
    """Print the best time of each, and return whether their ratio meets the target."""
    floors, products = zip(*[(floor(), product()) for _ in range(rounds)], strict=True)
    bare, ours = min(floors), min(products)
    ratio = ours.seconds / bare.seconds
    print(
        f"{work:<10} floor {bare.seconds:7.3f} s  ledger {ours.seconds:7.3f} s  {ratio:5.2f}x"
        f"  (target {target:g}x{', MISSED' * (ratio > target)})  {ours.peak_mib:5.0f} MiB",
        flush=True,
    )
    scores = {"ratio": ratio, "target": target, "floor_s": bare.seconds, "ledger_s": ours.seconds}
    record(work, ratio <= target, scores | {"peak_mib": ours.peak_mib})
    return ratio <= target


def record(work: str, met: bool, scores: dict[str, float], **params: object) -> None:
    if store := os.environ.get("BENCHMARK_STORE"):
        commit = timed("git", "-C", Path(__file__).parent, "rev-parse", "HEAD").output.strip()
        timed(
            *(LEDGER, "append", "--store", store, "--commit", commit),
            *("--case", f"benchmark/{work}", "--outcome", "passed" if met else "failed"),
            *(f"--score={name}={value:.4g}" for name, value in scores.items()),
            *(f"--param={name}={value}" for name, value in params.items()),
        )
