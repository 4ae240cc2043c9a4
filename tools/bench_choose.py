"""Time `compare` and `select` against a floor: one grouped mean over the same trials.

python tools/bench_choose.py [TRIALS] [CASES]
"""

import random
import sys
import tempfile
from collections.abc import Callable
from time import perf_counter

from ledger import Ledger, Trial

FLOOR = "SELECT case_id, model, avg(scores['quality']) FROM trials GROUP BY ALL"
CASCADE = {"stages": ["m0", "m1"], "escalate_if": "scores.quality < 0.5"}


def synthetic(count: int, cases: int) -> list[Trial]:
    rng = random.Random(0)
    return [
        Trial(
            case_id=f"case-{index // 2 % cases}",
            model=f"m{index % 2}",
            repetition=1 + index // (2 * cases),
            outcome="passed" if rng.random() < 0.8 else "failed",
            scores={"quality": round(rng.random(), 4)},
            duration_s=round(rng.expovariate(0.1), 3),
        )
        for index in range(count)
    ]


def seconds(work: Callable[[], object]) -> float:
    began = perf_counter()
    work()
    return perf_counter() - began


def main(count: int = 1_000_000, cases: int = 2_000) -> None:
    with tempfile.TemporaryDirectory() as folder, Ledger.open(f"{folder}/s", create=True) as book:
        book.extend(synthetic(count, cases))
        book.sql(FLOOR).fetchall()
        floor = seconds(lambda: book.sql(FLOOR).fetchall())
        print(f"{count:,} trials of {cases:,} cases; the floor takes {floor:.2f} s")
        policy = {"metric": "scores.quality"}
        for name, work in {
            "compare": lambda: book.compare("m0", "m1", metric="scores.quality", dry_run=True),
            "select": lambda: book.select(policy, dry_run=True),
            "cascade": lambda: book.select(policy | {"cascade": [CASCADE]}, dry_run=True),
        }.items():
            took = seconds(work)
            print(f"{name:8} {took:6.2f} s {took / floor:6.1f} × the floor")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
