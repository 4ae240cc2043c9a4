"""Check that memory does not follow the size of a JSON document.

    python tools/bench_json.py [MEGABYTES] [PATH OF ANOTHER `ledger`]

Each synthetic document is imported at a quarter of the size, and at the whole.
"""

import json
import sys
import tempfile
from pathlib import Path

from timing import LEDGER, record, timed

MOST_GROWTH = 0.5
"""Bytes of memory for each further byte of the file."""
_TURNS = [{"role": "user", "content": "Where is my order?"}] * 200
# The text around the list, and an item. `#` stands for the item's number.
SHAPES: dict[str, tuple[str, object]] = {
    "empty objects": ("[%s]", {}),
    "table": ('{"rows":[%s]}', {"case_id": "#", "outcome": "passed", "turns": _TURNS}),
    "tau-bench": ("[%s]", {"task_id": "#", "reward": 1, "traj": _TURNS}),
    "inspect": (
        '{"eval":{"task":"t","model":"m"},"samples":[%s]}',
        {"id": "#", "epoch": 1, "messages": _TURNS},
    ),
    "promptfoo": (
        '{"evalId":"e","results":{"results":[%s]}}',
        {"description": "#", "success": True, "provider": {"id": "m"}, "turns": _TURNS},
    ),
    "ctrf": (
        '{"reportFormat":"CTRF","results":{"tests":[%s]}}',
        {"name": "#", "status": "passed", "steps": _TURNS},
    ),
}


def write(path: Path, around: str, item: object, size: int) -> None:
    """Item by item, since a child's peak starts from that of this process."""
    text, (before, after) = json.dumps(item), around.split("%s")
    copies = 1 if "#" in text else 1000
    with path.open("w") as file:
        file.write(before)
        for number in range(size // (copies * (len(text) + 1))):
            file.write(f"{text},".replace("#", str(number)) * copies)
        file.write(text + after)


def peak_mib(ledger: object, around: str, item: object, size: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch, "files")
        files.mkdir()
        # In a folder with a result file, a document that is none is looked at and passed over.
        (files / "one.csv").write_text("case_id,outcome\na,passed\n")
        write(files / "results.json", around, item, size)
        return timed(ledger, "import", files, "--store", Path(scratch, "store")).peak_mib


def main(megabytes: str = "80", ledger: object = LEDGER) -> int:
    size, missed = int(megabytes) * 10**6, False
    for name, shape in SHAPES.items():
        small, large = (peak_mib(ledger, *shape, each) for each in (size // 4, size))
        growth = (large - small) * 2**20 / (size - size // 4)
        met = growth <= MOST_GROWTH
        missed |= not met
        verdict = "" if met else ", MISSED"
        print(
            f"{name:<14} {small:5.0f} MiB, then {large:5.0f} MiB: {growth:5.2f} bytes a byte"
            f"  (target {MOST_GROWTH}{verdict})",
            flush=True,
        )
        record(f"json/{name}", met, {"growth": growth, "peak_mib": large})
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
